"""Compare methods on shared episodes, under protocols that cannot leak."""

from spanwise.evaluate.engine import predict_episode, run
from spanwise.evaluate.protocols import PROTOCOLS, Episode, episodes
from spanwise.evaluate.results import Results
from spanwise.evaluate.study import Study, read_study

__all__ = ["PROTOCOLS", "Episode", "Results", "Study", "episodes", "predict_episode", "read_study", "run"]
