import pytest
import torch

from idps.training.loss import _thick_dice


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
