"""MkDocs hooks: give the site the repository's layout, and generate the references' tables."""

from html import escape
from inspect import cleandoc
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from typer.main import get_command

from idps.cli.app import app
from idps.core.gastric_findings import FEATURES as GASTRIC_FEATURES

ROOT = Path(__file__).parents[1]
SITE_FILES = (
    "*.md",
    "benchmarks/README.md",
    "data_cards/*",
    "docs/*.md",
    "docs/*.css",
    "docs/pictures/*",
    "idps/model/card.md",
)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Keep each page's path in the repository, so that the same links work in both."""
    theme = [file for file in files if file.src_dir != config.docs_dir]
    pages = [
        File(path.relative_to(ROOT).as_posix(), str(ROOT), config.site_dir, False)
        for pattern in SITE_FILES
        for path in sorted(ROOT.glob(pattern))
    ]
    return Files(theme + pages)


def on_page_markdown(markdown: str, **_: object) -> str:
    for marker, generate in (("commands", commands), ("gastric features", gastric_features)):
        if f"<!-- {marker} -->" in markdown:
            markdown = markdown.replace(f"<!-- {marker} -->", generate())
    return markdown


def commands() -> str:
    lines = []
    for name, command in get_command(app).commands.items():
        context = command.context_class(command, info_name=f"idps {name}")
        usage = command.get_usage(context).removeprefix("Usage: ")
        lines += [f"## {name}", "", f"    {usage}", "", escape(cleandoc(command.help)), ""]
        lines += ["| Option | Meaning |", "|---|---|"]
        for option, meaning in filter(None, (p.get_help_record(context) for p in command.params)):
            lines.append(f"| `{option}` | {escape(meaning).replace('|', '&#124;')} |")
        lines.append("")
    return "\n".join(lines)


def gastric_features() -> str:
    rows = (f"| `{feature.name}` | {feature.meaning} |" for feature in GASTRIC_FEATURES)
    return "\n".join(("| Column | Meaning |", "|---|---|", *rows))
