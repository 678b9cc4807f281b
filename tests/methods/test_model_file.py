import pickle

import frames
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spanwise
from spanwise import InputError
from spanwise.methods import modelfile


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "small.model"
    spanwise.method().adapt(shots=frames.records(n_records=1, n_channels=2, n_samples=256)).save(path)
    return path


def test_saving_again_gives_the_same_bytes(saved, tmp_path):
    spanwise.load(saved).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


@given(st.floats(0, 0.999), st.booleans())
def test_a_cut_or_changed_file_is_refused(saved, place, cut):
    content = bytearray(saved.read_bytes())
    at = int(place * len(content))
    content[at:] = b"" if cut else bytes([content[at] ^ 0x55]) + content[at + 1 :]
    broken = saved.with_name("broken.model")
    broken.write_bytes(content)
    with pytest.raises(InputError, match=r"broken\.model: it is damaged"):
        spanwise.load(broken)


def test_a_pickle_is_not_a_model(tmp_path):
    (tmp_path / "m").write_bytes(pickle.dumps({"method": "vibration"}))
    with pytest.raises(InputError, match="not a Spanwise model"):
        spanwise.load(tmp_path / "m")


def test_a_newer_format_asks_for_an_upgrade(saved, tmp_path, monkeypatch):
    model = spanwise.load(saved)
    with monkeypatch.context() as patch:
        patch.setattr(modelfile, "FORMAT_VERSION", 99)
        model.save(tmp_path / "m")
    with pytest.raises(InputError, match="Upgrade"):
        spanwise.load(tmp_path / "m")


def test_a_failed_save_keeps_the_old_file(saved, tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "m").write_text("old")
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(InputError, match="No space left"):
        spanwise.load(saved).save(tmp_path / "m")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
