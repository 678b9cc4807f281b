"""`spanwise methods`"""

import json
from typing import Annotated

import typer

from spanwise.cli.terminal import print_table


def methods(
    name: Annotated[str | None, typer.Argument(help="Show this method's settings.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, settings included.")] = False,
) -> None:
    """List the methods, or the settings of one."""
    from spanwise.methods import METHODS, method

    listed = [method(name).method] if name else list(METHODS.values())
    settings = {
        each.name: [
            {"name": key, "default": field.get_default(call_default_factory=True), "description": field.description}
            for key, field in each.settings.model_fields.items()
        ]
        for each in listed
    }
    if as_json:
        entries = [
            {"name": each.name, "summary": each.summary, "extra": each.extra, "settings": settings[each.name]}
            for each in listed
        ]
        print(json.dumps(entries, indent=2, default=str))
    elif name:
        print(f"{name}: {listed[0].summary}\n")
        print_table(["setting", "default", "meaning"], (list(each.values()) for each in settings[name]))
    else:
        print_table(["method", "needs extra", "summary"], ([each.name, each.extra, each.summary] for each in listed))
