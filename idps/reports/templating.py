"""Render templates to pages that escape all text and load nothing from outside."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from idps.base import LANGUAGES, current_language, pluralize, tr, tr_stored
from idps.core import OutcomeWording
from idps.reports.numbers import full_stop, percent, sentence
from idps.reports.prediction_text import RESEARCH_ONLY, assumption, glossary
from idps.version import __version__

_TEMPLATES = Path(__file__).with_name("templates")


def render_page(name: str, *, templates: Path | None = None, **content: Any) -> str:
    """Fill `<name>.html`, with `<name>.css` and `<name>.js` if there are any.

    That script and `page.js` are the only ones that the page may run.

    Args:
        name: The page.
        templates: A folder to look in first. Its pages can extend `page.html`.
        content: What the page shows. It must have `model`, whose wording becomes `words`.
    """
    script, digest = _script(name, templates)
    template = _environment(templates).get_template(f"{name}.html")
    content = {
        "words": OutcomeWording.of(content["model"]),
        "research_only": tr(RESEARCH_ONLY),
        "language": LANGUAGES[current_language()],
        **content,
    }
    page = template.render(
        page=name, script=script, script_digest=digest, version=__version__, **content
    )
    # An id made from a file name that is not valid Unicode holds surrogates, which UTF-8 refuses.
    return page.encode(errors="replace").decode()


@cache
def _environment(templates: Path | None) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([templates or _TEMPLATES, _TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        extensions=["jinja2.ext.i18n"],
    )
    environment.filters.update(
        bdi=Markup("<bdi>{}</bdi>").format,
        full_stop=full_stop,
        tr_stored=tr_stored,
        percent=percent,
        sentence=sentence,
        # HTML's escapes mean nothing inside a style sheet.
        css_text=lambda text: "".join(f"\\{ord(character):06x}" for character in text),
    )
    environment.globals.update(
        gettext=tr,  # `_` in a template. Its result is escaped like any other text.
        assumption_of=assumption,
        glossary_of=glossary,
        pluralize=pluralize,
    )
    return environment


@cache
def _script(name: str, templates: Path | None) -> tuple[str, str]:
    paths = (templates or _TEMPLATES) / f"{name}.js", _TEMPLATES / "page.js"
    script = "".join(path.read_text(encoding="utf-8") for path in paths if path.exists())
    return script, base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
