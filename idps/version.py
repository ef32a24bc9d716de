"""The version of the software."""

__version__ = "0.3.0"
