import re
import shutil
import zipfile
from dataclasses import replace

import docx
import openpyxl
import pytest
from PIL import Image
from pypdf import PdfReader

import idps
from idps.core import Bundle, Provenance
from idps.validation.manuscript import MANUSCRIPT_FILES
from tests.browser import open_page

MARKUP = "=<b>$x$</b>"
DEPTHS = ["SM2", "EP", "MM", "EP"]
HEADER = "lesion,depth,centre,年龄,占居部位,担当医,team,phone,finding,Watanabe,smoking"
PRIVATE = r"L0\d\d|Northgate|Southgate|Suzuki|Tanaka|Watanabe|Zhou|(?<![\d.])555000\d|nodule by"


@pytest.fixture
def pathology(sheet):
    rows = [
        (
            *(f"L{n:03}", DEPTHS[n % 4], ["Northgate", "Southgate"][n % 3 > 0]),
            *(f"{50 + n}岁", "頸部" if n == 1 else ["胸部中部", "胸部下部"][n > 20]),
            *("Suzuki", ["Suzuki", "Tanaka"][n % 5 > 1], 5550000 + n // 10),
            *(f"nodule by {n}", DEPTHS[n % 3], ["", MARKUP, "no\x01ne"][n % 3]),
        )
        for n in range(1, 42)
    ]
    return sheet(HEADER, rows)


def text_of(file):
    if file.suffix == ".pdf":
        return PdfReader(file).pages[0].extract_text()
    if file.suffix in (".docx", ".xlsx"):
        with zipfile.ZipFile(file) as parts:
            return "".join(parts.read(n).decode() for n in parts.namelist() if n.endswith(".xml"))
    is_text = file.suffix in (".html", ".json", ".md")
    return re.sub(r'"data:[^"]*"', "", file.read_text("utf-8")) if is_text else ""


def rows_of(study, name):
    book = openpyxl.load_workbook(study.manuscript.with_name("tables.xlsx"))
    assert all(cell.data_type != "f" for row in book[name].rows for cell in row)
    return {label or "": cells for label, *cells in book[name].values if label or any(cells)}


def test_the_folder_has_every_part_and_names_nobody(
    made_up, pathology, sheet, tmp_path, with_charts
):
    calls = [(f"L{n:03}", DEPTHS[n % 4], DEPTHS[n % 7 % 4], DEPTHS[n % 4], "x") for n in range(40)]
    readers = sheet("lesion,Tanaka,Zhou,Zhou assisted,Suzuki", calls, "readers.csv")
    run = made_up(change=lambda n, frames: [*frames, frames[0]] if n == 5 else frames)
    study = idps.fit(run, pathology, tmp_path / "model", readers=readers)

    files = [file for file in study.out.rglob("*") if file.is_file()]
    assert {study.out / name for name in MANUSCRIPT_FILES} <= set(files)
    assert not [file.name for file in files if re.search(PRIVATE, text_of(file))]
    assert {"C01": "Southgate", "R02": "Zhou", "V01": "team: Suzuki"}.items() <= study.codes.items()
    assert "Suzuki" in study.notes[0]
    assert study.passed_over == ("担当医", "phone", "finding", "Watanabe")

    first = rows_of(study, "characteristics")
    assert first["Median (IQR)"][0] == "70 (60.5–79.5)"
    assert first["胸部下部"] == ["19 (48.7%)", "15 (50.0%)", "4 (44.4%)"]
    assert "頸部" not in first
    assert first["Images"] == ["78", "60", "18"]
    assert study.metrics["subgroups"]["年龄"]["≤70"]["lesions"] == 20
    assert study.metrics["by_image"]["auc"]["value"] > 0.8
    flow = text_of(study.manuscript.with_name("figure-flow.pdf"))
    assert "Images analysed: 78" in flow and "repeated: 1" in flow
    assert "R02+" in text_of(study.manuscript.with_name("figure-roc.pdf"))
    with Image.open(study.manuscript.with_name("figure-roc.tif")) as image:
        assert (image.size, image.info["dpi"]) == ((1050, 1050), (300, 300))
    document = docx.Document(study.manuscript)
    assert f"idps {idps.__version__}" in document.paragraphs[1].text
    differences = next(table for table in document.tables if table.cell(0, 2).text == "p")
    assert differences.columns[1].width > 2 * differences.columns[2].width
    assert MARKUP in [row.cells[0].text for row in document.tables[0].rows]

    with open_page() as page:
        page.goto(study.report.as_uri())
        text = page.inner_text("main")
        assert text.index("taken as one patient") < text.index("AUC")
        for part in (MARKUP, "R02 with idps", "McNemar", "GEE", "Fleiss", "row 41 (L040)"):
            assert part in text
        assert not re.search("Suzuki|Tanaka|Zhou|gate", text)
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 8
        page.set_viewport_size({"width": 400, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_an_external_cohort_stands_beside_the_internal_one(made_up, pathology, tmp_path):
    columns = {"team": "characteristic", "年龄": "ignore"}
    fitted = idps.fit(made_up(), pathology, tmp_path / "model", columns=columns)
    assert {"team", "占居部位"} < fitted.metrics["subgroups"].keys()
    assert "Tanaka" in fitted.metrics["subgroups"]["team"]
    assert "年龄" in fitted.passed_over

    bundle = Bundle.load(shutil.make_archive(tmp_path / "sent", "zip", tmp_path, "model"))
    unseen = replace(bundle, files={**bundle.files, "seen.json": Provenance().to_json().encode()})
    run = made_up(24, bundle=unseen)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("idps.validation.evaluation.load_run", lambda _: run)
        study = idps.evaluate(run.out, pathology, tmp_path / "external")
    results = rows_of(study, "performance")
    assert [title.split()[0] for title in results[""]] == ["Internal"] * 2 + ["External"] * 2
    assert results["Patients"] == ["39", "39", "23", "23"]
    assert results["True positives"][0] == str(fitted.metrics["tp"])
    assert [*study.metrics["centres"]] == ["C03", "C04"]
