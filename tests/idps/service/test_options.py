import pytest

from idps import UsageError
from idps.service import ServiceOptions
from idps.service.options import Peer


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "Give a folder"),
        ({"dicom_port": 0}, "needs a --caller"),
        ({"port": 0, "host": "0.0.0.0"}, "unencrypted"),
        ({"port": 0, "send_to": "PACS@localhost"}, "AET@HOST:PORT"),
        ({"dicom_port": 0, "caller": ["内視鏡"]}, "ASCII"),
        ({"dicom_port": 0, "caller": ["SCOPE@room-3"]}, "IP address"),
    ],
)
def test_unsafe_or_unclear_options_are_refused(out, options, cause):
    with pytest.raises(UsageError, match=cause):
        ServiceOptions(out=out, **options)


def test_the_service_never_watches_its_own_output(out):
    with pytest.raises(UsageError, match="inside each other"):
        ServiceOptions(out=out, inbox=out.parent)


def test_an_archive_may_have_an_ipv6_address():
    assert Peer.archive("MY PACS@[::1]:104") == ("MY PACS", "::1", 104)
