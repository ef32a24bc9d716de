"""Binary mask → centreline graph → length, diameter, tortuosity and loops.

>>> import numpy as np
>>> mask = np.zeros((9, 60), bool)
>>> mask[4, 5:55] = True
>>> trace(mask).vessels.length.round().tolist()
[49.0]
"""

from vessel.measures import Branches, Tracing, Vessels
from vessel.stretches import cut_by_label
from vessel.tracing import trace

__all__ = ["Branches", "Tracing", "Vessels", "cut_by_label", "trace"]
