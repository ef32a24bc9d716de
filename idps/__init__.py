"""Invasion depth of oesophageal squamous cancer from ME-NBI, with its evidence.

Start with `Analyzer` for one lesion, or `score` for a cohort. The public names are listed in
`__init__.pyi` and load on first use, so that importing idps is instant.
"""

from lazy_loader import attach_stub

from idps.base import avoid_openmp_conflict, native_libraries

avoid_openmp_conflict()

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
__getattr__ = native_libraries()(__getattr__)
