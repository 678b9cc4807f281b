"""Watches a fleet's folders: each file is judged once, and alerts reach a person."""

from spanwise.monitor.fleet import Fleet, Structure, read_fleet
from spanwise.monitor.spells import Kind
from spanwise.monitor.standing import Concern, Standing
from spanwise.monitor.store import BusyError, StateError
from spanwise.monitor.watch import Monitor, Round

__all__ = [
    "BusyError",
    "Concern",
    "Fleet",
    "Kind",
    "Monitor",
    "Round",
    "Standing",
    "StateError",
    "Structure",
    "read_fleet",
]
