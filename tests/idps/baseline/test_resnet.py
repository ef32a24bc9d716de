import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from idps import ModelError
from idps.baseline.resnet import from_imagenet, prepare
from idps.inputs import find_field, take_view
from idps.simulator import Scene, simulate
from tests.tiny_resnet import tiny_original


def test_it_computes_what_timms_network_does(weights):
    network, images = from_imagenet(weights), torch.randn(2, 3, 64, 64)
    ours, theirs = (
        network.top.block(network.trunk(images)),
        tiny_original().forward_features(images),
    )
    assert theirs.std() > 0.01
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("blocks", [(1, 1, 2, 2), (1, 1, 1, 1)])
def test_a_resnet_of_another_depth_is_refused(weights, blocks):
    save_file(tiny_original(blocks).state_dict(), weights)
    with pytest.raises(ModelError, match="does not hold a ResNet-50"):
        from_imagenet(weights)


def test_a_pickle_is_not_loaded(weights):
    torch.save(tiny_original().state_dict(), weights)
    with pytest.raises(ModelError, match="pickle"):
        from_imagenet(weights)


def test_the_size_of_the_frame_and_its_margins_do_not_reach_the_network():
    def seen(rgb):
        return prepare(take_view(rgb, find_field(rgb))).flatten()

    rgb = simulate(1, Scene(worst="B2", artefacts=0), size=(640, 560)).picture
    larger = np.pad(rgb.repeat(2, 0).repeat(2, 1), ((20, 90), (400, 30), (0, 0)))
    assert np.corrcoef(seen(rgb), seen(larger))[0, 1] > 0.97
