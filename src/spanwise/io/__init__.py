"""Sensor files and manifests in, tables and recordings out."""

from spanwise.io.collect import read
from spanwise.io.options import ReadOptions
from spanwise.io.source import FileSource
from spanwise.io.writers import write_records, write_table

__all__ = ["FileSource", "ReadOptions", "read", "write_records", "write_table"]
