"""The command line: a thin shell over the library, which loads only when a command runs."""

from idps.cli.app import app, main

__all__ = ["app", "main"]
