"""Text that metrics.json and the model card keep in English, and the report translates."""

from collections.abc import Callable
from functools import partial
from typing import Self

from idps.base import tr, tr_stored, using_language


class Translatable(str):
    """English text with values in it. `compose` makes it again in the current language."""

    compose: Callable[[], str]

    def __new__(cls, write: Callable[..., str], /, *arguments: object, **values: object) -> Self:
        compose = partial(write, *arguments, **values)
        with using_language("en"):
            text = super().__new__(cls, compose())
        text.compose = compose
        return text


def translated(text: str) -> str:
    """Translate a caution, a sentence of the Methods or a reason. Unknown text stays as it is."""
    if isinstance(text, Translatable):
        return text.compose()
    return tr_stored(text) if tr(text) == text else tr(text)
