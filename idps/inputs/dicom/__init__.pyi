from .dataset import open_dicom as open_dicom
from .dataset import reading_dicom as reading_dicom
from .silencing import without_pydicom_warnings as without_pydicom_warnings
