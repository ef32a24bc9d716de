"""Lesions with their pathology, and folds that keep patients whole."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fitting.model import OutcomeModel, Row

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]

MIN_PATIENTS = 5
_MAX_UNKNOWN = 0.1
_SMALL_COHORT = 200


class FittingError(ValueError):
    """These lesions cannot give a model. The message is for the user."""


@dataclass(frozen=True, eq=False)
class Cases:
    """A row for each lesion.

    Attributes:
        names: The table's columns.
        table: The features; NaN is unknown.
        truth: Whether the outcome is positive.
        patients: Whose lesion it is.
        wider: Whether it has the wider outcome: 1, 0, or NaN if unknown.
    """

    names: tuple[str, ...]
    table: Floats
    truth: Flags
    patients: NDArray
    wider: Floats

    @classmethod
    def of(
        cls,
        rows: Sequence[Row],
        names: Sequence[str],
        truth: ArrayLike,
        patients: ArrayLike,
        wider: Sequence[bool | None] | None = None,
    ) -> "Cases":
        """Gather rows of features, matched by name."""
        columns = (
            np.asarray(truth, bool),
            np.asarray(patients),
            np.array([None] * len(rows) if wider is None else wider, float),
        )
        if any(column.shape != (len(rows),) for column in columns):
            raise ValueError("each lesion needs one row, one outcome and one patient")
        return cls(tuple(names), _table(rows, names), *columns)

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, chosen: Flags | Indices) -> "Cases":
        columns: tuple[NDArray, ...] = (self.table, self.truth, self.patients, self.wider)
        return Cases(self.names, *(column[chosen] for column in columns))

    def order(self) -> Indices:
        """An order of the rows that follows from their content alone."""
        keys = (self.wider, self.truth, *self.table.T[::-1])
        # Lesions that are alike in everything are told apart by their patient's other lesions.
        alike = np.unique(np.nan_to_num(keys, nan=np.inf)[::-1], axis=1, return_inverse=True)[1]
        patient, alike = patient_indices(self.patients), alike.ravel()
        own: dict[int, list[int]] = {}
        for row in np.argsort(alike).tolist():
            own.setdefault(int(patient[row]), []).append(int(alike[row]))
        place = np.argsort(sorted(own, key=own.__getitem__))
        return np.lexsort((alike, place[patient]))

    def fewest_patients(self) -> int:
        """How many patients have the rarer outcome."""
        return min(count_patients(self.patients[side]) for side in (self.truth, ~self.truth))

    def check(self) -> None:
        """Refuse a cohort that is too small to fit and validate."""
        if self.fewest_patients() < MIN_PATIENTS:
            raise FittingError(
                f"Too few events to fit a model: it takes at least {MIN_PATIENTS} patients with "
                f"each outcome, and there are {count_patients(self.patients[self.truth])} "
                f"positive and {count_patients(self.patients[~self.truth])} negative."
            )


def complete(rows: Sequence[Row], names: Sequence[str], prior: OutcomeModel | None = None) -> Flags:
    """Return which lesions have a value for every feature that is kept.

    Nothing is imputed, so either the lesion or the feature is dropped: the feature, if it is
    unknown in over a tenth of the lesions and the prior does not need it.
    """
    unknown = np.isnan(_table(rows, names))
    needed = [item.name for item in prior.specification.inputs if item.weighted] if prior else []
    kept = (unknown.sum(0) <= _MAX_UNKNOWN * len(rows)) | np.isin(names, needed)
    return unknown[:, kept].sum(1) == 0


def assign_folds(cases: Cases, *, seed: int = 0) -> Indices:
    """The outer folds: ten where every training lesion counts, five in a large cohort.

    Raises:
        FittingError: Too few patients have one of the outcomes.
    """
    cases.check()
    return stratified_folds(
        cases, 10 if count_patients(cases.patients) < _SMALL_COHORT else 5, seed
    )


def stratified_folds(cases: Cases, most: int, seed: int) -> Indices:
    """Assign whole patients to at most `most` folds, each with its share of both outcomes."""
    order = cases.order()
    ordered = cases.patients[order]
    patient = np.cumsum(np.r_[False, ordered[1:] != ordered[:-1]])
    truth = cases.truth[order]
    positive, negative = np.bincount(patient, truth), np.bincount(patient, ~truth)
    # Those with only positive lesions, then both, then only negative: each outcome's patients are
    # assigned in one run, and so reach every fold.
    kind = (negative > 0).astype(int) - (positive > 0)
    chance = np.random.default_rng(seed).random(len(kind))
    turn = np.argsort(np.lexsort((chance, positive + negative, kind)))
    folds = np.empty(len(cases), np.int64)
    folds[order] = turn[patient] % min(most, cases.fewest_patients())
    return folds


def patient_indices(patients: ArrayLike) -> Indices:
    """The patients as 0, 1, 2 and so on."""
    return np.unique(np.asarray(patients), return_inverse=True)[1]


def count_patients(patients: ArrayLike) -> int:
    return len(np.unique(np.asarray(patients)))


def _table(rows: Sequence[Row], names: Sequence[str]) -> Floats:
    values = [[row[name] for name in names] for row in rows]
    return np.array(values, float).reshape(len(rows), len(names))
