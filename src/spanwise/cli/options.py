"""Options that several commands share, and the checks on them."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from spanwise import Model, Records

MethodName = Annotated[
    str | None,
    typer.Option(
        "--method", metavar="NAME", help="See `spanwise methods`. [default: vibration; ultrasonic above 200 kHz]"
    ),
]
SettingList = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A setting of the method, such as band_hz=0.5,30. Repeatable."),
]
SampleRate = Annotated[float | None, typer.Option(metavar="HZ", help="The rate of files that state none.")]
Select = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The group, variable, sheet or channels to read, in files with several."),
]
TimeUnit = Annotated[str | None, typer.Option(metavar="UNIT", help="The unit of a time column that does not say.")]
DateOrder = Annotated[str | None, typer.Option(metavar="dmy|mdy", help="How to read dates such as 01/02/2024.")]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on a Dask scheduler, whose workers see the files at the same paths."),
]
ModelOutput = Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")]


def new_model(name: str | None, assignments: list[str] | None, records: "Iterable[Records | None]") -> "Model":
    """A model from `--method` and `--set`. With no method named, the records' rate decides."""
    from spanwise.methods.registry import default_name, method
    from spanwise.records import InputError

    if name is None:
        first = next(filter(None, records), None)
        name = default_name(first.sources[0].open().sample_rate_hz if first else None)
    fields = method(name).method.settings.model_fields
    settings: dict[str, Any] = {}
    for assignment in assignments or []:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--set {assignment}: it has no value. Write it as name=value.")
        if key in fields and any(kind in str(fields[key].annotation) for kind in ("tuple[", "list[")):
            settings[key] = [item.strip(" \"'") for item in text.strip("[]()").split(",")]
        else:
            settings[key] = json.loads(text) if text == "null" else text
    return method(name, **settings)


def protect_inputs(
    outputs: Iterable[Path | None], named: Iterable[object], records: "Iterable[Records | None]"
) -> None:
    """Refuse to write over a file that the command reads, or to write two results to one file."""
    from spanwise.io import FileSource
    from spanwise.io.collect import MANIFEST_NAME
    from spanwise.records import InputError

    given = [Path(str(name)).resolve() for name in named if name is not None]
    taken = {*given, *(path / MANIFEST_NAME for path in given)}
    taken |= {source.path for each in records if each for source in each.sources if isinstance(source, FileSource)}
    for output in filter(None, outputs):
        if output.resolve() in taken:
            raise InputError(f"{output}: this command already reads or writes that file. Choose another name.")
        taken.add(output.resolve())
