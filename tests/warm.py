"""Runs `spanwise` commands in processes forked from one interpreter, so that the imports are paid for once."""

import atexit
import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path

PRELOADED = ("spanwise.cli", "spanwise.methods", "scipy.signal", "pyarrow.csv", "pyarrow.parquet", "jinja2")


class WarmInterpreter:
    def __init__(self):
        self._server = subprocess.Popen(
            [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._turn = threading.Lock()

    def run(self, arguments, cwd):
        with self._turn, tempfile.TemporaryDirectory() as folder:
            outputs = [Path(folder, name) for name in ("stdout", "stderr")]
            request = [arguments, os.fspath(cwd or Path.cwd()), dict(os.environ), list(map(str, outputs))]
            print(json.dumps(request), file=self._server.stdin, flush=True)
            code = int(self._server.stdout.readline())
            return subprocess.CompletedProcess(arguments, code, *(path.read_text() for path in outputs))

    def close(self):
        self._server.communicate()


def serve():
    for name in PRELOADED:
        # The command meets the same error, and shows it.
        with suppress(Exception):
            import_module(name)
    while line := sys.stdin.readline():
        if not (child := os.fork()):
            return become_command(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def become_command(arguments, cwd, environment, outputs):
    for number, path in enumerate([os.devnull, *outputs]):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["spanwise", *arguments]
    try:
        import_module("spanwise.cli").main()
        code = 0
    except SystemExit as stop:
        code = stop.code or 0
    # An ordinary exit, but for freeing every object, which takes longer than most commands.
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    serve()
