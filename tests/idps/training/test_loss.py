import pytest
import torch

from idps.training.loss import _thick_dice, false_findings


def loss(drawn, found, side):
    """The B3 term for a band that is or is not there, and is or is not found."""
    vessel, regions = torch.full((1, 1, side, side), -12.0), torch.zeros(1, 8, side // 8, side // 8)
    batch = {"vessel_weight": torch.ones(1, side, side), "thick": torch.zeros_like(regions[:, :1])}
    batch["thick"][..., :4, :16] = drawn
    vessel[..., :32, :128] = 12 if found else -12
    regions[:, 3] = 12
    return _thick_dice(vessel, regions, batch).item()


def test_a_missed_and_a_false_b3_vessel_cost_the_same_however_rare():
    assert loss(1, 1, 128) < 1e-4 and loss(0, 0, 128) < 1e-4
    assert loss(1, 0, 128) > 0.3
    assert [loss(0, 1, 128), loss(1, 0, 512)] == pytest.approx([loss(1, 0, 128)] * 2, rel=1e-3)


@pytest.mark.parametrize(
    ("drawn", "label", "found", "expected"),
    [
        (True, "B3", "B3", 0),
        (True, "B2 at worst", "B2", 0),
        (True, "B1", "A", 0),  # It changes no depth.
        (True, "B1", "B2", 1),
        (False, "B2 at worst", "B2", 1),
        (True, "B2", "B3", 1),
        (True, "B3", "B2", 0),
        (True, "B3", "B1", 0),
    ],
)
def test_only_false_b2_and_b3_vessels_are_mined(drawn, label, found, expected):
    names = ["A", "B1", "B2", "B3", "B1 at worst", "B2 at worst"]
    regions, labels = torch.zeros(1, 8, 1, 1), torch.zeros(1, 6, 1, 1)
    regions[:, names.index(found)], labels[:, names.index(label)] = 20, 0.015
    network, whole = torch.nn.Module(), torch.ones(1, 8, 8)
    network.forward = lambda _: (20 * whole[None], regions)
    batch = {"image": whole, "vessel": whole * drawn, "vessel_weight": whole, "labels": labels}
    assert false_findings(network, batch).item() == pytest.approx(expected, abs=1e-4)
    assert network.training


def test_a_false_b2_vessel_beside_a_true_one_is_not_mined():
    regions, labels = torch.zeros(1, 8, 1, 20), torch.zeros(1, 6, 1, 20)
    regions[:, 2], labels[:, 5] = 20, 1
    network, whole, drawn = torch.nn.Module(), torch.ones(1, 8, 160), torch.zeros(1, 8, 160)
    network.forward, drawn[..., :8] = lambda _: (20 * whole[None], regions), 1
    batch = {"image": whole, "vessel": drawn, "vessel_weight": whole, "labels": labels}
    assert false_findings(network, batch).round().ravel().tolist() == [0] * 9 + [1] * 11
