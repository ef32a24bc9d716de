"""Text in the reader's language, from the gettext catalogues in `idps/locales`.

Placeholders are those of `str.format`. The language is local to a thread, and a new thread starts
in English. Stored text is always English, and `tr_stored` translates it where it is shown.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path

from idps.errors import UsageError

LANGUAGES = {"en": "en-GB", "zh": "zh-Hans", "ja": "ja"}
"""Each language's code, and its tag in HTML and PDF."""

LOCALES = Path(__file__).parents[1] / "locales"

_language = ContextVar("language", default="en")


def language_code(name: str) -> str:
    """Return the code for a name such as "zh", "zh_CN" or "ja-JP", or raise `UsageError`."""
    code = re.split("[-_]", name.strip().lower())[0]
    if code not in LANGUAGES:
        raise UsageError(
            f"The language must be en (English), zh (Simplified Chinese) or ja (Japanese), "
            f"not {name!r}."
        )
    return code


def current_language() -> str:
    return _language.get()


@contextmanager
def using_language(name: str) -> Iterator[None]:
    """Translate into this language inside the block."""
    token = _language.set(language_code(name))
    try:
        yield
    finally:
        _language.reset(token)


def N_(message: str) -> str:
    """Mark a constant or a stored text for the catalogues, and leave it in English."""
    return message


def tr(message: str, /, **values: object) -> str:
    """Translate a message, and fill in `values` if there are any."""
    text = catalogue(_language.get()).get(message, message)
    return text.format(**values) if values else text


def pluralize(one: str, many: str, count: int, **values: object) -> str:
    """Translate the message that suits `count`. Chinese and Japanese have one form for both."""
    text = catalogue(_language.get()).get(one, one if count == 1 else many)
    return text.format(count=f"{count:,}", **values)


def plural(count: int, noun: str) -> str:
    """Count a regular English noun, in text that is never translated."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def sentences(*parts: str | None) -> str:
    """Join the sentences that are not empty. No space follows an ideographic full stop."""
    return " ".join(filter(None, parts)).replace("。 ", "。")


def tr_stored(text: str) -> str:
    """Translate stored text, such as a reason, or a list of such. Unknown text stays as it is."""
    language = _language.get()
    return text if language == "en" else _tr_stored(text, language)


@lru_cache(maxsize=1024)
def _tr_stored(text: str, language: str) -> str:
    if translation := catalogue(language, "stored").get(text):
        return translation
    for pattern, translation in _stored_patterns(language):
        if match := pattern.fullmatch(text):
            return translation.format_map({k: tr_stored(v) for k, v in match.groupdict().items()})
    # A known sentence may hold a semicolon.
    first = text.partition(". ")[0] + "."
    is_known = any(pattern.fullmatch(first) for pattern, _ in _stored_patterns(language))
    between = r"(?<=\.) " if is_known else r"; |(?<=\.) "
    if match := re.fullmatch(f"(.+?)({between})(.+)", text):
        first, rest = tr_stored(match[1]), tr_stored(match[3])
        return sentences(first, rest) if match[2] == " " else tr("; ").join([first, rest])
    return text


@cache
def _stored_patterns(language: str) -> list[tuple[re.Pattern[str], str]]:
    """Return the messages with placeholders, the longest first. A value stays in one sentence."""
    stored, value = catalogue(language, "stored"), r"(?P<\1>(?:(?!\\. ).)+?)"
    return [
        (re.compile(re.sub(r"\\{(\w+)\\}", value, re.escape(message))), stored[message])
        for message in sorted(stored, key=len, reverse=True)
        if "{" in message
    ]


@cache
def catalogue(language: str, area: str = "*") -> dict[str, str]:
    """Return the translations of one area, or of all, by their English text."""
    if language == "en":
        return {}
    from babel.messages.pofile import read_po

    found = {}
    for path in sorted((LOCALES / language).glob(f"{area}.po")):
        with path.open("rb") as file:
            for message in read_po(file):
                pair = message.id, message.string
                english, text = (
                    each[0] if isinstance(each, tuple | list) else each for each in pair
                )
                if english and text and not message.fuzzy:
                    found[english] = text
    return found
