"""Maps of what drove a network's output, and checks of whether to believe them.

Importing this package loads no torch.
"""

from idps.explanations.catalogue import METHODS, TARGETS, UnsuitableMethodError
from idps.explanations.explaining import explain
from idps.explanations.results import Attribution, Checks, Explanation

__all__ = [
    "METHODS",
    "TARGETS",
    "Attribution",
    "Checks",
    "Explanation",
    "UnsuitableMethodError",
    "explain",
]
