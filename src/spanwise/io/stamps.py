"""What a series of time stamps says of the sample rate."""

import numpy as np

#: Steps that differ from their mean by more than this share make a recording uneven.
EVEN_WITHIN = 0.01
#: A step this many times the usual one has lost a sample.
GAP_STEPS = 1.75

_BLOCK = 1 << 20


def usual_step_s(times_s: np.ndarray) -> float:
    """The mean step, gaps left out. It is zero if time never advances."""
    steps = np.diff(times_s[:_BLOCK])
    forward = steps[steps > 0]
    if not forward.size:
        return 0.0
    # Loggers that stamp samples in bursts have a median step far below the mean.
    usual = max(float(np.median(forward)), float(np.quantile(forward, 0.9)) / 1.5)
    return float(steps[(steps >= 0) & (steps < GAP_STEPS * usual)].mean())


def rate_behind_rounding(times_s: np.ndarray) -> float | None:
    """The rate, if the stamps are uneven only because they were written with too few digits."""
    n_samples, steps = len(times_s), np.diff(times_s[:_BLOCK])
    is_coarse = np.count_nonzero(steps) < len(steps) / 2
    # Where stamps repeat, only the samples at which they move on say anything of the rate.
    places = np.flatnonzero(steps) + 1 if is_coarse else np.arange(0, n_samples, n_samples // _BLOCK * 2 + 1)
    if len(places) < (3 if is_coarse else 8):
        return None
    step_s = np.polyfit(places, times_s[places], 1)[0]
    if not step_s > 0:
        return None
    tick_s = _tick_s(times_s[places])
    if is_coarse:
        # Stamps with a fixed count of significant digits are coarsest at one of their ends.
        tick_s = max(tick_s, _tick_s(times_s[places[:3]]), _tick_s(times_s[places[-3:]]))
    # Where the step is about one tick, a rare long step is a lost sample and not rounding.
    if 0.98 < step_s / tick_s < 1.02 and steps.max() > 1.5 * tick_s:
        return None
    errors_s = []
    for start in range(0, n_samples, _BLOCK):
        block = times_s[start : start + _BLOCK]
        block = block - step_s * np.arange(start, start + len(block))
        errors_s += [block.min(), block.max()]
    # Stamps that passed through float32 are coarser the later they are.
    slack_s = min(float(np.spacing(np.float32(times_s[-1]))), 0.4 * step_s)
    if np.ptp(errors_s) > 1.25 * tick_s + slack_s:
        return None
    doubt_s = step_s if is_coarse else 0.2 * tick_s
    return tidy(1 / step_s, min(EVEN_WITHIN, max(doubt_s / times_s[places[-1]], 1e-9)))


def tidy(value: float, within: float) -> float:
    """The number with the fewest digits that lies within a relative tolerance of `value`."""
    for digits in range(1, 16):
        rounded = float(f"{value:.{digits}g}")
        if abs(rounded - value) <= within * abs(value):
            return rounded
    return float(value)


def _tick_s(times_s: np.ndarray) -> float:
    """The last decimal place that the stamps use."""
    for tick_s in (60.0, *(10.0**-places for places in range(13))):
        ticks = (times_s - times_s[0]) / tick_s
        if ticks[-1] > 0.5 and np.abs(ticks - np.round(ticks)).max() < 1e-3:
            return tick_s
    return 1e-13
