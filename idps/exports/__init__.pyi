from .exporting import Exported as Exported
from .exporting import Refusal as Refusal
from .exporting import export as export
from .fonts import breakable as breakable
from .fonts import drawable_language as drawable_language
from .fonts import for_picture as for_picture
