import numpy as np
import pytest
import torch
from scipy.ndimage import center_of_mass
from torch import nn

from idps.baseline.resnet import from_imagenet
from idps.core.bundle import WEIGHTS, Bundle
from idps.explanations import METHODS
from idps.explanations.methods import attribute
from idps.explanations.network_outputs import NetworkOutput, call_subject, region_subject
from idps.explanations.sanity_checks import Checker
from idps.inputs import find_field, take_view
from idps.network import predict_maps
from idps.network.torch_runtime import TorchRuntime, load_network
from idps.simulator import Scene, simulate
from tests.tiny_resnet import tiny_weights


@pytest.fixture(scope="module")
def view():
    rgb = simulate(1, Scene(worst="B2", artefacts=0), size=(640, 560)).picture
    return take_view(rgb[::-1].copy(), find_field(rgb[::-1].copy()), size=300)


@pytest.fixture
def network(monkeypatch, tmp_path):
    return from_imagenet(tiny_weights(monkeypatch, tmp_path))


@pytest.fixture
def call(network, view):
    return call_subject(network, view, positive=True)


@pytest.fixture(scope="module")
def vessels(view):
    return region_subject(load_network(Bundle.load().files[WEIGHTS]), view, "B2")


@pytest.fixture
def corner():
    """A network that responds to contrast in the top right corner, and to nothing else."""

    class Corner(nn.Module):
        def forward(self, pictures):
            return pictures[:, :, :16, 40:].square().mean((1, 2, 3))[:, None] / 50

    image = torch.randn(1, 3, 56, 56, generator=torch.Generator().manual_seed(0))
    inside = np.ones((56, 56), bool)
    return NetworkOutput(
        model=Corner(), log_odds=False, image=image, inside=inside, layer="", origin=0, top=()
    )


def evidence(subject):
    return (subject.model(subject.image) - subject.model.top.head.bias).item()


@pytest.mark.parametrize("method", METHODS)
def test_each_maps_the_comparison_network_and_leaves_no_trace(call, method):
    call.model.top.head.weight.abs_()  # so that something speaks for the call
    before, state = call.model(call.image), torch.get_rng_state()
    plane = attribute(call, method)
    assert plane.shape == call.inside.shape
    assert np.ptp(plane) > 0
    assert torch.equal(call.model(call.image), before)
    assert torch.equal(torch.get_rng_state(), state)


def test_cam_is_grad_cam_and_adds_up_to_the_output(call):
    cam = attribute(call, "cam")
    np.testing.assert_allclose(cam, attribute(call, "grad-cam"), atol=1e-4 * abs(cam).max())
    assert cam[::32, ::32].sum() == pytest.approx(evidence(call), rel=1e-3)


def test_a_cell_of_cam_is_drawn_over_the_pixels_that_it_sees(call):
    for layer in call.model.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.fill_(1 / layer.weight[0].numel())
            layer.bias.zero_()
    call.model.trunk[2] = nn.AvgPool2d(3, 2, padding=1)  # A maximum would break ties to one side.
    image, cells = torch.ones_like(call.image, requires_grad=True), torch.zeros(1, 1, 7, 7)
    cells[..., 3, 4] = 1
    (call.model.top.block(call.model.trunk(image)) * cells).sum().backward()
    seen = center_of_mass(image.grad[0, 0].numpy())
    assert center_of_mass(call.enlarge(cells).numpy()) == pytest.approx(seen, abs=1)


def test_lrp_conserves_relevance_across_the_shortcuts(call):
    plane = attribute(call, "lrp")
    assert plane.sum() == pytest.approx(evidence(call), rel=0.01)


def test_lrp_of_positive_evidence_is_positive_everywhere(call):
    call.model.top.head.weight.abs_()
    assert attribute(call, "lrp").min() >= 0


def test_the_negative_call_has_the_opposite_evidence(network, view, call):
    other = call_subject(network, view, positive=False)
    assert other.output == pytest.approx(1 - call.output, abs=1e-6)
    np.testing.assert_allclose(attribute(other, "grad-cam"), -attribute(call, "grad-cam"))


@pytest.mark.parametrize("which", ["call", "vessels"])
@pytest.mark.parametrize("method", ["deconvolution", "guided-backprop"])
def test_every_relu_follows_the_published_rule(request, monkeypatch, which, method):
    class ByDefinition(torch.autograd.Function):
        @staticmethod
        def forward(context, values):
            context.open = (values > 0) | (method == "deconvolution")
            return values.clamp(min=0)

        @staticmethod
        def backward(context, gradient):
            return gradient.clamp(min=0) * context.open

    subject = request.getfixturevalue(which)
    plane, image = attribute(subject, method), subject.image.clone().requires_grad_()
    monkeypatch.setattr(nn.functional, "relu", lambda values, inplace: ByDefinition.apply(values))
    subject.model(image).backward()
    np.testing.assert_allclose(plane, image.grad.abs().amax(1)[0], atol=1e-4 * plane.max())


def test_the_type_explained_is_the_one_that_scoring_sees_and_lies_where_it_does(view, vessels):
    runtime = TorchRuntime(Bundle.load().files[WEIGHTS], "cpu")
    maps = predict_maps(runtime, view.image, view.inside)
    b2 = maps.vessel / 255 * maps.fine("B2")
    assert vessels.output == pytest.approx(b2[view.inside].mean(), rel=0.25)
    plane = vessels.to_view(attribute(vessels, "guided-grad-cam"), view.inside.shape)
    assert np.average(b2, weights=plane) > 3 * b2.mean()


@pytest.mark.parametrize("method", ["saliency", "occlusion", "lime", "shap"])
def test_it_finds_the_only_part_that_matters_and_does_so_again(corner, method):
    plane = attribute(corner, method)
    assert plane[:16, 40:].mean() > 5 * abs(plane[24:]).mean()
    assert np.array_equal(plane, attribute(corner, method))


def test_the_curves_tell_a_true_map_from_a_random_and_a_false_one(corner):
    checker, true = Checker(corner), attribute(corner, "saliency")
    good, chance, bad = map(checker.check, (true, checker.random_map(), -true))
    assert good.faithfulness > 0.7 > 0.3 > abs(chance.faithfulness)
    assert bad.faithfulness < -0.4
    assert (good.deletion[0], good.deletion[-1]) == (good.insertion[-1], good.insertion[0])


def test_shuffling_exposes_a_map_that_ignores_the_weights(corner, vessels):
    blind = Checker(corner).check(attribute(corner, "saliency"), "saliency")
    assert (blind.randomised > 0.99, blind.fails_randomisation) == (True, True)
    before = vessels.model(vessels.image)
    assert Checker(vessels).check(attribute(vessels, "grad-cam"), "grad-cam").randomised < 0.8
    assert torch.equal(vessels.model(vessels.image), before)


def test_a_shuffle_that_blanks_the_map_does_not_pass_it(corner, monkeypatch):
    plane = attribute(corner, "saliency")
    shuffled = iter([0 * plane, -plane])
    monkeypatch.setattr("idps.explanations.sanity_checks.attribute", lambda *_: next(shuffled))
    assert Checker(corner).check(plane, "saliency").randomised == pytest.approx(1)
    assert Checker(corner).check(0 * plane, "saliency").randomised is None


def test_the_curves_of_a_call_are_its_probability(call):
    checker = Checker(call)
    checks = checker.check(checker.random_map())
    assert checks.deletion[0] == pytest.approx(call.output, abs=0.01)


def test_the_score_does_not_plunge_as_the_last_vessel_goes(vessels):
    """Or else SHAP's estimate is noise."""
    whole, none = (vessels.forward(x).item() for x in (vessels.image, vessels.blurred))
    assert 0 <= none < whole / 10
