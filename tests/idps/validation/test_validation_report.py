import json
import re
import shutil
from html import unescape
from urllib.parse import unquote

import docx
import pytest
from matplotlib.text import Text

import idps
from idps.runs import Run
from tests.catalogues import TRANSLATED, english_in
from tests.idps.validation.test_manuscript import text_of


def test_errors_link_to_their_reports(scored, sheet, tmp_path):
    wrong = [
        (lesion.lesion, "EP" if lesion.depth == "SM2-3" else "SM2") for lesion in scored.lesions
    ]
    study = idps.evaluate(scored.out, sheet("lesion,depth", wrong), tmp_path / "a study")
    links = re.findall(r'<a href="([^"]+)"', study.report.read_text("utf-8"))
    findings = re.findall(r'<td class="soft">([^<]*)', study.report.read_text("utf-8"))
    assert any("vessels: none" in text for text in findings)
    assert len(links) == study.metrics["lesions"] > 0
    assert all((study.cases / unquote(unescape(link))).is_file() for link in links)


def test_no_name_from_a_folder_or_a_sheet_is_in_what_evaluate_reports(folders, sheet, tmp_path):
    for number, name in enumerate(["张三_01", "Yamada_02", "03"]):
        shutil.copytree(folders / f"case-{number:02}", tmp_path / "exams" / name)
    run = idps.score(tmp_path / "exams", tmp_path / "out", workers=1)
    wrong = [(each.lesion, "EP" if each.depth == "SM2-3" else "SM2") for each in run.lesions]
    labels = sheet("lesion,depth", [*wrong[:2], ("李四_04", "EP")])
    readers = sheet("lesion,Suzuki,Tanaka", [("03", "EP", "away")], "readers.csv")
    copy = shutil.copy(run.out / "lesions.csv", tmp_path)
    plain = sheet("lesion,p_deep", [(id_, int(depth == "EP")) for id_, depth in wrong], "plain.csv")
    for number, table in enumerate([run.out, copy, plain]):
        study = idps.evaluate(table, labels, tmp_path / f"study-{number}", readers=readers)
        for file in (study.report, study.out / "metrics.json", *study.manuscript.parent.iterdir()):
            assert not re.search("张三|Yamada|李四|Suzuki|Tanaka", text_of(file)), file
        assert "<bdi>03</bdi>" in text_of(study.report)
        assert "R01,Suzuki" in (study.cases / "codes.csv").read_text("utf-8")


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_study_follows_the_language_and_its_data_do_not(
    language, made_up, sheet, tmp_path, monkeypatch, with_charts
):
    """The figures' text is collected without drawing them, which takes seconds."""
    drawn = []

    def collect(figure, _name, *texts):
        drawn.extend([*texts, *(text.get_text() for text in figure.findobj(Text))])

    for module in ("study_charts", "flow_chart"):
        monkeypatch.setattr(f"idps.validation.{module}.render", collect)
    depths = ["T2", "", "MM VM1", *["EP", "SM2", "MM", "EP"] * 6]
    rows = [(f"L{n:03}", depth, "甲乙"[n % 3 > 0]) for n, depth in enumerate(depths)]
    labels = sheet("lesion,depth,centre", [*rows, ("L999", "EP", "")])
    calls = [
        (f"L{n:03}", level, level, arm, int(n % (3 + arm + len(level) % 2) == 0))
        for n in range(24)
        for level in ("junior", "低年资")
        for arm in (0, 1)
    ]
    readers = sheet("lesion,reader,experience,assisted,call", calls, "readers.csv")
    run = made_up(28)
    if language == "zh":
        study = idps.fit(run, labels, tmp_path / "model", readers=readers, language="zh_CN")
        assert "Validation is by" in (study.out / "card.md").read_text("utf-8")
    else:
        monkeypatch.setattr(Run, "language", language)
        monkeypatch.setattr("idps.validation.evaluation.load_run", lambda _: run)
        study = idps.evaluate(run.out, labels, tmp_path / "study", readers=readers)

    pages = [file.read_text("utf-8") for file in (study.report, study.out / "report.html")]
    assert all(f'<html lang="{language}' in page for page in pages)
    texts = [re.sub(r"(?s)<(style|script).*?</\1>|<[^>]*>", " ", page) for page in pages]
    texts += [*docx.Document(study.manuscript).element.xpath("//w:t/text()"), *drawn]
    names = rf"{re.escape(study.model.version)}|{study.model.digest}|idps-\w+|Python.*?Matplotlib"
    assert not english_in(re.sub(names, "", unescape(" ".join(texts))))
    assert "低年资" in drawn
    stored = json.dumps(study.metrics["cautions"] + study.metrics["flow"]["left_out"])
    assert "1 row of the sheet matched" in stored and "\\u" not in stored
