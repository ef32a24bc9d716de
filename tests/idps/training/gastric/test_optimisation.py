import numpy as np
import pytest
from PIL import Image

from idps.core.gastric_findings import FINDINGS
from idps.training.gastric.label_sheet import LabelledImage
from idps.training.gastric.targets import GastricExample

torch = pytest.importorskip("torch")

BOX = (500, 150, 700, 350)  # round, so that turning the image leaves its ellipse as it is


def test_the_loss_is_least_for_the_answers_that_scoring_reads(tmp_path, screen, painter):
    from idps.training.gastric.optimisation import _objective

    def network(images):
        fine, planes = painter(images[0].numpy())
        return torch.tensor(fine[None, None]), torch.tensor(planes[None])

    def losses(box, classes):
        entry = LabelledImage(tmp_path / "1.png", "1.png", box=box, classes=classes)
        crop = GastricExample.of(entry).crop(np.random.default_rng(0))
        terms = _objective(network, {key: torch.tensor(value[None]) for key, value in crop.items()})
        return {name: term.item() for name, term in terms.items()}

    Image.fromarray(screen(BOX)).save(tmp_path / "1.png")
    said = {finding.name: 0 for finding in FINDINGS} | {"surface": 1, "tone": 2}
    right = losses(BOX, said)
    wrong = losses((600, 450, 820, 600), {name: int(not k) for name, k in said.items()})
    assert right.pop("locator") < 0.6
    assert max(right.values()) < 0.2 < 1 < min(wrong.values())
    assert {name for name, loss in losses(BOX, {}).items() if loss} == {"locator", "lesion"}
