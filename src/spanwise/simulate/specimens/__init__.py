"""Bonded sandstone specimens in direct shear, watched by a pair of piezoelectric patches."""

from spanwise.simulate.specimens.campaign import LOG_OFFSET_S, load_curves, shear_tests, write_shear_tests
from spanwise.simulate.specimens.mechanics import STAGES

__all__ = ["LOG_OFFSET_S", "STAGES", "load_curves", "shear_tests", "write_shear_tests"]
