"""What a pathologist's spelling says of depth. What it does not say is never guessed."""

import re
import unicodedata
from collections.abc import Iterable
from enum import IntEnum

CUT_UM = 200
_DEEPEST_UM = 5000


class Level(IntEnum):
    """From no cancer to the muscle. SM2 stands for SM2 and SM3."""

    NO_CANCER = 0
    EP_LPM = 1
    MM = 2
    SM1 = 3
    SM2 = 4
    T2 = 5


Levels = frozenset[Level]


class Unclear(ValueError):
    """The message goes on from the spelling: "'T1b' does not say..."."""


def _span(first: Level, last: Level | None = None) -> Levels:
    return frozenset(level for level in Level if first <= level <= (last or first))


SHALLOW, DEEP = _span(Level.EP_LPM, Level.SM1), _span(Level.SM2)
NO_CANCER, ADVANCED = _span(Level.NO_CANCER), _span(Level.T2)
SUBMUCOSA, _MUCOSA = _span(Level.SM1, Level.SM2), _span(Level.EP_LPM, Level.MM)

_NEOPLASIA = r"grade ?(?:squamous )?(?:intra-?epithelial neoplasia|dysplasia)"
# Layers add up, as in "MM-SM1". Each pattern is tried before those below it.
_LAYERS = {
    rf"lgin|lgd|low[- ]?{_NEOPLASIA}|低级别(?:鳞状)?上皮内瘤变|(?:mild|moderate) dysplasia|benign"
    r"|normal|inflammation|o?esophagitis|(?:basal cell )?hyperplasia|papilloma"
    r"|no[nt]?[- ]?(?:cancer(?:ous)?|carcinoma|tumou?r|neoplas(?:tic|ia|m))"
    r"|(?:慢性)?(?:炎症|食[管道]炎)|良性|正常|非癌|非[肿腫][瘤瘍]": NO_CANCER,
    r"mp|ad|muscularis propria|adventitia|固有[肌筋][层層]|外膜": ADVANCED,
    r"sm ?1 ?[-/] ?[23]": SUBMUCOSA,
    r"(?:>= ?)?sm ?[23](?: ?[-/] ?3)?(?: ?\+| or deeper| ?以[深上])?|> ?sm1|sm[- ]?massive": DEEP,
    r"<= ?sm ?1|sm ?1 ?(?:以浅|or shallower)": SHALLOW,
    r"sm ?1": _span(Level.SM1),
    r"m[12] ?[-/] ?3": _MUCOSA,
    r"mm|m3|muscularis mucosae?|[黏粘]膜(?:肌[层層]?|筋板)": _span(Level.MM),
    rf"ep|lpm|m1(?: ?[-/] ?2)?|m2|hgin|hgd|cis|high[- ]?{_NEOPLASIA}|(?:carcinoma )?in[- ]situ"
    r"|severe dysplasia|epithelium|lamina propria(?: mucosae)?|高级别(?:鳞状)?上皮内瘤变|原位癌"
    r"|(?:[黏粘]膜)?(?:上皮(?:内癌?|[层層])|固有[层層])": _span(Level.EP_LPM),
}
# Stages narrow the layers down, as in "pT1b-SM2".
_STAGES = {
    r"y?p?t0": NO_CANCER,
    r"y?p?tis": _span(Level.EP_LPM),
    r"y?p?t1a|m|(?:intra)?mucosal?|[黏粘]膜内癌?": _MUCOSA,
    r"y?p?t1b|p?sm|submucosal?|[黏粘]膜下[层層]?": SUBMUCOSA,
    r"y?p?t1": SHALLOW | DEEP,
    r"y?p?t(?:[23]|4[ab]?)": ADVANCED,
}
_WHOLE_WORDS = {"shallow": SHALLOW, "deep": DEEP}
# Nodes and metastases go first, since M1 is also a layer.
_TNM = re.compile(r"(?<=[\dabs ,])[ ,]*[pc]?n[0-3x](?:[ ,]*[pc]?m[01x])?(?![a-z\d])")
_BESIDES = (
    r"e?scc|squamous cell carcinoma|鳞状细胞癌|鳞癌|扁平上皮癌|[pc]?m0|(?:ly|v|r|p?[hv]m)[0-3x]"
    r"|inf[abc]|invasion|or|to"
)
_DISTANCE = re.compile(
    r"(?P<sign>[<>]=?)? ?(?<![\d.,])(?<![\d] -)(?<!\d\d-)"
    r"(?P<size>[1-9]\d?,\d{3}(?= ?[uμ微])|0,\d+|\d+(?:[.,]\d{1,2}|\.\d+)?) ?"
    r"(?P<unit>[uμ]m|μ|microns?|micromet(?:re|er)s?|微米|mm)(?![a-z])"
)
_NUMBERED_LAYER = re.compile(r"(?<![a-z])(p?s?m[123]|p?t[1-4])(?= |,(?!\d{3}))")
_HYPHENATED = re.compile(r"(?<![a-z])(p?s?m)-(?=[123](?:$|[)/]| \())")  # SM-2, but not SM-2 mm
_LAYER_OR_THOUSAND = re.compile(r"sm(1,| 1 )\d{3}")  # SM1 at 150 µm, or 1,150 µm
_SIGNS = str.maketrans({"≥": ">=", "≧": ">=", "≤": "<=", "≦": "<=", "_": " "})
_DASHES = re.compile(r"[‐‑‒–—−ー~〜]")


def read_depth(text: str) -> Levels:
    """The levels that the text allows, which all lie on one side of every line that matters.

    Example:
        >>> read_depth("pT1b-SM 350um") == DEEP
        True

    Raises:
        Unclear: It is unknown, contradicts itself, or could be on either side.
    """
    return one_sided(possible_levels(text))


def one_sided(levels: Levels) -> Levels:
    """The same levels. Raises `Unclear` if there are none, or some on either side of a line."""
    if not levels:
        raise Unclear(
            f"contradicts itself (SM1 ends {CUT_UM} µm into the submucosa, and T1a above it)"
        )
    if not any(levels <= side for side in (NO_CANCER, SHALLOW, DEEP, ADVANCED)):
        if levels >= SUBMUCOSA:
            raise Unclear(f"does not say which side of {CUT_UM} µm it is on")
        raise Unclear("names more than one depth")
    return levels


def possible_levels(text: str) -> Levels:
    """Every level that the text allows; none if it contradicts itself.

    Raises:
        Unclear: Some of it is not understood, and may change the meaning of the rest.
    """
    plain = unicodedata.normalize("NFKC", text).casefold().translate(_SIGNS)
    plain = " ".join(_DASHES.sub("-", plain).split())
    plain = _HYPHENATED.sub(r"\1", plain)
    if plain in _WHOLE_WORDS:
        return _WHOLE_WORDS[plain]
    if _LAYER_OR_THOUSAND.search(plain):
        return SUBMUCOSA
    # The digit of "M3 MM" is not a distance in millimetres.
    plain = _NUMBERED_LAYER.sub(r"\1;", _TNM.sub(" ", plain))
    distances = [_reached(match) for match in _DISTANCE.finditer(plain)]
    plain = re.sub(
        r";(?= (?:or deeper|or shallower|[-/+] ?[23]?(?![a-z\d])))", "", _DISTANCE.sub(" ", plain)
    )
    layers, plain = _take(_LAYERS, plain, prefix="p?")
    stages, plain = _take(_STAGES, plain)
    plain = re.sub(_word(_BESIDES), " ", plain)
    if re.search(r"[^-/ ,;:.()\[\]、]", plain) or not (layers or stages):
        raise Unclear("is not a depth that idps knows")
    named = [_any_of(found) for found in (layers, stages) if found]
    return frozenset(Level).intersection(*named, *distances)


def _take(patterns: dict[str, Levels], text: str, prefix: str = "") -> tuple[list[Levels], str]:
    found = []
    for pattern, levels in patterns.items():
        text, count = re.subn(_word(f"{prefix}(?:{pattern})"), " ", text)
        found += [levels] * count
    return found, text


def _word(pattern: str) -> str:
    return rf"(?<![a-z])(?:{pattern})(?![a-z\d]|\.\d)"


def _any_of(found: Iterable[Levels]) -> Levels:
    return frozenset[Level]().union(*found)


def _reached(distance: re.Match[str]) -> Levels:
    """Where a distance into the submucosa ends. Exactly 200 µm is still SM1."""
    in_mm, sign = distance["unit"] == "mm", distance["sign"] or "="
    digits = re.sub(r"(?<!^0),(?=\d{3})", "", distance["size"]).replace(",", ".")
    size = round(float(digits) * (1000 if in_mm else 1), 6)
    if not in_mm and re.fullmatch(r"\d\.\d+", digits):
        return SUBMUCOSA  # "1.200 µm" is over a millimetre in much of Europe, and 0.35 is in mm
    if in_mm and size > _DEEPEST_UM:
        return frozenset(Level)  # the lesion's size, as in "T1b, 15 mm"
    if size > CUT_UM or (size == CUT_UM and sign == ">"):
        return SUBMUCOSA if "<" in sign else DEEP
    return SUBMUCOSA if ">" in sign else _span(Level.SM1)
