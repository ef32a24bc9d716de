import shutil

import pytest

import idps
from idps import InputError, UsageError
from idps.core.bundle import Bundle

DEPTHS = [(f"case-{n:02}", "SM2" if n % 2 else "EP") for n in range(12)]


@pytest.fixture
def evaluate(sheet, tmp_path):
    def run(rows, depths, header="lesion,p_deep", **options):
        table = sheet(header, rows, "table.csv")
        return idps.evaluate(table, sheet("lesion,depth", depths), tmp_path / "study", **options)

    return run


def test_the_papers_counts_give_the_papers_figures(evaluate):
    cells = [(0.9, "SM2")] * 42 + [(0.01, "SM3")] * 7 + [(0.9, "MM")] * 20 + [(0.01, "EP")] * 126
    study = evaluate(enumerate(p for p, _ in cells), enumerate(depth for _, depth in cells))
    keys = ("accuracy", "sensitivity", "specificity", "ppv")
    assert [round(100 * study.metrics[key]["value"], 1) for key in keys] == [86.2, 85.7, 86.3, 67.7]
    assert any("could not be checked" in caution for caution in study.metrics["cautions"])


def test_the_threshold_is_frozen(evaluate):
    rows, depths = [("a", "40%"), ("b", 0.3), ("c", "")], [("a", "SM2"), ("b", "EP"), ("c", "SM2")]
    metrics = evaluate(rows, depths).metrics
    assert metrics["threshold"] == Bundle.load().depth.specification.threshold
    assert "is the shipped model's" in metrics["cautions"][-1]
    assert (metrics["fp"], metrics["flow"]["left_out"][0]["step"]) == (1, "unassessable")
    assert evaluate(rows, depths, threshold=0.35).metrics["fp"] == 0
    with pytest.raises(UsageError, match="between 0 and 1"):
        evaluate(rows, depths, threshold=50)


def test_one_class_gives_what_it_can(evaluate, with_charts):
    metrics = evaluate([("a", 0.01)], [("a", "EP")]).metrics
    assert (metrics["auc"]["value"], metrics["specificity"]["value"]) == (None, 1)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("007", 85)], "row 2: not a probability"),
        ([("007", -1)], "row 2: not a probability"),
        ([("007", 0.1), ("007", 0.1)], "row 2, row 3: '007' is listed again"),
        ([("7", 0.1)], "leading zeros"),
        ([("007", "high")], "not a number"),
    ],
)
def test_a_table_that_would_mislead_is_refused(evaluate, rows, message):
    with pytest.raises(InputError, match=message):
        evaluate(rows, [("007", "EP")])


def test_another_models_table_needs_its_threshold(evaluate):
    with pytest.raises(UsageError, match="--model"):
        evaluate([("a", "scored", 0.1, "Fitted on")], [("a", "EP")], "lesion,status,p_deep,model")


def test_a_copied_table_is_judged_before_its_corrections(evaluate):
    rows = [("a", 0.9, "1 of 2 frames", 0.01), ("b", 0.9, "1 of 1 frames", ""), ("c", 0.9, "", 0.9)]
    header = "lesion,p_deep,corrected,probability_uncorrected"
    metrics = evaluate(rows, [(name, "SM2") for name in "abc"], header).metrics
    assert (metrics["lesions"], metrics["fn"]) == (2, 1)


def test_a_run_its_table_and_a_copy_of_that_agree(scored, sheet, tmp_path):
    labels, copy = sheet("lesion,depth", DEPTHS), shutil.copy(scored.out / "lesions.csv", tmp_path)
    tables = (scored.out, scored.out / "lesions.csv", scored.out / "lesions.xlsx", copy)
    whole, *own, copied = (idps.evaluate(t, labels, tmp_path / "study").metrics for t in tables)
    assert own == [whole, whole]
    assert whole["shap"]
    assert not any("could not be checked" in caution for caution in whole["cautions"])
    for key in ("auc", "sensitivity", "flow", "features", "comparisons", "model"):
        assert copied[key] == whole[key]
