from .exporting import Exported as Exported
from .exporting import Refusal as Refusal
from .exporting import export as export
from .fonts import for_picture as for_picture
