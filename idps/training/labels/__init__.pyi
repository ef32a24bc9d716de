from .discovery import LabelledSet as LabelledSet
from .discovery import read_labels as read_labels
from .truth import Labelled as Labelled
from .truth import Mark as Mark
from .truth import Truth as Truth
