import logging
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor

import pydicom
import pytest

from idps.errors import InputError
from idps.inputs import probe, read_image
from idps.inputs.dicom.silencing import without_pydicom_warnings
from tests.clips import write_dicom


def test_no_value_reaches_a_warning_log_or_error(tmp_path, mucosa, caplog, recwarn):
    caplog.set_level(logging.DEBUG)
    path = write_dicom(tmp_path / "a", [mucosa], StudyInstanceUID="1.2.3456", NumberOfFrames=1)
    content = path.read_bytes().replace(b"1.2.3456", b"Doe^Jane")
    path.write_bytes(content.replace(b"IS\x02\x001 ", b"IS\x04\x00Jane").replace(b"RGB ", b"Jane"))
    assert probe(path).patient == "0074711"
    with pytest.raises(InputError) as caught:
        read_image(path)
    assert "Jane" not in "".join(traceback.format_exception(caught.value))
    assert not caplog.records
    assert not recwarn.list

    assert pydicom.dcmread(path).StudyInstanceUID  # the host's own use is not silenced
    assert "Jane" in caplog.text
    assert "Jane" in str(recwarn.pop().message)


def test_other_threads_still_warn(recwarn):
    with without_pydicom_warnings(), ThreadPoolExecutor(1) as pool:
        warnings.warn("ours", stacklevel=1)
        pool.submit(warnings.warn, "theirs").result()
    assert [str(warning.message) for warning in recwarn] == ["theirs"]
