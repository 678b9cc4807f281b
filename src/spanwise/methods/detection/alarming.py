"""What lets a model turn its diagnoses into alarms."""

import pandas as pd

from spanwise.methods.detection.alarms import AlarmRule, find_episodes
from spanwise.records import Diagnosis


class Alarming:
    @property
    def alarm_rule(self) -> AlarmRule:
        """How long novelty must last to be an alarm, and the false-alarm rate that the reference supports."""
        return AlarmRule()

    def alarms(self, diagnosis: Diagnosis | pd.DataFrame, false_alarms_per_year: float = 1.0) -> pd.DataFrame:
        """The alarm episodes in one structure's history.

        Parameters
        ----------
        diagnosis : what `predict` gave, or its table.
        false_alarms_per_year : the budget. A lower one asks novelty to last longer.

        Returns
        -------
        DataFrame
            One row an episode: `began`, `raised`, `ended` (empty while it lasts), `n_records` and `peak_novelty`.
        """
        rows = diagnosis.to_frame() if isinstance(diagnosis, Diagnosis) else diagnosis
        return find_episodes(self.alarm_rule, rows, false_alarms_per_year)
