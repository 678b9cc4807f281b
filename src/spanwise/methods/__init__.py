"""Methods: fit, adapt, predict, and the saved model."""

from spanwise.methods.model import Model
from spanwise.methods.registry import METHODS, load, method

__all__ = ["METHODS", "Model", "load", "method"]
