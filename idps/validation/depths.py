"""Parse the invasion depth in a pathologist's wording. Nothing is guessed.

Every word must be known, because an unknown one ("not", "at least", 可疑) may change the meaning.
"""

import math
import re
import unicodedata
from collections.abc import Iterable
from enum import IntEnum

CUT_UM = 200
_DEEPEST_UM = 5000
_MICROMETRES = {"mm": 1000, "毫米": 1000, "cm": 10_000, "厘米": 10_000}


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
    """The message continues a sentence that starts with the text: "'T1b' does not say..."."""


def _span(first: Level, last: Level | None = None) -> Levels:
    return frozenset(level for level in Level if first <= level <= (last or first))


SHALLOW, DEEP = _span(Level.EP_LPM, Level.SM1), _span(Level.SM2)
NO_CANCER, ADVANCED = _span(Level.NO_CANCER), _span(Level.T2)
SUBMUCOSA, _MUCOSA = _span(Level.SM1, Level.SM2), _span(Level.EP_LPM, Level.MM)

_PLAIN = str.maketrans(
    {"≥": ">=", "≧": ">=", "≤": "<=", "≦": "<=", "_": " ", "×": "x", "*": "x", "。": ";"}
    | dict.fromkeys("‐‑‒–—−ー~〜", "-")
    # Traditional Chinese and Japanese characters, as their simplified forms.
    | dict(zip("粘筋層潤達鱗細狀級別變変內緣縁陰陽脈腫見無離約襲異徑側長癥淺",
               "黏肌层润达鳞细状级别变变内缘缘阴阳脉肿见无离约袭异径侧长症浅", strict=True))
)  # fmt: skip
_SCRIPT_CHANGE = re.compile(r"(?<=[a-z\d])(?=[぀-鿿])|(?<=[぀-鿿])(?=[a-z\d])")

_NEOPLASIA = r"grade ?(?:squamous )?(?:intra-?epithelial (?:neoplasia|lesion)|dysplasia)"
_CJK_NEOPLASIA = r"(?:级别|异型度)(?:鳞状|扁平)?上皮内(?:瘤变|病变|肿瘍|肿瘤)"
_DYSPLASIA = r"度(?:异型|不典型|非典型)增生|度异形成"
_HIGH_GRADE = (
    rf"hgin|hgd|high[- ]?{_NEOPLASIA}|severe dysplasia|高{_CJK_NEOPLASIA}|[重高](?:{_DYSPLASIA})"
)
# What may also lie beside a cancer.
_PRECURSORS = {
    rf"lgin|lgd|low[- ]?{_NEOPLASIA}|低{_CJK_NEOPLASIA}|[轻軽中](?:{_DYSPLASIA})|benign|normal"
    r"|(?:mild|moderate) dysplasia|(?:chronic )?(?:inflammation|o?esophagitis)|papilloma"
    r"|(?:basal cell )?hyperplasia"
    r"|no[nt]?[- ]?(?:cancer(?:ous)?|carcinoma|tumou?r|neoplas(?:tic|ia|m))"
    r"|(?:慢性)?(?:炎症|食[管道]炎)|良性|正常|非癌|非肿[瘤瘍]": NO_CANCER,
    _HIGH_GRADE: _span(Level.EP_LPM),
}
# Layers add up, as in "MM-SM1". Each pattern is tried before those below it.
_LAYERS = {
    r"mp|ad|muscularis propria|adventitia|固有肌层|外膜": ADVANCED,
    r"sm ?1 ?[-/] ?[23]": SUBMUCOSA,
    r"(?:>= ?)?sm ?[23](?: ?[-/] ?3)?(?: ?\+| or deeper| ?以[深上])?|> ?sm1|sm[- ]?massive": DEEP,
    r"<= ?sm ?1|sm ?1 ?(?:以浅|or shallower)": SHALLOW,
    r"sm ?1": _span(Level.SM1),
    r"m[12] ?[-/] ?3": _MUCOSA,
    r"d?mm|m3|muscularis mucosae?|黏膜肌[层板]?": _span(Level.MM),
    r"ep|lpm|m1(?: ?[-/] ?2)?|m2|cis|(?:carcinoma )?in[- ]situ|epithelium|原位癌"
    r"|smm|intra-?epithelial(?= (?:squamous cell )?(?:carcinoma|cancer))"
    r"|lamina propria(?: mucosae)?"
    r"|(?:黏膜)?(?:上皮(?:内(?![肿瘤病])癌?|层)|固有[层膜])|黏膜上皮": _span(Level.EP_LPM),
}
# Stages narrow the layers down, as in "pT1b-SM2".
_STAGES = {
    r"y?p?t0": NO_CANCER,
    r"y?p?tis": _span(Level.EP_LPM),
    r"y?p?t1a|m|(?:intra)?mucosal?|黏膜(?:内癌?|层)": _MUCOSA,
    r"y?p?t1b|p?sm|submucosal?(?: layer)?|黏膜下(?:层|組織)?": SUBMUCOSA,
    r"y?p?t1": SHALLOW | DEEP,
    r"y?p?t(?:[23]|4[ab]?)": ADVANCED,
}
_WHOLE_WORDS = {
    **dict.fromkeys(("shallow", "浅", "浅い", "浅浸润"), SHALLOW),
    **dict.fromkeys(("deep", "deep invasion", "深", "深い", "深浸润", "深部浸润"), DEEP),
}
# Nodes and metastases go first, since M1 is also a layer.
_TNM = re.compile(r"(?<=[\dabs ,)])[ ,]*[pc]?n[0-3x](?:[ ,]*[pc]?m[01x])?(?![a-z\d])")

_UNIT = r"[uμ]m|μ|microns?|micromet(?:re|er)s?|微米|mm|毫米|cm|厘米"
_LENGTH = rf"(?:约 ?|[<>]=? ?)?\d[\d.,]* ?(?:{_UNIT})(?![a-z])"
_RESULT = (
    r"(?: ?[:(]? ?(?:均|are |is )?(?:[-+±](?= ?(?:[),;/]|$)| [a-z])|[阴阳]性|なし|あり"
    r"|未见(?:癌(?:累及|残留)?)?|[无有净]"
    r"|negative|positive|absent|present|free|clear|not identified) ?\)?)"
)
_VESSEL_INVASION = (
    r"(?:(?:lymph(?:o-?vascular|atic)|vascular|venous|perineural)(?:,? (?:and |or )?|/))+invasion"
    r"|lvi|pni"
    r"|(?:(?:脉管|淋巴管|リンパ管|血管|静脉|神经)[及和或,/・]?)+内?(?:侵[犯袭]|浸润|[癌瘤]栓)?"
)
_MARGIN = (
    r"(?:(?:horizontal|vertical|lateral|deep|basal|resection|surgical|all)(?: and | |/))*margins?"
    r"|(?:(?:水平|垂直|基底|深部|侧方?|四周|口侧|肛侧)[及和与,/・]?)*(?:切缘|断端)"
)
# Other findings of a report. They go before the depth is read, since some hold a length.
_OTHER_FINDINGS = re.compile(
    r"(?<![a-z])(?:"
    rf"(?:(?:negative|clear|free) |距离?|distance (?:to|from) (?:the )?)?"
    rf"(?:{_MARGIN}|p?[hv]m[01x]?){_RESULT}?(?:[ :(]*{_LENGTH}\)?)?"
    rf"|(?:no |without |未见明?确?|[无有可]见?)?(?:{_VESSEL_INVASION}){_RESULT}?"
    rf"|(?:p?(?:ly?|v|pn|r|im|ie|ul|bd)(?: ?[0-3x][abc]?|{_RESULT})(?: ?\((?:d2-40|evg|vb)\))?)+"
    rf"|(?:d2-40|evg|ulcer(?:ation)?|[溃潰][疡瘍]|(?:tumou?r )?budding|簇出|(?:肿瘤)?出芽)"
    rf"(?:{_RESULT}|[ :]*(?:grade ?)?[1-3])"
    r"|e?cura? ?[abc](?:-?[12])?"
    r"|(?:(?:non-?)?curative|complete|en[- ]bloc|piecemeal)(?: resection)?"
    r"|(?:非?治[癒愈]性?|一括|分割|整块|完整|完全)切除"
    r"|(?:\d/\d |[半全]|亜全)周性?"
    r"|(?:type )?0 ?- ?(?:i{1,3}|ll)(?:sp|[abcps])?(?: ?\+ ?(?:0-)?i{1,3}[abcps]?)*(?: 型)?"
    r"|ii[abc](?: ?\+ ?ii[abc])*(?: 型)?|p?stage ?(?:0|i[ab]?)"
    rf"|(?:(?:size|diameter|大小|[直长]?径)[ :约]*)?(?:\d[\d.]* ?(?:[cm]m)? ?x ?)+{_LENGTH}"
    rf"|(?:size|diameter|width|大小|最大径|[直长]?径|(?:浸润)?[幅宽]度?)[ :]*{_LENGTH}"
    rf"|{_LENGTH} (?:in (?:size|diameter)|wide|大)"
    r")(?![a-z])"
)
_VERTICAL_MARGIN = (
    r"(?:p?vm|(?:vertical|deep|basal)(?:(?: and |/)\w+)?(?: resection| surgical)? margins?"
    r"|(?:垂直|基底部?|深部)(?:[及和与,/・]?(?:水平|侧方?|四周))?(?:切缘|断端)(?: ?\(p?vm\))?)"
)
_POSITIVE_VERTICAL_MARGIN = re.compile(
    rf"(?<![a-z]){_VERTICAL_MARGIN}[ :=(均]*(?:is |are )?"
    r"(?:(?:1|\+|yes|[有是])(?= ?(?:[);/(]|[,.](?!\d)|$|[a-z]+[\d(]))"
    r"|positive|involved|阳性|あり|可?见癌|有癌)"
    rf"|(?<!no )(?<![a-z])(?:positive|involved) {_VERTICAL_MARGIN}"
)
_ABOVE_SUBMUCOSA = re.compile(
    r"(?:no|without) (?:submucosal|sm) invasion"
    r"|(?:未|无|没有)(?:侵及|累及|侵犯|见)?黏膜下层?(?:浸润|侵犯)?"
    r"|(?:黏膜下层?|sm )(?:への)?(?:未见癌?(?:浸润|累及)?|浸润なし)"
)
_FROM_MM = re.compile(
    r"(?:from|below|beyond) (?:the )?muscularis mucosae?|距离?黏膜肌层?(?:下缘)?"
    r"|黏膜肌板(?:下端)?(?:から|より)"
)
_CANCER = (
    r"e?scc|(?:invasive )?(?:squamous(?: cell)? |adeno)?(?:carcinoma|cancer)"
    r"|(?:浸润性)?(?:鳞状(?:上皮)?(?:细胞)?|鳞|扁平上皮|腺)?癌变?"
)
_FILLERS = (
    r"[pc]?m0|inf ?[abc]|g[1-3]|(?:(?:well|moderately|poorly)(?: to |[- /]))+differentiated"
    r"|wel|mod|por|ce|ut|mt|lt|ae|esd|emr|specimen|o?esophag(?:us|eal)"
    r"|(?:upper|middle|lower) thoracic"
    r"|inva(?:sion|sive|des?|ding)|infiltrat(?:es|ing|ion)|involving|extending|confined|limited"
    r"|depth|distance|tumou?r|squamous(?: cell)?|focal(?:ly)?|about|with|into|the|and|of|or|to"
)
_CJK_FILLERS = re.compile(
    r"[高中低][-至~]?[高中低]?分化型?|胸?部?[上中下][段部]|食[管道]|早期|表在型?|浅表"
    r"|[标標]本|肿[瘤瘍]|病[变灶]|組織|组织|鳞状(?:上皮|细胞)?|扁平"
    r"|局[灶部]|[位限]于|局?限[于局]|壁?深达度|浸润|侵[及犯至入]|累及|深[度达约]|距离|[约至达伴及和]"
    r"|(?:とどま|留ま)る|まで|する|[にのぶ]"
)
_DISTANCE = re.compile(
    r"(?P<sign>[<>]=?)? ?(?<![\d.,])(?<![\d] -)(?<!\d\d-)"
    r"(?P<size>[1-9]\d?,\d{3}(?= ?[uμ微])|0,\d+|\d+(?:[.,]\d{1,2}|\.\d+)?) ?"
    rf"(?P<unit>{_UNIT})(?![a-z])"
)
_AFTER_DEPTH_WORD = re.compile(r"(?:depth(?: of invasion)?|distance|深达?度?|距离)[ :=(约为]*$")
_AFTER_SUBMUCOSA = re.compile(r"(?:sm|submucosal?|黏膜下层?|invasion|浸润)[- :(约]*$")
_NUMBERED_LAYER = re.compile(r"(?<![a-z])(p?s?m[123]|p?t[1-4])(?= |,(?!\d{3}))")
_HYPHENATED = re.compile(r"(?<![a-z])(p?s?m)-(?=[123](?:$|[)/]| \())")  # SM-2, but not SM-2 mm
_LAYER_OR_THOUSAND = re.compile(r"sm(1,| 1,? )\d{3}")  # SM1 at 150 µm, or 1,150 µm
_NEGATED = re.compile(r"[未无非]|なし|ない|せず|阴性|\(-\)|\b(?:no|not|without|free|negative)\b")


def read_depth(text: str) -> Levels:
    """Return the levels that the text allows. They all give the same outcome.

    Example:
        >>> read_depth("pT1b-SM 350um") == DEEP
        True

    Raises:
        Unclear: It is unknown, contradicts itself, or allows more than one outcome.
    """
    return check_one_outcome(possible_levels(text))


def check_one_outcome(levels: Levels) -> Levels:
    """Return the same levels. Raises `Unclear` unless they give exactly one outcome."""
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
    """Return every level that the text allows; none if it contradicts itself.

    Raises:
        Unclear: Some of it is not understood, or a length in it may be the lesion's size.
    """
    plain = _normalized(text)
    if plain in _WHOLE_WORDS:
        return _WHOLE_WORDS[plain]
    if _LAYER_OR_THOUSAND.search(plain):
        return SUBMUCOSA
    lengths = list(_DISTANCE.finditer(plain))
    distances = [_reached(length) for length in lengths if _is_depth(length)]
    plain = _DISTANCE.sub(" ", plain)
    plain = re.sub(r";(?= (?:or deeper|or shallower|以|[-/+] ?[23]?(?![a-z\d])))", "", plain)
    precursors, plain = _take(_PRECURSORS, plain, prefix="p?")
    layers, plain = _take(_LAYERS, plain, prefix="p?")
    stages, plain = _take(_STAGES, plain)
    plain, cancers = re.subn(_word(_CANCER), " ", plain)
    if not cancers:
        layers += precursors
    rest = _CJK_FILLERS.sub(" ", re.sub(_word(_FILLERS), " ", plain))
    if re.search(r"[^-/ ,;:.()\[\]【】]|\( ?- ?\)", rest) or not (layers or stages):
        raise Unclear("is not a depth that idps knows")
    named = [_any_of(found) for found in (layers, stages) if found]
    levels = frozenset(Level).intersection(*named, *distances)
    sizes = [_micrometres(length) for length in lengths if not _is_depth(length)]
    if Level.SM1 in levels and not distances and min(sizes, default=math.inf) <= _DEEPEST_UM:
        raise Unclear(
            f"has a length that may be the lesion's size or its depth, so it does not say which "
            f"side of {CUT_UM} µm it is on"
        )
    return levels


def distance_levels(text: str) -> Levels:
    """Return the levels that a distance into the submucosa allows, such as "0.45 mm"."""
    if not (length := _DISTANCE.fullmatch(_normalized(text).lstrip("约ca.-≈ "))):
        raise Unclear("is not a distance that idps knows")
    return _reached(length)


def mentioned_levels(text: str) -> Levels:
    """Return the levels of the deepest cancer that free text names; none if it names no depth.

    Unknown words are passed over. So this may cast doubt on a depth, but must not decide one.
    """
    found = []
    for clause in re.split(r",(?!\d{3})|;|\.(?!\d)", _normalized(text)):
        if not _NEGATED.search(clause):
            lengths = _DISTANCE.finditer(clause)
            found += [_reached(each) for each in lengths if _is_depth(each)]
            words = re.sub(_word(r"mucosal?|epithelium|m|ad"), " ", _DISTANCE.sub(" ", clause))
            layers, words = _take(_LAYERS, _take(_PRECURSORS, words)[1], prefix="p?")
            found += layers + _take(_STAGES, words)[0]
    found = [levels for levels in found if levels and levels != NO_CANCER]
    return max(found, key=lambda levels: (min(levels), -len(levels)), default=frozenset())


def has_positive_vertical_margin(text: str) -> bool:
    """Whether the text says that the cancer reaches the deep cut surface of the specimen."""
    return bool(_POSITIVE_VERTICAL_MARGIN.search(_one_spelling(text)))


def _one_spelling(text: str) -> str:
    plain = re.sub("[，、]", ", ", text.replace("\n", " ; "))
    plain = unicodedata.normalize("NFKC", plain).casefold().translate(_PLAIN)
    return _HYPHENATED.sub(r"\1", _SCRIPT_CHANGE.sub(" ", " ".join(plain.split())))


def _normalized(text: str) -> str:
    """Return the text in one spelling, without the findings that are not the depth."""
    plain = _OTHER_FINDINGS.sub(" ; ", _TNM.sub(" ", _one_spelling(text)))
    plain = _FROM_MM.sub(" sm depth ", _ABOVE_SUBMUCOSA.sub(" t1a ", plain))
    # The digit of "M3 MM" is not a distance in millimetres.
    return plain if _LAYER_OR_THOUSAND.search(plain) else _NUMBERED_LAYER.sub(r"\1;", plain)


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


def _micrometres(length: re.Match[str]) -> float:
    digits = re.sub(r"(?<!^0),(?=\d{3})", "", length["size"]).replace(",", ".")
    return round(float(digits) * _MICROMETRES.get(length["unit"], 1), 6)


def _is_depth(length: re.Match[str]) -> bool:
    """A length of 1 mm or more may be the lesion's size, unless the words before it say not."""
    size, before = _micrometres(length), length.string[: length.start()]
    if length["unit"] not in _MICROMETRES or size < 1000:
        return length["unit"] not in ("cm", "厘米") or bool(_AFTER_DEPTH_WORD.search(before))
    if _AFTER_DEPTH_WORD.search(before):
        return size <= _DEEPEST_UM
    return size < 3000 and bool(_AFTER_SUBMUCOSA.search(before))


def _reached(distance: re.Match[str]) -> Levels:
    """Return where a distance into the submucosa ends. Exactly 200 µm is still SM1."""
    size, sign = _micrometres(distance), distance["sign"] or "="
    if distance["unit"] not in _MICROMETRES and re.fullmatch(
        r"\d[.,]\d{1,2}|\d\.\d+|0,\d+", distance["size"]
    ):
        return SUBMUCOSA  # "1.200 µm" is over a millimetre in much of Europe, and 0.35 is in mm
    if size > CUT_UM or (size == CUT_UM and sign == ">"):
        return SUBMUCOSA if "<" in sign else DEEP
    return SUBMUCOSA if ">" in sign else _span(Level.SM1)
