"""Bring the catalogues in idps/locales up to date: `python -m tests.catalogues`.

Each area has one file for each language. A message belongs to the first area that uses it.
"""

import ast
import re
from functools import cache
from pathlib import Path

from babel.messages import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

from fitting.baselines import FITTERS
from fitting.crossvalidation import PRIOR
from idps.base import LANGUAGES, LOCALES
from idps.core import MODALITIES

ROOT = Path(__file__).parents[1]
TRANSLATED = [code for code in LANGUAGES if code != "en"]

AREAS = {
    "reports": ["idps/base/*.py", "idps/core/*.py", "idps/reports/**/*", "idps/exports/*.py"],
    "explanations": ["idps/explanations/**/*"],
    "live": ["idps/live/**/*"],
    "review": ["idps/review/**/*"],
    "portable": ["idps/cli/dropping.py"],
    "validation": ["idps/validation/**/*", "idps/baseline/*.py"],
}
"""The files whose calls of `tr`, `pluralize`, `N_` and, in templates, `_` are extracted."""

_TERMS = (
    r"Enter|Delete|Backspace|Shift|Ctrl|Esc|"
    r"idps( (fit|review|score))?|--[a-z-]+( file)?|AVA-(small|middle|large)|mm|Type|OpenCV|Office"
    r"|ResNet|ReLU|(Guided )?Grad-CAM|Kernel|Shapley|softmax|sigmoid"
    r"|DeLong|McNemar|Wilson|Newcombe|Kruskal-Wallis|Fleiss|kappa|Brier|[Ll]ogistic|LightGBM|Python"
    r"|ImageNet|Excel|codes\.csv"
)
_KEYWORDS = {"tr": (1,), "_": (1,), "N_": (1,), "pluralize": (1, 2)}
_EXTRACTORS = {".js": "javascript", ".html": "jinja2", ".css": "jinja2"}

# The area "stored" is what `tr_stored` knows: each phrase in these files that can end in a result.
_STORED = (
    "classifiers/reasons.py",
    "idps/analysis/{failures,lesion,recording}.py",
    "idps/core/wording.py",
    "idps/corrections/correction.py",
    "idps/inputs/{jpeg,listing,originals,raster,recording,stills,zip_members}.py",
    "idps/inputs/{dicom/dataset,dicom/pixels,video/decoder,video/decoded_frame,video/reader}.py",
    "idps/review/step_names.py",
    "idps/runs/{analysing,grouping,merging,predicting,run,store}.py",
)
_BASES = {
    "fitting/prior.py": ["FITTED_ON"],
    "idps/live/freeze_analysis.py": ["_SKIPPED"],
    "fitting/site.py": ["ONLY_RECALIBRATED"],
    "idps/training/tuned_bundle.py": ["_NO_DEPTH", "_RETUNED"],
    "idps/training/gastric/pipeline.py": ["_NOT_FITTED"],
}
_NEVER_SHOWN = (
    *("the inputs,", "str |", "every frame", "expected a path", "{name} (no study)", "added "),
    *("this kind of device", "the device or stream"),
)
_COMPOSED = (
    *("1 lesion", "{count} lesions", "1 patient", "{count} patients"),
    *(
        f"Fitted on {what} {{lesions}} ({{count}} {{positive}}) {whose} {{patients}}{prior}; "
        "cross-validated on them, and not validated on an outside cohort."
        for what in ("the pathology of", "“{outcome}” in")
        for whose in ("of", "taken as")
        for prior in ("", ", starting from a prior")
    ),
    "Trained on {lesions} of {patients}, {count} of the lesions {positive}.",
    "{correction} ({count} times)",
    "the colour mode {mode} is not supported; save as RGB",
    "taking back “{edit}”",
    *("surface set to {value}", "flat", "nodular", "{share}% flat"),
    *("background set to {value}", "brownish", "not brownish", "{share}% brownish"),
    "It was fitted for the shipped network, not for this model's.",
)


@cache
def extract():
    """Return each area's messages, as a dictionary from the singular to the whole id."""
    found = {"stored": [text for text in _stored() if not text.startswith(_NEVER_SHOWN)]}
    for area, patterns in AREAS.items():
        paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
        found[area] = [message for path in paths for message in _marked(path)]
    for modality in MODALITIES.values():
        declared = [text for f in modality.features for text in (f.label, f.meaning, f.unit)]
        texts = (*declared, modality.subject, modality.abbreviations)
        found["reports"] += [
            text for text in texts if text not in (None, "", "share", "probability")
        ]
    found["validation"] += [*FITTERS, PRIOR]
    areas, seen = {}, set()
    for area, messages in found.items():
        ids = {_singular(message): message for message in messages}
        areas[area] = {english: ids[english] for english in ids if english not in seen}
        seen |= ids.keys()
    return areas


def english_in(text):
    """Return the words of a translated text that are neither abbreviations nor known terms."""
    return set(re.findall(r"[A-Za-z]?[a-z]{2,}", re.sub(_TERMS, "", text)))


def read(language, area):
    path = LOCALES / language / f"{area}.po"
    if not path.exists():
        return {}
    with path.open("rb") as file:
        return {_singular(message.id): message for message in read_po(file) if message.id}


def update():
    """Add new messages with no translation, and drop those that are no longer used."""
    for language in TRANSLATED:
        known = {
            key: message for area in extract() for key, message in read(language, area).items()
        }
        for area, messages in extract().items():
            catalog = Catalog(language, header_comment="", fuzzy=False)
            for english, message in messages.items():
                text = _singular(known[english].string) if english in known else ""
                added = catalog.add(message, text if message == english else [text])
                added.flags = {"fuzzy"} if english in known and known[english].fuzzy else set()
                if not text:
                    print(f"{language}/{area}.po lacks {english!r}")
            (LOCALES / language).mkdir(parents=True, exist_ok=True)
            with (LOCALES / language / f"{area}.po").open("wb") as file:
                file.write(_HEADER.format(language=language).encode())
                write_po(file, catalog, width=0, omit_header=True)


_HEADER = r"""msgid ""
msgstr ""
"Language: {language}\n"
"Content-Type: text/plain; charset=utf-8\n"
"Plural-Forms: nplurals=1; plural=0;\n"

"""


def _singular(message):
    return message if isinstance(message, str) else message[0]


def _marked(path):
    if path.suffix == ".py":  # Babel's own extractor stumbles over f-strings among the arguments.
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and (name := ast.unparse(node.func)) in _KEYWORDS:
                texts = node.args[: len(_KEYWORDS[name])]
                if all(isinstance(text, ast.Constant) for text in texts):
                    yield tuple(text.value for text in texts) if texts[1:] else texts[0].value
    elif method := _EXTRACTORS.get(path.suffix):
        found = extract_from_file(method, path, _KEYWORDS, options={"silent": "false"})
        yield from (message for _, message, *_ in found)


def _stored():
    yield from _COMPOSED
    for file, names in _BASES.items():
        for node in ast.parse((ROOT / file).read_bytes()).body:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in names:
                yield _template(node.value).strip()
    for pattern in _STORED:
        start, names, end = re.fullmatch(r"([^{]*){?([^}]*)}?(.*)", pattern).groups()
        for name in names.split(","):
            yield from _phrases(ast.parse((ROOT / f"{start}{name}{end}").read_bytes()))


def _phrases(node):
    """Yield the strings that read as a reason, outside docstrings and other kinds of error."""
    if isinstance(node, ast.Constant | ast.JoinedStr):
        text = _template(node)
        if re.fullmatch(r"([a-z1][\w-]*|{\w*}):? .*[\w)}]", text) and re.search(
            r"(?<![{\w])[a-z]{3}", text
        ):
            yield text.replace("{}", "{value}")
    elif not (isinstance(node, ast.Raise) and not ast.unparse(node).startswith("raise InputError")):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "tr":
            return
        for child in ast.iter_child_nodes(node):
            yield from _phrases(child)


def _template(node):
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_template, node.values))
    if isinstance(node, ast.FormattedValue):
        return (
            "{" + re.findall(r"[A-Za-z]\w*", ast.unparse(node.value))[-1].strip("_").lower() + "}"
        )
    return node.value if isinstance(node.value, str) else ""


if __name__ == "__main__":
    update()
