from pathlib import PureWindowsPath

from hypothesis import example, given
from hypothesis import strategies as st

from idps.base.file_names import safe_stem


@given(st.text(max_size=300))
@example("NUL")
@example("com¹")
@example("../..")
@example("病" * 200)
@example("bad\udcff")
def test_any_text_gives_a_name_that_windows_takes(text):
    stem = safe_stem(text)
    assert 0 < len(stem.encode()) <= 60
    assert not set(stem) & set('<>:"/\\|?*. ') and stem.isprintable()
    assert PureWindowsPath(stem).stem.upper() not in {"CON", "PRN", "AUX", "NUL", "COM1", "COM¹"}


def test_plain_ids_are_kept():
    assert [safe_stem(text) for text in ("case-017", "病例1", "a/b")] == [
        "case-017",
        "病例1",
        "a_b",
    ]
