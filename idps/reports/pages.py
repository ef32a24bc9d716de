"""Templates → pages that escape all text and can reach nothing outside themselves."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from idps.reports.numbers import percent, plural, quantity, signed
from idps.version import __version__

_TEMPLATES = Path(__file__).with_name("templates")
_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_TEMPLATES),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_ENVIRONMENT.filters.update(
    percent=percent,
    plural=plural,
    quantity=quantity,
    signed=signed,
    # HTML's escapes mean nothing inside a style sheet.
    css_text=lambda text: "".join(f"\\{ord(character):06x}" for character in text),
)


def render_page(name: str, **content: Any) -> str:
    """Fill `templates/<name>.html`. Its `.js` is the only script that the page may run."""
    script, digest = _script(name)
    page = _ENVIRONMENT.get_template(f"{name}.html").render(
        page=name, script=script, script_digest=digest, version=__version__, **content
    )
    # An id made from a file name that is not valid Unicode holds surrogates, which UTF-8 refuses.
    return page.encode(errors="replace").decode()


@cache
def _script(name: str) -> tuple[str, str]:
    script = (_TEMPLATES / f"{name}.js").read_text(encoding="utf-8")
    return script, base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
