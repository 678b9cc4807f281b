"""The types that everything passes around."""

from spanwise.records.diagnosis import Diagnosis, Status
from spanwise.records.errors import InputError, MissingExtraError, SpanwiseError
from spanwise.records.recording import Channel, Recording, Source, numbered_channels
from spanwise.records.records import COLUMNS, Records

__all__ = [
    "COLUMNS",
    "Channel",
    "Diagnosis",
    "InputError",
    "MissingExtraError",
    "Recording",
    "Records",
    "Source",
    "SpanwiseError",
    "Status",
    "numbered_channels",
]
