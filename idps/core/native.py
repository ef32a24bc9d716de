"""Moved to `idps.base`."""

from idps.base import cannot_load as cannot_load
from idps.base import native_libraries as native_libraries
