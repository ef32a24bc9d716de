"""The options and the summary that `fit` and `evaluate` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from idps.base import plural
from idps.cli.terminal import say, warn
from idps.errors import UsageError

if TYPE_CHECKING:
    from idps.validation import Study

_LISTED = 10

Labels = Annotated[
    Path,
    Option(
        metavar="SHEET",
        help="The pathology, as CSV or xlsx: lesion and depth, and if known patient and centre.",
    ),
]
Outcome = Annotated[
    str | None, Option(metavar="COLUMN", help="A two-way outcome, instead of the depth.")
]
Positive = Annotated[
    list[str] | None, Option(metavar="VALUE", help="Its positive value. May be repeated.")
]
Negative = Annotated[
    list[str] | None, Option(metavar="VALUE", help="Each negative value, if there are several.")
]
Readers = Annotated[
    Path | None,
    Option(
        metavar="SHEET",
        help="Endoscopists' calls to compare: lesion, reader, call and assisted (yes or no).",
    ),
]
Encoding = Annotated[
    str | None,
    Option(metavar="NAME", help="Of your CSV files, if not UTF-8: gb18030 or cp932, for example."),
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="HEADER=MEANING",
        help="What a column holds: lesion, folder, patient, name, exam, date, centre or depth; "
        "reader, call, assisted or experience; characteristic or ignore. May be repeated.",
    ),
]
Language = Annotated[
    str | None,
    Option(metavar="en|zh|ja", help="Of the report and the manuscript. By default, the run's."),
]
FolderPattern = Annotated[
    str | None,
    Option(
        metavar="PATTERN",
        help='What the names of the folders hold, as in "{name}_{patient}_{date}". '
        "The other fields are {exam}, {lesion}, {centre} and {other}.",
    ),
]


def pairs(texts: Sequence[str] | None, usage: str) -> dict[str, str]:
    """Split the values of an option that takes NAME=MEANING."""
    for text in texts or ():
        if "=" not in text:
            raise UsageError(f"Write it as in {usage}, not {text!r}")
    return dict(text.rpartition("=")[::2] for text in texts or ())


def summarise_study(study: "Study", how: str) -> None:
    from idps.validation import (
        HEADLINE,
        column_notes,
        estimate_text,
        figure,
        over_assignments,
        p_value,
        with_interval,
    )

    metrics, flow = study.metrics, study.metrics["flow"]
    blind = flow["review"]["blind_frames"]
    say(
        *column_notes(study.columns, study.passed_over),
        "",
        f"{flow['analysed']:,} of {plural(flow['lesions'], 'lesion')} analysed: "
        f"{metrics['tp'] + metrics['fn']:,} {study.model.positive}, "
        f"{metrics['tn'] + metrics['fp']:,} {study.model.negative}, "
        f"{plural(metrics['patients'], 'patient')}.",
        *(f"  {line['lesions']:,} {line['step']}: {line['reason']}" for line in flow["left_out"]),
        *[f"  {plural(blind, 'frame')} left out blind"] * bool(blind),
        "",
        f"{how}, with 95% intervals by patient:",
        *(f"  {label:12} {with_interval(metrics, key)}" for key, label in HEADLINE.items()),
    )
    for name in ("Prior", "JES rule", "End-to-end ResNet"):
        if baseline := metrics["comparisons"].get(name):
            gap = baseline["difference"]["auc"]
            say(
                f"  AUC minus {name}: {estimate_text(gap, 'auc', signed=True)}, "
                f"p {p_value(gap['p'])}; its sensitivity is "
                f"{figure(baseline['sensitivity']['value'], 'share')} and specificity "
                f"{figure(baseline['specificity']['value'], 'share')}"
            )
    if spread := over_assignments(metrics["auc_by_deal"]):
        say(spread)
    if corrected := metrics["with_corrections"]:
        say(
            "",
            f"With the corrections that were not blind (lesions: {corrected['lesions']:,}):",
            *(f"  {label:12} {with_interval(corrected, key)}" for key, label in HEADLINE.items()),
        )
    if readers := metrics["readers"]:
        people = plural(len({reader["name"] for reader in readers["readers"]}), "reader")
        say("", f"The tables compare the model with {people}.")
    say(
        "",
        f"Tables, figures and Methods: {study.manuscript}",
        f"Model: {study.model.fitted_on}",
        "For research only; not for decisions about patients.",
    )
    warn(*(f"Note: {caution}" for caution in (*metrics["cautions"], *study.notes)))
    _list("Rows that matched no lesion", [f"row {n} ({id_})" for n, id_ in study.unmatched], study)
    _list("Lesions without pathology", study.unlabelled, study)


def _list(title: str, items: Sequence[str], study: "Study") -> None:
    if items:
        rest = len(items) - _LISTED
        more = f" and {rest:,} more, all in {study.cases / 'left-out.csv'}" * (rest > 0)
        warn(f"{title}: {', '.join(items[:_LISTED])}{more}")
