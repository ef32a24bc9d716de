import runpy
from pathlib import Path

import numba
import pytest
from numba.misc.appdirs import AppDirs

SOURCE = "from vessel.compiling import compile_kernel as k\n@k\ndef twice(x):\n    return 2 * x\n"


@pytest.fixture
def twice(tmp_path, monkeypatch):
    """Loads a kernel from an installation of its own, for a user with this cache folder."""

    def load(cache):
        monkeypatch.setattr(numba.config, "CACHE_DIR", "")
        monkeypatch.setattr(AppDirs, "user_cache_dir", str(cache))
        (source := tmp_path / "installed/kernels.py").parent.mkdir()
        source.write_text(SOURCE)
        compiled = runpy.run_path(source)["twice"]
        assert list(source.parent.iterdir()) == [source]
        assert not numba.config.CACHE_LOCATOR_CLASSES
        return compiled

    return load


def test_kernels_are_cached_for_the_user_and_never_in_the_installation(twice, tmp_path):
    assert Path(twice(tmp_path / "cache").stats.cache_path).parent == tmp_path / "cache"


def test_a_user_without_a_cache_folder_gets_no_cache(twice, tmp_path):
    (tmp_path / "file").touch()
    assert twice(tmp_path / "file/cache").stats.cache_path is None
