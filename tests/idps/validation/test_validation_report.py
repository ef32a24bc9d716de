import re
from html import unescape
from urllib.parse import unquote

import idps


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
