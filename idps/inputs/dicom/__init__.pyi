from .dataset import open_dicom as open_dicom
from .dataset import reading_dicom as reading_dicom
from .silencing import quietly as quietly
