import json
import shutil

import pytest

from idps import ModelError, OutputError
from idps.core.bundle import (
    CARD,
    CLASSIFIER,
    DEPTH,
    MANIFEST,
    NETWORK,
    RULES,
    SHIPPED,
    WEIGHTS,
    Bundle,
)
from idps.core.features import FEATURES
from tests.fake_classifier import classifying_as


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED, tmp_path / "模型")


def test_a_zipped_model_is_the_same_model(folder, tmp_path):
    flat = shutil.make_archive(tmp_path / "flat", "zip", folder)
    nested = shutil.make_archive(tmp_path / "nested", "zip", tmp_path, folder.name)
    assert Bundle.load(flat).checksums == Bundle.load(nested).checksums == Bundle.load().checksums
    (tmp_path / "cut.zip").write_bytes((tmp_path / "flat.zip").read_bytes()[:-5000])
    with pytest.raises(ModelError, match="cannot be unzipped"):
        Bundle.load(tmp_path / "cut.zip")
    for name in (NETWORK, WEIGHTS):
        (folder / name).unlink()
    with pytest.raises(ModelError, match=f"it has no {NETWORK}"):
        Bundle.load(shutil.make_archive(tmp_path / "part", "zip", folder))


def test_the_shipped_model_is_small_and_says_what_it_is():
    bundle = Bundle.load()
    assert sum(map(len, bundle.files.values())) < 20e6
    assert "prior" in bundle.depth.specification.fitted_on
    inputs = {item.name: item for item in bundle.depth.specification.inputs}
    assert list(inputs) == [feature.name for feature in FEATURES]
    assert not any(inputs[f.name].weighted for f in FEATURES if f.direction == 0)


def test_the_exported_network_holds_no_path():
    assert b"site-packages" not in Bundle.load().files[NETWORK]


@pytest.mark.parametrize("name", [NETWORK, WEIGHTS, RULES, DEPTH, CARD, MANIFEST])
@pytest.mark.parametrize("damage", ["cut", "missing"])
def test_damage_is_refused_by_name(folder, name, damage):
    path = folder / name
    path.write_bytes(path.read_bytes()[:-20]) if damage == "cut" else path.unlink()
    with pytest.raises(ModelError, match=name):
        Bundle.load(folder)


def test_windows_line_ends_are_no_damage(folder):
    for name in (MANIFEST, RULES, DEPTH, CARD):
        (folder / name).write_bytes((folder / name).read_bytes().replace(b"\n", b"\r\n"))
    bundle = Bundle.load(folder)
    assert (bundle.digest, bundle.depth) == (Bundle.load().digest, Bundle.load().depth)


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / MANIFEST).write_text(json.dumps({"format": 99}))
    with pytest.raises(ModelError, match="Upgrade"):
        Bundle.load(folder)


def test_format_1_is_refused_with_advice(folder):
    (folder / MANIFEST).write_text(json.dumps({"format": 1}))
    with pytest.raises(ModelError, match=r"format 1.*idps train"):
        Bundle.load(folder)


def test_the_frame_classifier_is_saved_checked_and_part_of_the_digest(tmp_path):
    usable, other = classifying_as("usable"), classifying_as("other")
    usable.save(tmp_path)
    assert Bundle.load(tmp_path).digest == usable.digest != other.digest
    (tmp_path / CLASSIFIER).write_bytes(other.files[CLASSIFIER])
    with pytest.raises(ModelError, match=CLASSIFIER):
        Bundle.load(tmp_path)


def test_saving_replaces_a_model_but_not_other_files(folder, tmp_path):
    Bundle("other", "2", Bundle.load().files).save(folder)
    assert Bundle.load(folder).name == "other"
    (tmp_path / CARD).write_text("mine")
    with pytest.raises(OutputError, match=CARD):
        Bundle.load().save(tmp_path)
    assert (tmp_path / CARD).read_text() == "mine"
