from dataclasses import fields, replace

import numpy as np
import pytest

from classifiers import Acceptance, Refusal, Signs, refusal

GOOD = Signs(
    dark=0.05,
    glare=0.02,
    assessable=0.9,
    sharpness=0.5,
    squamous=0.8,
    ipcl_length=8,
    red=0.15,
    blue=-0.2,
    spread=0.1,
    blue_spread=0.04,
)


def test_a_good_frame_is_accepted():
    assert refusal(GOOD, Acceptance()) is None


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"dark": 0.9}, Refusal.DARK),
        ({"glare": 0.6}, Refusal.GLARE),
        ({"red": 0.4, "blue": 0.0}, Refusal.DISCOLOURED),
        ({"red": 0.7, "blue": -0.9}, Refusal.DISCOLOURED),
        ({"red": 0.0, "blue": 0.0, "spread": 0.0}, Refusal.DISCOLOURED),
        ({"blue_spread": 0.3}, Refusal.DISCOLOURED),
        ({"red": 0.4, "blue": 0.0, "ipcl_length": 0}, Refusal.NOT_NARROW_BAND),
        ({"assessable": 0.05}, Refusal.OBSCURED),
        ({"sharpness": 0.2}, Refusal.OBSCURED),
        ({"red": 1.1, "ipcl_length": 0}, Refusal.OBSCURED),
        ({"squamous": 0.02}, Refusal.NO_IPCLS),
        ({"ipcl_length": 0.1}, Refusal.NO_IPCLS),
    ],
)
def test_each_fault_has_its_reason(change, reason):
    assert refusal(replace(GOOD, **change), Acceptance()) == reason


@pytest.mark.parametrize("name", [field.name for field in fields(Signs)])
def test_an_unknown_sign_refuses(name):
    assert refusal(replace(GOOD, **{name: np.nan}), Acceptance()) is not None
