import json
import pickle
from random import Random

import pytest

from angerline import InputError
from angerline.models.model_file import MAX_BYTES, SHIPPED, ModelFile


def edited(tmp_path, edit):
    content = json.loads(SHIPPED.read_text())
    edit(content)
    (tmp_path / "model.json").write_text(json.dumps(content))
    return tmp_path / "model.json"


def test_a_saved_model_comes_back_the_same_however_it_is_indented(tmp_path):
    model, path = ModelFile.load(SHIPPED).changed("Moved by hand.", threshold=1.25), tmp_path / "m"
    model.save(path)
    assert ModelFile.load(path) == model
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True), "utf-8-sig")
    assert ModelFile.load(path) == model
    assert model.checksum != ModelFile.load(SHIPPED).checksum


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda m: m.update(version=3), "format version 3"),
        (lambda m: m.update(version="1"), "not a whole number"),
        (lambda m: m.update(format="other"), "not an angerline model"),
        (lambda m: m.pop("threshold"), "threshold: Field required"),
        (lambda m: m.update(threshold=float("nan")), "threshold: .* finite"),
        (lambda m: m.update(threshold=3.0), "does not match its checksum"),
        (lambda m: m["anger"]["weights"].pop(), "differ in length"),
        (lambda m: m["anger"]["scale"].__setitem__(0, 0), "anger.scale.0"),
        (lambda m: m["anger"]["features"].__setitem__(0, "pitch.wobble"), "'pitch.wobble'"),
        (lambda m: m.pop("net"), "holds no net"),
        (lambda m: m["net"].pop("taps"), "net: .* arrays must be"),
        (lambda m: m["net"].update(taps="AAAA" * 2), "taps must hold 3840 finite numbers"),
        (lambda m: m["caller"].update(onset=1), "caller.onset"),
    ],
)
def test_a_damaged_or_mismatched_model_is_refused_with_the_reason(tmp_path, edit, reason):
    with pytest.raises(InputError, match=reason):
        ModelFile.load(edited(tmp_path, edit))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not JSON"),
        (pickle.dumps({"weights": [1.0]}), "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[]", "not an angerline model"),
        (b" " * (MAX_BYTES + 1), "over 16 MB"),
    ],
    ids=["empty", "pickle", "deep", "list", "huge"],
)
def test_other_files_are_refused(tmp_path, content, reason):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(InputError, match=reason):
        ModelFile.load(tmp_path / "model")


def test_a_changed_byte_never_gives_another_model(tmp_path):
    random, whole, path = Random(0), SHIPPED.read_bytes(), tmp_path / "model.json"
    for _ in range(25):
        damaged = bytearray(whole)
        damaged[random.randrange(len(whole) - 1)] ^= 1 << random.randrange(8)
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"model\.json"):
            ModelFile.load(path)
