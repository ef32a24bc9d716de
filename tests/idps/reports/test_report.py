import re
from dataclasses import replace

import pytest

from idps.core.features import FEATURES, Feature
from idps.core.results import FrameResult, Status
from idps.errors import OutputError
from idps.reports import lesion_summary, render_report, save_report
from tests.browser import open_page


@pytest.fixture(scope="module")
def read(parse):
    return lambda lesion: parse(render_report(lesion))


def never():
    raise AssertionError("this must not be read")


@pytest.mark.parametrize(
    ("p_deep", "headline", "shown"),
    [
        (0.8, "Deep invasion likely The call is SM2-3", "80%"),
        (0.5, "Deep invasion likely The call is SM2-3", "50%"),
        (0.499, "Deep invasion not excluded The call is SM2-3", "49.9%"),
        (0.12, "The threshold is set low, at 12%", "12%"),
        (0.119, "Shallow invasion likely The call is EP-SM1", "11.9%"),
    ],
)
def test_the_call_and_its_basis(make_lesion, read, p_deep, headline, shown):
    text = read(make_lesion(p_deep, frames=[])).text
    assert headline in text
    assert f"(SM2-3) {shown}" in text
    assert ("not excluded" in text) == (0.12 <= p_deep < 0.5)
    for notice in ("MM or deeper", "Fitted on nothing", "research only", "one oesophageal lesion"):
        assert notice in text


def test_a_lesion_without_an_id_has_a_plain_title(make_lesion):
    titles = [
        lesion_summary(replace(make_lesion(0.02, []), lesion=id_)).title for id_ in ("lesion", "7")
    ]
    assert titles == ["Lesion", "Lesion 7"]


def test_a_shallow_call_is_not_oversold(make_lesion, read):
    assert "close to the threshold" in read(make_lesion(0.11, [])).text
    assert "close to the threshold" not in read(make_lesion(0.02, [])).text
    assert "Some vessels were typed B3" in read(make_lesion(0.02, [], jes_type="B3")).text
    assert "Some vessels were typed B2" in read(make_lesion(0.02, [], jes_type="B2")).text
    assert "Some vessels were typed" not in read(make_lesion(0.02, [], jes_type="B1")).text
    assert "Shallow invasion likely" not in read(make_lesion(0.6, [], call="EP-SM1")).text


@pytest.mark.parametrize("status", [Status.UNASSESSABLE, Status.FAILED])
def test_no_call_never_reads_as_shallow(make_lesion, make_frame, read, status):
    frames = [make_frame(probability=0.03), make_frame(probability=0.03)]
    page = read(make_lesion(None, frames, status=status))
    assert "No call: depth unknown Too little was seen. This is not a negative result" in page.text
    assert not re.search("shallow|EP-SM1|probability|3%", page.text, re.IGNORECASE)
    assert not any("shallow" in name for name in page.values("class"))
    assert "one oesophageal lesion" in page.text


def test_the_table_has_every_declared_feature(make_lesion, read, monkeypatch):
    extra = Feature("extra", "Extra", "degrees", 0, "One more.")
    monkeypatch.setattr("idps.core.results.ModelInfo.features", (*FEATURES, extra))
    lesion = make_lesion(0.8, [], contributions={"b3_share": 2.0, "flatness": -1.0})
    page = read(lesion)
    assert f"The {len(FEATURES) + 1} features" in page.text
    assert all(feature.label in page.text for feature in FEATURES)
    assert "that is B3. 25 % +2.00" in page.text
    assert "free of nodules. 25 % −1.00" in page.text
    assert "One more. unknown no weight" in page.text
    bars = [(a["class"], a["style"]) for tag, a in page.tags if tag == "i" and "class" in a]
    assert bars == [("raises", "width: 50.00%"), ("lowers", "width: 25.00%")]


@pytest.mark.parametrize("scale", [None, 5.0])
def test_physical_sizes_need_a_scale(make_lesion, make_frame, read, scale):
    page = read(make_lesion(frames=[make_frame(um_per_px=scale)]))
    assert bool(re.search(r"µm|\bmm\b|AVA-", page.text)) == bool(scale)
    assert ("scale" in page.values("class")) == bool(scale)


def test_only_the_twenty_most_telling_frames_are_read(make_lesion, make_frame, read):
    reads = []

    def counted(number):
        frame = make_frame(probability=number / 100, load_image=None)
        return replace(frame, load_evidence=lambda: reads.append(number) or frame.evidence)

    page = read(make_lesion(frames=[counted(number) for number in range(1, 24)]))
    assert reads == list(range(23, 3, -1))
    assert [i for i in page.values("id") if "frame" in i] == [f"frame-{n}" for n in reads]
    assert "Not shown: 3 scored frames" in page.text


def test_frames_left_out_are_listed_and_never_pictured(make_lesion, make_frame, read):
    good = make_frame()
    refused = make_frame(
        status=Status.UNASSESSABLE, reason="too dark", load_image=never, load_evidence=never
    )
    failed = FrameResult(status=Status.FAILED, reason="the JPEG is cut off")
    page = read(make_lesion(frames=[refused, refused, good, refused, failed, good]))
    assert "Frames 1–2, 4 Too dark Frame 5 The JPEG is cut off Copies" in page.text
    assert "Copies Frame 6 A copy" in page.text
    assert "Frames used 2 of 6 Copies among them 1" in page.text
    assert len(page.images("photo")) == 1


def test_an_ungrouped_cohort_shows_no_patient(make_lesion, make_frame, read):
    frames = [make_frame(load_image=never, load_evidence=never) for _ in range(3)]
    page = read(make_lesion(None, frames, features=dict.fromkeys(f.name for f in FEATURES)))
    assert not page.images()
    assert "Not shown: 3 scored frames" in page.text


def test_saving(make_lesion, tmp_path):
    lesion = make_lesion(lesion="病例 7")
    lesion.save_report(str(tmp_path / "a.html"))
    assert (tmp_path / "a.html").read_bytes().decode() == render_report(lesion)
    with pytest.raises(OutputError):
        save_report(lesion, tmp_path / "a.html" / "b.html")


def test_switches_and_zoom_in_a_browser(make_lesion, make_frame, tmp_path):
    path = tmp_path / "report.html"
    make_lesion(frames=[make_frame(), make_frame()]).save_report(path)
    with open_page(width=1366, height=650) as page:
        page.goto(path.as_uri())
        entries = page.evaluate("history.length")

        def box(selector=":target .stack"):
            return page.locator(selector).first.bounding_box()

        page.locator("[for=vessels]:visible").first.click()
        assert not box(".layer.vessels") and box(".layer.avas")
        for figure in ("#frame-1", "#close-up-a"):
            inline = box(f"{figure} .stack")["width"]
            page.click(f"{figure} .enlarge")
            opened = box()
            assert opened["width"] > 2 * inline
            page.mouse.move(900, 300)
            page.mouse.wheel(0, -300)
            page.wait_for_function("() => document.querySelector(':target .stack').style.length")
            zoomed = box()
            assert zoomed["width"] > 1.9 * opened["width"]
            under = [(900 - each["x"]) / each["width"] for each in (opened, zoomed)]
            assert under[0] == pytest.approx(under[1], abs=0.01)
            page.mouse.down()
            page.mouse.move(950, 300)
            page.mouse.up()
            assert box()["x"] == pytest.approx(zoomed["x"] + 50, abs=2)
            page.keyboard.press("0")
            assert box()["width"] <= 1366 and box()["height"] < 650
            page.keyboard.press("ArrowRight")
            assert page.locator(":target").get_attribute("id") in ("frame-2", "close-up-b")
            page.keyboard.press("Escape")
            assert not page.locator(":target").count()
        assert page.evaluate("history.length") == entries


def test_a_gastric_frame_against_a_negative_call_is_pointed_out(make_lesion, make_frame, model):
    gastric = replace(model, kind="gastric", outcome="pathology", negative="no", positive="yes")

    def page(chance):
        frames = [make_frame(probability=0.01), make_frame(probability=chance)]
        return render_report(make_lesion(0.05, frames, model=gastric, call="no", jes_type=None))

    assert "Frame 2 on its own would get the other call, at 97%" in page(0.97)
    assert "the other call" not in page(0.1)
