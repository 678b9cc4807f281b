"""Figures and pages."""

from spanwise.report.diagnosis import write_report

__all__ = ["write_report"]
