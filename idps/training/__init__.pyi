from .job import train as train
from .summary import Measure as Measure
from .summary import Summary as Summary
from .summary import Trained as Trained
