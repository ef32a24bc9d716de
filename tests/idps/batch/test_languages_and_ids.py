"""What a run remembers about its pages: their language, and which ids they show."""

import json

from pypdf import PdfReader

import idps
from idps.batch import add_lesion
from idps.runs import JobExecutor

NAME = "Zhang San"


def pages(out):
    return {path.name: path.read_text(encoding="utf-8") for path in (out / "reports").iterdir()}


def test_a_folder_named_after_a_patient_gets_a_code_until_its_id_is_asked_for(
    score, put_frame, out, tmp_path, measuring_analyzer
):
    put_frame(f"in/{NAME}/1.jpg"), put_frame("in/病例 2/1.jpg", 1)
    run = score("in", reports=True)
    named = next(lesion for lesion in run.lesions if lesion.lesion == NAME)
    assert pages(out).keys() == {f"{named.code}.html", "病例_2.html"}
    alone = measuring_analyzer.analyze_lesion(tmp_path / "in" / NAME)
    for place, lesion in enumerate((named, alone)):
        lesion.save_report(tmp_path / f"saved-{place}.html")
    handed_on = [*(out / "reports").iterdir(), *tmp_path.glob("saved-*")]
    handed_on += idps.export(out, "graphml").files
    handed_on += idps.export(alone, "graphml", folder=tmp_path / "exported").files
    assert not any(b"Zhang" in path.name.encode() + path.read_bytes() for path in handed_on)
    index = (out / "index.html").read_text(encoding="utf-8")
    assert NAME in index and f">{named.code}<" in index and "working file" in index

    score("in", reports=True, show_ids=True)
    assert score("in", reports=True).reports[NAME] == "reports/Zhang_San.html"
    assert pages(out).keys() == {"Zhang_San.html", "病例_2.html"}


def test_an_id_from_a_manifest_or_a_caller_is_shown(
    score, put_frame, tmp_path, out, measuring_analyzer
):
    put_frame("in/Oesophagus/1.jpg")
    (tmp_path / "list.csv").write_text("file,lesion\nin/Oesophagus/1.jpg,Oesophagus\n")
    assert score("in", manifest=tmp_path / "list.csv").lesions[0].shown_id == "Oesophagus"
    files, executor = [put_frame("more/1.jpg")], JobExecutor(measuring_analyzer)
    run = add_lesion(out, "Upper", files, executor, reports=False)
    assert run.lesions[0].shown_id == "Upper"


def test_a_report_with_the_only_images_is_kept_when_it_gets_a_code(
    score, put_frame, out, measuring_analyzer
):
    image = put_frame(f"in/{NAME}/1.jpg", 1)
    score("in", reports=True, show_ids=True)
    (before,) = pages(out).values()
    image.unlink()
    idps.score(None, out, analyzer=measuring_analyzer, show_ids=False)
    assert "Zhang" not in str(pages(out))
    (kept,) = (out / "earlier" / "reports").iterdir()
    assert kept.read_text(encoding="utf-8") == before


def test_a_new_language_rewrites_the_pages_and_nothing_else_and_is_remembered(
    score, put_frame, out
):
    put_frame("in/1/1.jpg", 2), put_frame("in/2/1.jpg", cut_off=True)
    score("in", reports=True)
    tables = {path: path.read_bytes() for path in out.glob("*.csv")}
    idps.export(out, "pdf", lesions="2")
    assert score("in", reports=True, language="zh").fresh == 0
    assert score("in", reports=True).language == "zh"
    assert tables == {path: path.read_bytes() for path in tables}
    assert json.loads((out / "run.json").read_bytes())["language"] == "zh"
    for page in (*pages(out).values(), (out / "index.html").read_text(encoding="utf-8")):
        assert '<html lang="zh-Hans">' in page and "仅供研究使用" in page
    for language, words in ((None, "无法判定"), ("ja", "判定不能")):
        (pdf,) = idps.export(out, "pdf", lesions="2", language=language).files
        assert words in PdfReader(pdf).pages[0].extract_text()
