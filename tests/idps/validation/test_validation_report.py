import re
from html import unescape
from urllib.parse import unquote

import idps
from tests.browser import open_page

MARKUP = "<b>x</b>"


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


def test_the_page_has_every_part_and_keeps_text_as_text(made_up, sheet, tmp_path):
    depths = ["SM2", "EP", "MM", "EP"]
    rows = [(f"L{n:03}", depths[n % 4], [MARKUP, "North"][n % 3 > 0]) for n in range(1, 42)]
    calls = [(name, depth, "SM2", depths[n % 3]) for n, (name, depth, _) in enumerate(rows)]
    study = idps.fit(
        made_up(),
        sheet("lesion,depth,centre", rows),
        tmp_path / "model",
        readers=sheet(f"lesion,{MARKUP},Li,Li assisted", calls, "readers.csv"),
    )
    assert study.metrics["readers"]["assistance"]
    with open_page() as page:
        page.goto(study.report.as_uri())
        text = page.inner_text("main")
        assert text.index("taken as one patient") < text.index("AUC")
        assert text.count(MARKUP) == 2
        for part in (
            *(
                "Flow of cases",
                "Discrimination",
                "Calibration",
                "Net benefit",
                "Each feature alone",
            ),
            *("Global SHAP", "By centre", "McNemar", "GEE", "Fleiss", "Errors", "row 41 (L040)"),
        ):
            assert part in text
        page.set_viewport_size({"width": 400, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
