"""From an address to a Dask client, or to a quick error."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from spanwise.cluster.parcels import ClusterError

ANSWER_S = 5.0
_REMEDY = "Give the address that `dask scheduler` prints, such as tcp://10.0.0.5:8786."


def client_of(cluster: Any) -> Any:
    """A new client of an address, or of a Dask cluster object."""
    from distributed import Client

    silent = ClusterError(f"{cluster}: no Dask scheduler answers there. Start one. {_REMEDY}")
    if isinstance(cluster, str) and not cluster.strip():
        raise ClusterError(f"cluster: the address is empty. {_REMEDY}")
    try:
        # A client would wait for ever on a port that listens and says nothing. A notebook's thread has a loop already.
        with ThreadPoolExecutor(1) as thread:
            if isinstance(cluster, str) and not thread.submit(asyncio.run, _is_scheduler(cluster)).result():
                raise silent
        return Client(cluster, set_as_default=False)
    except (OSError, MemoryError) as error:
        # Another service's greeting is read as the length of a message, and that can be any size.
        raise silent from error
    except (ValueError, TypeError, OverflowError) as error:
        raise ClusterError(f"{cluster}: this is no scheduler's address ({error}). {_REMEDY}") from error


async def _is_scheduler(address: str) -> bool:
    from distributed import Security, rpc

    async with asyncio.timeout(ANSWER_S):
        async with rpc(address, connection_args=Security().get_connection_args("client")) as other:
            return bool((await other.identity())["type"] == "Scheduler")
