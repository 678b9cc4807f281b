"""Work beyond one machine, on a Dask cluster."""

from spanwise.cluster.diagnosing import predict
from spanwise.cluster.parcels import ClusterError
from spanwise.cluster.workers import Workers, connect

__all__ = ["ClusterError", "Workers", "connect", "predict"]
