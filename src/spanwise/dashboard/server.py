"""The dashboard's server. It has no login, so it listens on this machine alone."""

import queue
import secrets
import threading
from contextlib import suppress
from typing import Any

import waitress
from flask import Flask, Response, abort, redirect, request, url_for

from spanwise.dashboard.exports import as_csv, ranking
from spanwise.dashboard.views import detail, lapses, overview, render
from spanwise.monitor import Monitor, Standing, StateError
from spanwise.monitor.standing import standings
from spanwise.monitor.store import open_store
from spanwise.records import InputError, SpanwiseError

HOST = "127.0.0.1"
N_POINTS = 600
_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'; form-action 'self'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Learner:
    """Does a structure's round in the background, so that a finding need not wait for the monitor's next."""

    def __init__(self, monitor: Monitor) -> None:
        self.due: list[str] = []
        self.problems: dict[str, list[str]] = {}
        self._monitor, self._queue = monitor, queue.SimpleQueue[str]()
        threading.Thread(target=self._work, daemon=True).start()

    def ask(self, structure: str) -> None:
        self.due.append(structure)
        self._queue.put(structure)

    def _work(self) -> None:
        while name := self._queue.get():
            try:
                self.problems[name] = self._monitor.round(only=name, patience_s=3600).problems
            except SpanwiseError as error:
                self.problems[name] = [str(error)]
            self.due.remove(name)


def create_app(monitor: Monitor) -> Flask:
    """The dashboard as a WSGI application."""
    app, token, learner = Flask(__name__, static_folder=None), secrets.token_urlsafe(), Learner(monitor)
    # Another site could otherwise point a name of its own at this machine, and read the pages and their token.
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=1 << 16)

    @app.before_request
    def guard() -> None:
        if request.method == "POST":
            is_foreign = request.origin not in (None, request.host_url.rstrip("/"))
            if is_foreign or not secrets.compare_digest(request.form.get("token", "").encode(), token.encode()):
                abort(403, "This form is from another site, or from before the dashboard restarted. Reload the page.")
        with suppress(InputError):
            monitor.reload()

    @app.after_request
    def shield(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(SpanwiseError)
    def explain(error: SpanwiseError) -> Response:
        return Response(str(error), 503 if isinstance(error, StateError) else 404, mimetype="text/plain")

    @app.get("/")
    def fleet() -> str:
        with open_store(monitor.fleet.state) as store, store.transaction(writing=False):
            context = overview(store, monitor.fleet, standings(store, monitor.fleet))
        live = {"url": url_for, "refresh_s": _refresh_s(monitor)}
        return render("fleet.html", False, **context, details=[], live=live)

    @app.get("/structure")
    def structure(mistake: str | None = None) -> str:
        name = request.args["name"]
        alone = monitor.fleet.model_copy(update={"structures": (monitor.fleet.structure(name),)})
        is_learning = name in learner.due and not mistake
        with open_store(alone.state) as store, store.transaction(writing=False):
            (standing,) = standings(store, alone)
            caveats = lapses(store, alone, [standing])
            # While it learns, the page reloads often, and figures would take the processor from the work.
            shown = {"standing": standing} if is_learning else detail(store, standing, N_POINTS, *_asked(standing))
        live = {
            "url": url_for,
            "token": token,
            "is_learning": is_learning,
            "refresh_s": None if mistake else 1 if is_learning else _refresh_s(monitor),
            "mistake": mistake,
            "typed": request.form,
            "caveats": caveats + learner.problems.get(name, []),
        }
        return render(
            "structure.html", not is_learning, fleet=alone, detail=shown, simulated=standing.simulated, live=live
        )

    @app.post("/structure")
    def act() -> Any:
        name, form = monitor.fleet.structure(request.args["name"]).name, request.form
        note = form.get("note", "")
        try:
            if "alert" in form:
                monitor.acknowledge(form.get("alert", 0, int), note)
            elif "withdraw" in form:
                learner.ask(monitor.withdraw(form.get("withdraw", 0, int)))
            else:
                if form.get("kind") == "reference":
                    monitor.new_reference(name, form["start"], form["stop"], note)
                else:
                    monitor.label(name, form["start"], form["stop"], form["label"], note)
                learner.ask(name)
        except InputError as error:
            return structure(str(error)), 400
        return redirect(url_for("structure", name=name), 303)

    @app.get("/export.csv")
    def export() -> Response:
        name = request.args.get("name")
        table = monitor.history(name) if name else ranking(monitor.standings())
        response = Response(as_csv(table).encode("utf-8-sig", "replace"), mimetype="text/csv")
        stem = "".join(each if each.isascii() and each.isalnum() else "-" for each in name or "").strip("-")
        response.headers.set("Content-Disposition", "attachment", filename=f"{stem or 'fleet'}.csv")
        return response

    return app


def _refresh_s(monitor: Monitor) -> float:
    return max(5, 6 * monitor.fleet.poll_s)


def _asked(standing: Standing) -> tuple[float | None, float | None]:
    """The span of the timeline that the address asks for."""
    if days := request.args.get("days", type=float):
        return standing.summary.get("last_s", 0) - days * 86_400, None
    return request.args.get("from", type=float), request.args.get("to", type=float)


def listen(monitor: Monitor, port: int) -> Any:
    """A server that is bound, and starts with `run`. Port 0 picks a free one, which is its `effective_port`."""
    try:
        return waitress.create_server(create_app(monitor), host=HOST, port=port, outbuf_overflow=64 << 20)
    except OSError as error:
        raise InputError(f"port {port}: it cannot be used ({error.strerror}). Choose another with --port.") from error
