"""A local page on which to check a run, and correct it."""

from idps.review.serving import Review, serve

__all__ = ["Review", "serve"]
