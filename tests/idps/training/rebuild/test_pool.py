import cv2
import numpy as np
import torch

from idps.training.loop import Schedule
from idps.training.rebuild import pool


def make(rng):
    """A frame in which every plane holds the same random value in each cell."""
    cells = rng.integers(40, 200, (8, 12)).astype(np.float32)
    pixels = cells.repeat(8, 0).repeat(8, 1)
    return {
        "image": np.dstack([pixels] * 3).astype(np.uint8),
        "vessel": pixels,
        "regions": np.stack([cells, -cells]),
        "corners": rng.integers((5, 9), size=(4, 2)),
    }


def no_errors(batch):
    return torch.zeros_like(batch["regions"][:, 0])


def batches(seed, start=0, errors=no_errors):
    frames = pool.Pool(make=make, errors=errors, held=12, renewal=2.5, crops=6, crop_px=32)
    return list(frames(Schedule(steps=8, rate=0, seed=seed), start))


def test_the_planes_of_a_crop_are_cut_and_flipped_together(monkeypatch):
    monkeypatch.setattr(pool, "_JITTER", 0)
    for batch in batches(0):
        assert batch["image"].shape == (6, 32, 32, 3)
        assert torch.allclose(batch["image"][..., 1], batch["vessel"])
        assert torch.equal(batch["vessel"][:, ::8, ::8], batch["regions"][:, 0])
        assert torch.equal(batch["vessel"][:, 7::8, 7::8], -batch["regions"][:, 1])


def test_a_seed_decides_the_batches_and_a_resumed_run_takes_only_the_rest():
    first, again, other = (batches(seed)[-1]["image"] for seed in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert len(batches(1, start=5)) == 3


def test_a_quarter_of_the_crops_hold_an_error_of_the_network():
    def hold_one(**how):
        crops = torch.stack([batch["vessel"] for batch in batches(0, **how)])
        return (crops == 199).any((2, 3)).float()

    mined = hold_one(errors=lambda batch: (batch["regions"][:, 0] == 199).float())
    assert mined[:, 3::4].all()
    assert hold_one().mean() < 0.3


def make_and_count_threads(rng):
    return make(rng) | {"threads": np.array([cv2.getNumThreads()])}


def test_a_worker_makes_the_same_frames_with_one_thread():
    made = pool._Made(make_and_count_threads, (0, 0), 1)
    threads = cv2.getNumThreads()
    try:
        (frame,) = pool._in_workers(made, 1)
    finally:
        cv2.setNumThreads(threads)
    assert frame["threads"].item() == 1
    assert np.array_equal(frame["image"], made[0]["image"])
