from .locator import SIZE as SIZE
from .locator import Box as Box
from .locator import balanced as balanced
from .locator import cell_weights as cell_weights
from .locator import overlap as overlap
from .locator import shrunk as shrunk
from .locator import sight as sight
from .measurement import unfit as unfit
