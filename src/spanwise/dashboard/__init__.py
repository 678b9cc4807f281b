"""The fleet in a browser: served from this machine, or saved as one page."""

from spanwise.dashboard.exports import write_fleet

__all__ = ["write_fleet"]
