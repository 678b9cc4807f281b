import shlex
import sys

import pytest

from spanwise.records import MissingExtraError, errors


def line_for(extra):
    with pytest.raises(MissingExtraError, match=rf"needs absent_module, of the extra \[{extra}\]") as raised:
        errors.import_extra("absent_module.part", extra, "This")
    return shlex.split(str(raised.value).partition("Run: ")[2])


def test_a_missing_extra_names_its_packages_and_this_interpreter(monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: True)
    words = line_for("deep")
    assert words[:4] == [sys.executable, "-m", "pip", "install"]
    packages = {word.partition(">")[0] for word in words[4:]}
    assert {"torch", "timm", "onnxruntime"} <= packages
    assert not [name for name in packages if "spanwise" in name or name == "distributed"]


def test_an_environment_without_pip_gets_uv(monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    assert line_for("cluster")[:5] == ["uv", "pip", "install", "--python", sys.executable]
