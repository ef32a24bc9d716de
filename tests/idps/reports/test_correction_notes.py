from idps.core.results import Status
from idps.reports import render_index, render_report
from idps.reports.correction_notes import before, call_changed, corrections_made


def test_the_call_stands_beside_what_the_model_said(make_lesion, make_frame, model, parse):
    dropped = make_frame(status=Status.UNASSESSABLE, reason="left out", corrections=("dropped",))
    frames = [make_frame(corrections=("2 erased", "1 painted")), dropped, dropped, make_frame()]
    old = make_lesion(0.8)
    lesion = make_lesion(0.02, frames, uncorrected=old, features=old.features | {"b3_share": 0})
    assert corrections_made(lesion) == ["Frame 1: 2 erased; 1 painted", "Frames 2–3: dropped"]
    assert before(lesion) == "Deep invasion likely (probability of SM2-3 80%)"

    report, index = parse(render_report(lesion)), parse(render_index([lesion, old], {}, model))
    for text in ("which changed the call", before(lesion), *corrections_made(lesion)):
        assert text in report.text.partition("Frames used")[0]
        assert text in index.text
    assert "Frames 2–3 Left out" in report.text
    assert "Corrected: 2 erased; 1 painted" in report.text
    assert report.text.count("was 25") == 1
    assert len(report.images("photo")) == 2
    assert "corrected by a person: 1. Calls changed: 1." in index.text


def test_a_call_that_was_given_kept_or_taken_away(make_lesion):
    given = make_lesion(0.02, [], uncorrected=make_lesion(None, []))
    assert before(given) == "No call: depth unknown (too little was seen)"
    assert call_changed(given)
    assert call_changed(make_lesion(None, [], uncorrected=given))
    assert not call_changed(make_lesion(0.05, [], uncorrected=given))


def test_every_correction_is_listed(make_lesion, make_frame, parse):
    frames = [make_frame(corrections=(f"{n} erased",), load_evidence=None) for n in range(1, 8)]
    page = parse(render_report(make_lesion(frames=frames, uncorrected=make_lesion())))
    assert "Frame 7: 7 erased" in page.text
    assert "#corrections" in page.values("href")
    assert "corrections" in page.values("id")


def test_nothing_is_said_without_corrections(make_lesion, model, parse):
    lesion = make_lesion()
    assert before(lesion) is None
    assert "orrect" not in parse(render_report(lesion) + render_index([lesion], {}, model)).text


def test_of_two_copies_the_corrected_one_is_pictured(make_lesion, make_frame, parse):
    plain = make_frame()
    fixed = make_frame(digest=plain.digest, uncorrected=plain, corrections=("2 erased",))
    page = parse(render_report(make_lesion(frames=[plain, fixed])))
    assert [name for name in page.values("id") if "frame" in name] == ["frame-2"]
    assert "Frame 1 A copy" in page.text
