"""The `spanwise` command. Each command imports the library only when it runs, so that help is instant."""

import sys
from typing import Annotated

import typer

from spanwise.cli import (
    adapt,
    analyse,
    dashboard,
    demo,
    demo_fleet,
    demo_specimen,
    diagnose,
    evaluate,
    export,
    fit,
    follow,
    inspect,
    methods,
    monitor,
    simulate,
    suits,
    watch,
)
from spanwise.cli.terminal import bars, complain

app = typer.Typer(
    help="Tell what state a structure is in, from its sensor files and very few labels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

demo.demo.command()(demo_specimen.specimen)
demo.demo.command()(demo_fleet.fleet)
app.add_typer(demo.demo, name="demo")
for command in (
    inspect.inspect,
    analyse.analyse,
    suits.suits,
    fit.fit,
    adapt.adapt,
    diagnose.diagnose,
    watch.watch,
    follow.follow,
    monitor.monitor,
    dashboard.dashboard,
    export.export,
    evaluate.evaluate,
    simulate.simulate,
    methods.methods,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"spanwise {version('spanwise')}")
        raise typer.Exit


@app.callback()
def _start(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    if sys.stderr.isatty():
        context.with_resource(bars())


def main() -> None:
    """Run the command, turning an error that the user can act on into one line and exit code 1."""
    try:
        app()
    except Exception as error:
        from spanwise.records import SpanwiseError

        if not isinstance(error, SpanwiseError):
            raise
        complain(f"Error: {error}")
        sys.exit(1)
