import huggingface_hub
import pytest

from idps import ModelError
from idps.baseline import find_weights


@pytest.fixture
def downloads(monkeypatch, weights):
    """Stands in for the hub, with nothing cached, and lists what was asked of it."""
    asked = []
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda *name, **_: asked.append(name) or str(weights)
    )
    return asked


def test_nothing_is_downloaded_unasked(downloads):
    with pytest.raises(ModelError, match=r"--download-weights.*--network-weights"):
        find_weights()
    assert not downloads


def test_it_downloads_when_asked(downloads, weights):
    assert find_weights(download=True) == weights
    assert downloads == [("timm/resnet50.a1_in1k", "model.safetensors")]


def test_a_named_file_or_the_cache_spares_the_download(downloads, weights, monkeypatch):
    assert find_weights(str(weights), download=True) == weights
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: str(weights))
    assert find_weights(download=True) == weights
    assert not downloads


@pytest.mark.parametrize("name", ["absent.safetensors", "."])
def test_a_wrong_path_is_no_reason_to_download(downloads, tmp_path, name):
    with pytest.raises(ModelError, match="not a readable file"):
        find_weights(tmp_path / name, download=True)
    assert not downloads


def test_a_failed_download_says_what_else_to_do(downloads, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(ModelError, match="--network-weights"):
        find_weights(download=True)
