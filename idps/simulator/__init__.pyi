from .canvas import smoothstep as smoothstep
from .frames import simulate as simulate
from .out_of_distribution import IMPOSTORS as IMPOSTORS
from .out_of_distribution import simulate_impostor as simulate_impostor
from .scene import FIELD_WIDTH_MM as FIELD_WIDTH_MM
from .scene import Scene as Scene
from .scene import SimulatedFrame as SimulatedFrame
