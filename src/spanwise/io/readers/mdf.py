"""ASAM MDF 3 and 4, through asammdf, with the stored conversions applied."""

import gc
import logging
import sys
from dataclasses import replace
from typing import IO, Any

import numpy as np

from spanwise.io.problems import FileProblem, cut_off
from spanwise.io.readers.request import Request
from spanwise.io.tables.assemble import recording_from
from spanwise.io.tables.spool import Spool
from spanwise.io.tables.table import Column, Table
from spanwise.records import Recording
from spanwise.records.errors import import_extra

_BLOCK_VALUES = 1 << 21
_TIME_SYNC = 1


def read(request: Request) -> Recording:
    asammdf = import_extra("asammdf", "mdf", f"{request.path.name}: reading MDF")
    # It logs whole tracebacks for what it then raises.
    logging.getLogger("asammdf").setLevel(logging.CRITICAL + 1)
    with request.path.open("rb") as file, _opened(asammdf, file) as mdf:
        groups = {f"group {n + 1}": n for n, group in enumerate(mdf.groups) if group.channel_group.cycles_nr}
        if not groups:
            raise FileProblem("it holds no samples, or is cut off. Copy or export it again.")
        holding = {name: n for name, n in groups.items() if request.mentioned(c.name for c in mdf.groups[n].channels)}
        groups = holding or groups
        sizes = {
            name: mdf.groups[n].channel_group.cycles_nr * len(mdf.groups[n].channels) for name, n in groups.items()
        }
        table = _table(request, mdf, groups[request.choose(sizes, "groups")])
        start_time = mdf.header.start_time
    return recording_from(request, replace(table, start_time=start_time if start_time.year > 1980 else None))


def _opened(asammdf: Any, file: IO[bytes]) -> Any:
    """Open the file. What asammdf half built of a damaged one prints a traceback as it goes, so it goes here."""
    is_unfinished = file.read(7) == b"UnFinMF"
    file.seek(0)
    try:
        # Given a path it maps and unpacks the whole file for every span, but only so can it mend an unfinished one.
        return asammdf.MDF(file.name if is_unfinished else file)
    except Exception as error:
        detail = str(error) or type(error).__name__
        hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    gc.collect()
    sys.unraisablehook = hook
    raise ValueError(detail)


def _table(request: Request, mdf: Any, index: int) -> Table:
    group, master = mdf.groups[index], mdf.masters_db.get(index)
    wanted = [(None, index, place) for place in range(len(group.channels)) if place != master]
    n_rows, step = group.channel_group.cycles_nr, max(_BLOCK_VALUES // len(group.channels), 1)
    spool = Spool()
    for start in range(0, n_rows, step):
        signals = mdf.select(wanted, start, record_count=step, ignore_value2text_conversions=True, copy_master=False)
        signals = [each for each in signals if each.samples.ndim == 1 and each.samples.dtype.kind in "fiub"]
        if not signals:
            raise FileProblem("it holds no channel of numbers. Decode its bus frames first.")
        block = np.array([signals[0].timestamps, *(signal.samples for signal in signals)], float)
        for values, signal in zip(block[1:], signals, strict=True):
            if signal.invalidation_bits is not None:
                values[np.asarray(signal.invalidation_bits, bool)] = np.nan
        spool.append(block)
    if spool.n_rows < n_rows:
        raise cut_off(f"it holds {spool.n_rows:,} of {n_rows:,} samples")
    request.held_bytes += spool.held_bytes
    # Without a master channel of time, asammdf's stamps are sample numbers, angles or distances.
    by_time = master is not None and getattr(group.channels[master], "sync_type", _TIME_SYNC) == _TIME_SYNC
    columns = [Column("time", "s"), *(Column(s.name, s.unit or None, place=n) for n, s in enumerate(signals, 1))]
    if by_time:
        return Table(columns, n_rows, spool.read)
    return Table(columns[1:], n_rows, lambda wanted, start, stop: spool.read([n + 1 for n in wanted], start, stop))
