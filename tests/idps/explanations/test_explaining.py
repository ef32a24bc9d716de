import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from idps import Analyzer, InputError, ModelError, OutputError, UsageError
from idps.base import write_atomically
from idps.baseline.resnet import from_imagenet
from idps.baseline.saved_model import BaselineModel
from idps.cli import main
from idps.core import GASTRIC, Bundle, Rules
from idps.explanations import METHODS, UnsuitableMethodError, explain
from idps.explanations.catalogue import choose_methods
from idps.inputs import read_image
from tests.browser import open_page
from tests.tiny_resnet import tiny_weights


@pytest.fixture
def frame(put_frame):
    return put_frame("Jane Doe.jpg", 1)


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["explain", *map(str, arguments)])
    return stop.value.code, "".join(capsys.readouterr())


def test_the_command_writes_a_page_that_stands_alone(frame, tmp_path, capsys):
    out = tmp_path / "out"
    status, said = run(capsys, frame, "-o", out, "--method", "Grad CAM", "--check")
    assert (status, "type B2" in said, "a random map" in said) == (0, True, True)
    assert Image.open(out / "grad-cam.png").size == Image.open(out / "field-of-view.png").size
    assert not any(b"Jane" in file.read_bytes() for file in out.iterdir())
    with open_page() as page:
        page.set_content((out / "explanation.html").read_text(encoding="utf-8"))
        assert page.evaluate("[...document.images].map(i => i.naturalWidth)") == [768, 768]
        assert page.locator("polyline").count() == 4

    (out / "notes.txt").write_text("mine")
    explanation = explain(frame, out, target="flatness", method="saliency", language="zh")
    assert explanation.question == "哪些部位使表面显得不平？"
    assert "显著图" in (out / "explanation.html").read_text(encoding="utf-8")
    flatness = Analyzer().analyze_frame(frame).features["flatness"]
    assert 1 - explanation.output == pytest.approx(flatness, abs=0.02)
    assert {file.stem for file in out.glob("[!.]*")} == {
        *("explanation", "field-of-view", "saliency", "notes")
    }


def test_burned_in_text_is_in_neither_picture_nor_map(frame):
    rgb = read_image(frame).copy()
    cv2.putText(rgb, "DOE JANE 1950", (190, 280), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255,) * 3, 2)
    explanation = explain(rgb, method="grad-cam")
    blank, values = ~explanation.picture.any(2), explanation.maps["grad-cam"].values
    # A lone black pixel is a dark vessel.
    blank = cv2.morphologyEx(blank.view("u1"), cv2.MORPH_OPEN, np.ones((3, 3))).view(bool)
    assert blank[307:360, 267:400].mean() > 0.3
    assert values[~blank].any()
    assert not any(values[blank].tobytes())  # Even the sign of a zero could spell it.


def test_the_comparison_network_is_asked_about_its_own_call(frame, tmp_path, monkeypatch):
    network = from_imagenet(tiny_weights(monkeypatch, tmp_path))
    network.top.head.bias.data.fill_(-5)
    Bundle.load().save(tmp_path / "model")
    names = {"negative": "<i>benign</i>", "positive": "malignant", "trained_on": "On 12 lesions."}
    for name, content in BaselineModel(network=network, **names).files().items():
        write_atomically(tmp_path / "model" / name, content)
    explanation = explain(
        frame, tmp_path / "out", target="network", method=["cam", "lrp"], model=tmp_path / "model"
    )
    assert (list(explanation.maps), explanation.output > 0.9) == (["cam", "lrp"], True)
    page = (tmp_path / "out" / "explanation.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;benign" in page
    assert "On 12 lesions." in page


def test_a_model_without_a_comparison_network_says_how_to_get_one(frame):
    with pytest.raises(ModelError, match="--compare-network"):
        explain(frame, target="network")


def test_a_mistyped_model_is_not_told_to_train_one(frame, tmp_path):
    with pytest.raises(ModelError, match="no-such"):
        explain(frame, target="network", model=tmp_path / "no-such")


def test_a_gastric_model_has_no_type_to_explain(frame, monkeypatch):
    monkeypatch.setattr(Bundle, "rules", Rules(kind=GASTRIC))
    with pytest.raises(UsageError, match="neither JES types"):
        explain(frame)


def test_a_refused_frame_is_not_explained(frame, tmp_path, capsys):
    Image.fromarray(cv2.GaussianBlur(read_image(frame), (0, 0), 9)).save(frame)
    status, said = run(capsys, frame, "-o", tmp_path / "out")
    assert (status, "unassessable" in said, (tmp_path / "out").exists()) == (1, True, False)


def test_an_unreadable_file_is_an_input_error(put_frame):
    with pytest.raises(InputError):
        explain(put_frame("cut.jpg", cut_off=True))


@pytest.mark.parametrize("method", ["cam", "lrp"])
def test_a_method_that_does_not_suit_says_why(frame, method):
    with pytest.raises(UnsuitableMethodError, match="only the comparison network"):
        explain(frame, method=method)


def test_all_leaves_out_only_what_does_not_suit():
    assert choose_methods("all", "network") == (list(METHODS), [])
    suitable, unsuitable = choose_methods("ALL", "B2")
    assert (len(suitable), unsuitable) == (8, ["cam", "lrp"])


@pytest.mark.parametrize("options", [{"method": "magic"}, {"method": ""}, {"target": "B4"}])
def test_an_unknown_name_lists_the_known_ones(frame, options):
    with pytest.raises(UsageError, match="must be one of"):
        explain(frame, **options)


def test_someone_elses_file_is_kept(frame, tmp_path):
    (tmp_path / "saliency.png").write_text("mine")
    with pytest.raises(OutputError):
        explain(frame, tmp_path, method="saliency")
    assert (tmp_path / "saliency.png").read_text() == "mine"


ALONE = """
import sys

sockets = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and sockets.append(event))
import idps.cli.app
assert "idps.explanations" not in sys.modules
from idps.baseline import find_weights, out_of_fold
from idps.explanations import explain
assert "torch" not in sys.modules
idps.explain(sys.argv[1], method="grad-cam")
assert not {"socket.connect", "socket.getaddrinfo", "socket.sendto"} & set(sockets), sockets
"""


def test_it_is_loaded_only_when_used_and_connects_to_nothing(frame):
    subprocess.run([sys.executable, "-c", ALONE, frame], check=True)
