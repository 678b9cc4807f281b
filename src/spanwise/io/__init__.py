"""Sensor files and manifests in, tables and recordings out."""

from spanwise.io.collect import read
from spanwise.io.datasets.z24 import read_z24
from spanwise.io.draft import write_manifest
from spanwise.io.labels import label_spans
from spanwise.io.logs import join_log
from spanwise.io.options import ReadOptions
from spanwise.io.source import FileSource
from spanwise.io.summary import describe
from spanwise.io.writers import write_records, write_table

__all__ = [
    "FileSource",
    "ReadOptions",
    "describe",
    "join_log",
    "label_spans",
    "read",
    "read_z24",
    "write_manifest",
    "write_records",
    "write_table",
]
