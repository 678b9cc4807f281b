"""Arrays in, arrays out. Time is always the last axis."""

from spanwise.dsp.arrivals import align_on_trigger, analytic, gate, shift, time_of_flight, trigger_time
from spanwise.dsp.comparison import correlation, delay, phase_lag, stretching, transfer_function
from spanwise.dsp.filters import band_pass, resample
from spanwise.dsp.modal import IdentifiedModes, identify_modes, mac
from spanwise.dsp.morlet import cwt, cwt_blocks
from spanwise.dsp.packets import PacketEnergy, packet_energy
from spanwise.dsp.scalograms import Scalogram, scalogram
from spanwise.dsp.spectra import band_bins, power_spectrum, stft

__all__ = [
    "IdentifiedModes",
    "PacketEnergy",
    "Scalogram",
    "align_on_trigger",
    "analytic",
    "band_bins",
    "band_pass",
    "correlation",
    "cwt",
    "cwt_blocks",
    "delay",
    "gate",
    "identify_modes",
    "mac",
    "packet_energy",
    "phase_lag",
    "power_spectrum",
    "resample",
    "scalogram",
    "shift",
    "stft",
    "stretching",
    "time_of_flight",
    "transfer_function",
    "trigger_time",
]
