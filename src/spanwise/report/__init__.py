"""Figures and pages."""

from spanwise.report import waves  # noqa: F401 - registers the evidence of ultrasonic models
from spanwise.report.diagnosis import write_report

__all__ = ["write_report"]
