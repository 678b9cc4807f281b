"""Arrays in, arrays out. Time is always the last axis."""

from spanwise.dsp.filters import band_pass, resample
from spanwise.dsp.spectra import band_bins, power_spectrum, stft

__all__ = ["band_bins", "band_pass", "power_spectrum", "resample", "stft"]
