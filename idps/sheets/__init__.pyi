from .column_names import CENTRE as CENTRE
from .column_names import FILE as FILE
from .column_names import LESION as LESION
from .column_names import PATIENT as PATIENT
from .column_names import simplified as simplified
from .loader import read_sheet as read_sheet
from .rows import Row as Row
from .rows import Sheet as Sheet
