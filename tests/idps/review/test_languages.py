"""Each text of the page can be translated, and each request gets its own language."""

import re
from pathlib import Path

import pytest

import idps.review
from idps.base import tr_stored, using_language
from idps.corrections import Action, Edit, Shape
from idps.review import step_names
from idps.review.findings import Findings
from idps.review.session import ReviewSession
from tests.catalogues import TRANSLATED, english_in, extract

KEYS = "Arrow|(Enter|Escape|Esc|Delete|Backspace|Ctrl|Shift|Alt|AltGraph)(\\+|$)"


def test_each_text_in_a_script_is_in_a_catalogue():
    known = {text for area in extract().values() for text in area}
    for path in Path(idps.review.__file__).with_name("static").glob("*.js"):
        code = re.sub(r"(?s)/\*.*?\*/|(?<!:)//[^\n]*", "", path.read_text(encoding="utf-8"))
        for call, text in re.findall(r'(tr\(|pluralize\("[^"]*", )?"([^"\n]*)"', code):
            if call == "tr(":
                assert text in known, path.name
            elif not call and re.match(" ?[A-Z][a-z]", text):
                assert re.match(KEYS, text), path.name


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_step_is_described_in_english_and_translated_when_shown(language):
    edit = Edit(Action.PAINT, Shape([[(1, 1)]], 2), "B3")
    with using_language(language):
        names = [step_names.setting("left_out", True, count) for count in (1, 1200)]
        names += [step_names.regrouping(2), step_names.splitting(3), step_names.retracting(edit)]
        assert all(map(english_in, names))
        assert not english_in(" ".join(map(tr_stored, names)))


def test_findings_that_were_listed_in_one_language_follow_the_next(scored):
    session = ReviewSession(idps.load_run(scored.out))
    findings, group = Findings(session), session.now.run.groups["exam"]
    assert english_in(findings.view(group)[0]["items"][0]["size"])
    with using_language("zh"):
        assert not english_in(findings.view(group)[0]["items"][0]["size"])
