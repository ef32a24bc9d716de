import numpy as np
import pytest
import torch

from idps import Analyzer
from idps.core.bundle import WEIGHTS
from idps.inputs import Field, View
from idps.network.torch_runtime import load_network
from idps.simulator import Scene, simulate
from idps.training.example_pools import LabelledSupply
from idps.training.examples import crop
from idps.training.fine_tuning.targets import labelled_example
from idps.training.labels import Mark, Truth
from idps.training.loss import loss_with_distillation

FRAME = simulate(1, Scene(worst="B1", artefacts=0), size=(576, 512))
VIEW = View(FRAME.picture, FRAME.inside, 1.0, Field((0, 0, 576, 512), (), (576, 512)))


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer()


def test_vessels_that_nobody_drew_are_not_taught_as_background(analyzer):
    truth, vessel = Truth.blank((512, 576)), FRAME.vessel > 0.8
    truth.marks[:, :200][vessel[:, :200]] = Mark.VESSEL
    example = labelled_example(VIEW, truth, analyzer.runtime)
    loss_weight, drawn = example.loss_weight["vessel"], truth.marks == Mark.VESSEL
    assert (loss_weight[drawn] == 255).all() and (example.targets["vessel"][drawn] == 255).all()
    assert (loss_weight[~drawn] > 0).sum() > drawn.sum()
    assert not loss_weight[:, 210:].any()
    assert np.mean(loss_weight[:, 200:206][vessel[:, 200:206]] > 0) < 0.1
    assert not example.label_weight.any()
    assert not any(example.loss_weight[name].any() for name in ("ava", "relief", "squamous"))
    assert example.highlights[:, 0].max() < 200


def test_a_box_teaches_its_type_inside_it_and_nothing_outside(analyzer):
    boxes = np.array([(Mark.B2, 200, 200, 260, 260), (Mark.VESSEL, 300, 200, 360, 260)], float)
    example = labelled_example(VIEW, Truth(Truth.blank((512, 576)).marks, boxes), analyzer.runtime)
    assert np.count_nonzero(example.loss_weight["vessel"]) == 2 * 60 * 60
    down, across = np.nonzero(example.label_weight * (example.labels == Mark.B2))
    assert len(down) > 50 and across.min() >= 200
    assert not example.label_weight[:, 260:].any()


def test_without_labels_the_loss_holds_the_network_where_it_was(analyzer):
    example = labelled_example(VIEW, Truth.blank((512, 576)), analyzer.runtime)
    arrays = crop(example, 96, np.random.default_rng(0), real=True, spoil=False)
    batch = {name: torch.from_numpy(plane[None]) for name, plane in arrays.items()}
    teacher, network = (load_network(analyzer.bundle.files[WEIGHTS]) for _ in range(2))

    def pull():
        network.zero_grad()
        sum(
            loss_with_distillation(
                teacher, network, batch | {"distillation": torch.ones(1, 2)}
            ).values()
        ).backward()
        return network.region_head[0].bias.grad

    assert pull().abs().max() < 1e-4
    network.region_head[0].bias.data[[2, 4]] += 3
    assert (pull()[[2, 4]] > 1e-3).all()


def test_a_large_set_is_gone_through_in_bounded_memory():
    makers, rng = LabelledSupply([lambda n=n: n for n in range(300)]), np.random.default_rng(0)
    assert len({makers.take(rng) for _ in range(4000)}) > 280
    assert len(makers._pool) == 100


def test_a_frame_that_was_taken_in_teaches_acceptance_wherever_it_can_be_seen(analyzer):
    truth = Truth(Truth.blank((512, 576)).marks, taken_in=True)
    truth.marks[:100] = Mark.ARTEFACT
    example = labelled_example(VIEW, truth, analyzer.runtime)
    assert (example.targets["squamous"] == 255).all()
    assert np.array_equal(example.loss_weight["squamous"][100:] == 255, FRAME.inside[100:])
    assert not example.loss_weight["squamous"][:100].any()
