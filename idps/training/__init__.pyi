from .held_out_summary import Measure as Measure
from .held_out_summary import Summary as Summary
from .held_out_summary import Trained as Trained
from .job import train as train
