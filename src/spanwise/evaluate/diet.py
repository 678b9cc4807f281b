"""Which of an episode's rows one method is given."""

import numpy as np
from pydantic import Field

from spanwise.features.blocks import open_span
from spanwise.methods.baselines.labels import healthy_rows
from spanwise.records import Records
from spanwise.records.stored import Stored


class Diet(Stored):
    """Where a field is None, the study's holds."""

    unlabelled: bool | None = None
    #: Leave out the source's rows that are labelled as damaged.
    healthy_source: bool | None = None
    shot_overlap: float = Field(0, ge=0, le=0.9)

    def source(self, source: Records) -> Records:
        if self.healthy_source and len(source):
            labels = source.column("label")
            source = source[healthy_rows(source) | np.array([label is None for label in labels])]
        return source

    def shots(self, shots: Records, rows: Records, scored: Records) -> Records:
        """The shots, and the windows that slide on from each until they have left it.

        Those stay inside the one of the structure's uncut `rows` that the shot came from, and off the `scored` ones.
        """
        if not self.shot_overlap or not len(shots):
            return shots
        step = 1 - self.shot_overlap
        shifts = np.arange(step, 1 - 1e-9, step)
        own_keys, own_spans_s = np.array([source.key for source in rows.sources]), rows.spans_s()
        places, spans_s = [], []
        for place, (source, (start_s, stop_s)) in enumerate(zip(shots.sources, shots.spans_s(), strict=True)):
            holds = (own_keys == source.key) & (own_spans_s[:, 0] <= start_s + 1e-6) & (own_spans_s[:, 1] > start_s)
            whole = open_span(source, *own_spans_s[holds.argmax()])
            end_s = whole.offset_s + (whole.first + whole.n_samples) / whole.sample_rate_hz
            for shift_s in shifts * (stop_s - start_s):
                if stop_s + shift_s <= end_s:
                    places.append(place)
                    spans_s.append((start_s + shift_s, stop_s + shift_s))
        starts_s, stops_s = np.reshape(spans_s, (-1, 2)).T
        added = shots[places].with_columns(start_s=starts_s, stop_s=stops_s)
        return shots + added[~added.overlaps(scored)]
