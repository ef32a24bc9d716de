"""Branches cut into stretches wherever a label on their pixels changes."""

from dataclasses import fields, replace

import numpy as np
from numpy.typing import NDArray

from vessel.measures import Branches, Tracing

_STUB_PX = 3
_MAX_POINTS = 400  # bounds the table of distances for a very long, thick branch


def cut_by_label(
    tracing: Tracing, labels: NDArray[np.uint8], firm: NDArray[np.bool_]
) -> tuple[Branches, NDArray[np.uint8], NDArray[np.uint8]]:
    """Give each branch one entry for each label along it.

    Cuts run across a vessel, never along it. `firm` pixels outvote the others in their cross
    section, and a stub without any joins the rest of its branch. Label 0 has no vote. Stretches
    share out their branch's length, area and turning, and keep its other measurements.

    Returns:
        The stretches, the label of each, and the label of each pixel of the tracing.
    """
    branches, width = tracing.branches, labels.shape[1]
    pixels = np.flatnonzero(tracing.branch_map)
    owner, label = tracing.branch_map.take(pixels) - 1, labels.take(pixels)
    votes = np.zeros((len(branches), int(labels.max(initial=0)) + 2))
    np.add.at(votes, (owner, label), label > 0)
    # A link between junctions may have no pixel of its own.
    of_vessel = np.zeros((len(tracing.vessels), votes.shape[1]))
    np.add.at(of_vessel, branches.vessel, votes)
    commonest = (votes + 1e-9 * of_vessel[branches.vessel])[:, 1:].argmax(1) + 1
    plane = np.zeros_like(labels)
    plane.put(pixels, commonest[owner])

    mixed = np.count_nonzero(votes, axis=1) > 1
    rows = [(branch, commonest[branch], 1.0, 1.0) for branch in np.flatnonzero(~mixed).tolist()]
    for branch in np.flatnonzero(mixed).tolist():
        own = pixels[owner == branch]
        line = tracing.centreline(branch) @ (1, 1j)
        line = line[:: -(-len(line) // _MAX_POINTS)]
        nearest = abs((own % width + 1j * (own // width))[:, None] - line).argmin(1)
        settled = _settle(nearest, labels.take(own), firm.take(own))
        plane.put(own, settled)
        sections = len(np.unique(nearest))
        for each in np.unique(settled):
            part = settled == each
            rows.append((branch, each, len(np.unique(nearest[part])) / sections, part.mean()))

    parent, kind, length, area = np.reshape(sorted(rows), (-1, 4)).T
    copies = {f.name: getattr(branches, f.name)[parent.astype(int)] for f in fields(Branches)}
    whole = Branches(**copies)
    stretches = replace(
        whole,
        length=whole.length * length,
        turning=whole.turning * length,
        area=np.rint(whole.area * area).astype(np.int64),
        diameter=whole.diameter * area / length,
    )
    return stretches, kind.astype(np.uint8), plane


def _settle(
    section: NDArray[np.intp], label: NDArray[np.uint8], firm: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """One label for all the pixels of each cross section of a branch."""
    votes = np.zeros((section.max() + 1, label.max() + 1))
    np.add.at(votes, (section, label), (label > 0) * np.where(firm, 1000, 1))
    winner = votes.argmax(1)
    loose = np.bincount(winner, minlength=votes.shape[1]) <= _STUB_PX
    loose[label[firm]] = False
    loose[0] = True
    return np.where(loose[winner], votes.sum(0).argmax(), winner)[section]
