from .demo import FRAME_SIZE as FRAME_SIZE
from .demo import run_demo as run_demo
from .morphometry import Measured as Measured
from .morphometry import measure as measure
from .scoring import score as score
from .timing import time_scoring as time_scoring
from .updating import add_lesion as add_lesion
from .updating import refresh as refresh
