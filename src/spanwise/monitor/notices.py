"""Tells a webhook of alerts, in order, and keeps trying until it has taken each."""

import html
import json
import sqlite3
import time
import uuid
from urllib.parse import urlsplit

from spanwise.monitor.fleet import Fleet, Structure
from spanwise.monitor.store import Store

TIMEOUT_S = 10.0
FIRST_PAUSE_S = 30.0
LONGEST_PAUSE_S = 3600.0
#: With these the webhook refuses one notice, and may well take the next.
_REFUSED = (400, 413, 422)


def post(store: Store, fleet: Fleet, structure: Structure, event: str, alert: sqlite3.Row) -> str:
    """Queue the notice of an event, in the caller's transaction. Gives it in one line."""
    over = " has ended" if event == "ended" else " (since ended)" if alert["ended"] else ""
    line = (
        f"{alert['kind'].capitalize()} {alert['id']}{over}, from {structure.clock(alert['start_s'])}. {alert['text']}"
    )
    if fleet.webhook:
        key = str(uuid.uuid4())
        body = {
            "id": key,
            "event": event,
            "fleet": fleet.name,
            "structure": structure.name,
            "alert": alert["id"],
            "kind": alert["kind"],
            "start": structure.local(alert["start_s"]).isoformat(timespec="seconds"),
            "ended": bool(alert["ended"]),
            "detail": alert["text"],
            # Chat services show this field, and would act on angle brackets in a file's name.
            "text": html.escape(f"{structure.name}: {line}", quote=False),
        }
        store.insert("notices", key=key, body=json.dumps(body))
    return line


def deliver(store: Store, fleet: Fleet, at_once: bool = False) -> str | None:
    """Send the notices that are due, or `at_once` all. Gives the reason if some are left."""
    left = store.rows("SELECT * FROM notices WHERE delivered_s IS NULL ORDER BY id") if fleet.webhook else []
    problem = None
    for notice in left:
        error = notice["error"]
        if at_once or notice["due_s"] <= time.time():
            assert fleet.webhook
            if (error := _send(fleet.webhook, notice)) is None:
                store.update("notices", notice["id"], delivered_s=time.time(), error=None)
                continue
            n_attempts = notice["n_attempts"] + 1
            pause_s = min(FIRST_PAUSE_S * 2 ** min(n_attempts - 1, 10), LONGEST_PAUSE_S)
            store.update("notices", notice["id"], n_attempts=n_attempts, due_s=time.time() + pause_s, error=error)
        # The rest of the address is often a secret.
        problem = f"The webhook at {urlsplit(fleet.webhook or '').hostname} {error}. Notices are kept and sent again."
        if error not in [f"answered {status}" for status in _REFUSED]:
            break
    return problem


def _send(address: str, notice: sqlite3.Row) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    import urllib3

    parts = urlsplit(address)
    headers = {"Content-Type": "application/json", "Idempotency-Key": notice["key"]}
    if parts.username:
        headers |= urllib3.make_headers(basic_auth=urllib3.util.parse_url(address).auth)
    host = parts.hostname or ""
    is_direct = host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(host)
    proxy = None if is_direct else getproxies().get(parts.scheme)
    retries = urllib3.Retry(
        2,
        read=0,
        redirect=False,
        allowed_methods=None,
        status_forcelist=(500, 502, 503, 504),
        backoff_factor=0.1,
        raise_on_status=False,
        respect_retry_after_header=False,
    )
    try:
        with urllib3.ProxyManager(proxy) if proxy else urllib3.PoolManager() as pool:
            body = notice["body"].encode()
            answer = pool.request(
                "POST",
                address,
                body,
                headers=headers,
                timeout=TIMEOUT_S,
                retries=retries,
                redirect=False,
                preload_content=False,
            )
            answer.close()
    except urllib3.exceptions.HTTPError as error:
        return f"cannot be reached ({type(getattr(error, 'reason', None) or error).__name__})"
    return None if 200 <= answer.status < 300 else f"answered {answer.status}"
