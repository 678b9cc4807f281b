"""Compare methods on shared episodes, under protocols that cannot leak."""

from spanwise.evaluate.engine import run
from spanwise.evaluate.protocols import PROTOCOLS, Episode, episodes
from spanwise.evaluate.results import Results
from spanwise.evaluate.study import Study
from spanwise.evaluate.study_file import read_study
from spanwise.evaluate.trials import predict_episode

__all__ = ["PROTOCOLS", "Episode", "Results", "Study", "episodes", "predict_episode", "read_study", "run"]
