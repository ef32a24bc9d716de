from .dicom import DICOM_CLASSES as DICOM_CLASSES
from .exporting import Exported as Exported
from .exporting import SkippedExport as SkippedExport
from .exporting import export as export
from .exporting import render_lesion as render_lesion
from .fonts import breakable as breakable
from .fonts import drawable_language as drawable_language
from .fonts import for_image as for_image
