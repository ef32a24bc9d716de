from .locator import SIZE as SIZE
from .locator import Box as Box
from .locator import cell_weights as cell_weights
from .locator import detect as detect
from .locator import iou as iou
from .locator import resize_view as resize_view
from .locator import white_balance as white_balance
from .measurement import image_fault as image_fault
