import pytest

from tests.tiny_resnet import tiny_weights


@pytest.fixture
def weights(monkeypatch, tmp_path):
    return tiny_weights(monkeypatch, tmp_path)
