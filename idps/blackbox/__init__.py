"""The end-to-end ResNet-50 that the papers set beside their explainable models.

Importing this package loads no torch.
"""

from idps.blackbox.saved import FOLDER
from idps.blackbox.study import METHOD, out_of_fold
from idps.blackbox.weights import find_weights

__all__ = ["FOLDER", "METHOD", "find_weights", "out_of_fold"]
