"""Users' labels, in whatever form they have them, as one kind of labelled frame."""

from idps.training.labels.finding import LabelledSet, read_labels
from idps.training.labels.truth import Labelled, Mark, Truth

__all__ = ["Labelled", "LabelledSet", "Mark", "Truth", "read_labels"]
