"""Reads a study file, with the file that it extends and one of its scales."""

import os
from pathlib import Path
from typing import Any

from spanwise.evaluate.study import Study
from spanwise.io.toml import read_toml
from spanwise.records import InputError


def read_study(path: str | os.PathLike[str], scale: str | None = None) -> Study:
    """Read a study file, at the named one of its `scales` or else at its own `scale`.

    A path counts from the folder of the file in which it is written.
    """
    fields = {"title": Path(path).stem, **_extended(Path(path), ())}
    scales, scale = fields.pop("scales", {}), scale or fields.get("scale")
    if scale is not None:
        if not isinstance(scale, str) or scale not in scales:
            remedy = f"Choose from {', '.join(scales)}." if scales else "It has no [scales] table."
            raise InputError(f"{path}: there is no scale {scale!r}. {remedy}")
        fields = _merged(fields, scales[scale]) | {"scale": scale}
    try:
        return Study(**fields)
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix('study: ')}") from error


def _extended(path: Path, visited: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in visited:
        raise InputError(f"{path}: it extends itself. Remove one `extends`.")
    fields = read_toml(path)
    base, scales = fields.pop("extends", None), fields.get("scales", {})
    if not isinstance(scales, dict) or not all(isinstance(each, dict) for each in scales.values()):
        raise InputError(f"{path}: `scales` must hold a table for each scale. Write them as [scales.NAME].")
    for table in (fields, *scales.values()):
        _anchor(table, path.parent)
    if base is None:
        return fields
    return _merged(_extended(path.parent / str(base), (*visited, path.resolve())), fields)


def _anchor(fields: dict[str, Any], folder: Path) -> None:
    """Make the paths among some fields count from a folder. A value of the wrong type is left for `Study` to refuse."""

    def anchored(value: Any) -> Any:
        return str(folder / Path(value).expanduser()) if isinstance(value, str) and value else value

    def preset(value: Any) -> Any:
        return anchored(value) if str(value).endswith(".toml") else value

    for name in {"data", "source"} & set(fields):
        spec = fields[name] = anchored(fields[name])
        if isinstance(spec, dict) and "path" in spec:
            spec["path"] = anchored(spec["path"])
        if isinstance(spec, dict) and "simulate" in spec:
            spec["simulate"] = list(map(preset, _listed(spec["simulate"])))
    for spec in _listed(fields.get("methods")):
        if isinstance(spec, dict) and "model" in spec:
            spec["model"] = anchored(spec["model"])


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Tables are joined key by key; any other value takes the place of the old one."""
    merged = dict(base)
    for key, value in changes.items():
        old = base.get(key)
        joined = isinstance(old, dict) and isinstance(value, dict) and not ("simulate" in old and "path" in value)
        merged[key] = _merged(base[key], value) if joined else value
    return merged
