from urllib.parse import unquote, urlsplit

import pytest

from idps.core.results import Status
from idps.reports import render_index


def test_counts_rows_and_basis(make_lesion, make_frame, model, parse):
    def never():
        raise AssertionError("this must not be read")

    frames = [make_frame(load_evidence=never, load_picture=never)]
    lesions = [make_lesion(p, frames, lesion=f"id{p}") for p in (0.9, 0.8, 0.2, 0.02, None)]
    lesions.append(make_lesion(None, [], status=Status.FAILED))
    text = parse(render_index(iter(lesions), {}, model)).text
    assert (
        "2 Deep invasion likely 1 Deep invasion not excluded 1 Shallow invasion likely "
        "1 No call 1 Could not be read"
    ) in text
    assert "id0.2 Deep invasion not excluded SM2-3 20% 60% B2 1 of 1 1 0 0" in text
    assert "idNone No call too little was seen B2 1 of 1 1 0 0" in text
    assert model.fitted_on in text
    assert "For research only" in text


def test_an_empty_cohort(model, parse):
    assert "Cohort of 0 lesions" in parse(render_index([], {}, model)).text


@pytest.mark.parametrize("link", ["reports/病例 #1?50%.html", "javascript:alert(1)", 'a"b.html'])
def test_a_link_is_a_path_and_nothing_else(make_lesion, model, parse, link):
    lesions = [make_lesion(lesion=name, frames=[]) for name in ("linked", "without")]
    page = parse(render_index(lesions, {"linked": link}, model))
    (href,) = (attrs["href"] for tag, attrs in page.tags if tag == "a")
    assert unquote(urlsplit(href).path) == link


def test_sorting_and_filtering_in_a_browser(make_lesion, model, in_browser):
    chances = {"c10": 0.9, "c9": None, "c100": 1e-7, "c2": 0.11}
    lesions = [make_lesion(p, [], lesion=name) for name, p in chances.items()]
    lesions += [make_lesion(0.3, [], lesion=f"x{number}") for number in range(600)]
    script = """
        const all = (selector) => [...document.querySelectorAll(selector)];
        const ids = () => all("tbody th").map((cell) => cell.textContent);
        const type = (text) => {
            all("input")[0].value = text; all("input")[0].dispatchEvent(new Event("input"));
        };
        say(ids().length); all("#more")[0].click(); say(ids().length);
        for (const name of ["deep", "shallow", "no-call"]) all("button." + name)[0].click();
        for (const column of [0, 3, 3]) { all("thead button")[column].click(); say(ids()); }
        type("C10"); say(ids()); say(all("#showing")[0].textContent);
    """
    assert in_browser(render_index(lesions, {}, model), script) == [
        "500",
        "604",
        "c2,c9,c10,c100",
        "c10,c2,c100,c9",
        "c100,c2,c10,c9",
        "c100,c10",
        "2 of 604",
    ]
