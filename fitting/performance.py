"""How well a set of predictions agrees with pathology."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fitting.cases import Flags, Floats, Indices, count_patients
from fitting.intervals import Difference, Estimate, auc, auc_difference, mcnemar, proportion

# Each lesion helps to fit the models that predict the others, so out-of-fold results are not
# independent. Where a model is all noise, an AUC's variance is about 2.5 times the usual one.
_AUC_WIDENING, _SHARE_WIDENING = 1.5, 0.5


@dataclass(frozen=True, eq=False)
class Calls:
    """A model's or a reader's prediction for each lesion.

    Attributes:
        score: Ranks the lesions; higher is more likely positive.
        called: Whether the prediction was positive.
        probability: Of the positive outcome, if it gives one.
        instability: Out of fold, the share of the scores' variance that is due to the choice of
            training patients. It widens the intervals.
    """

    score: Floats
    called: Flags
    probability: Floats | None = None
    instability: float = 0.0

    @classmethod
    def at(cls, probability: ArrayLike, threshold: float) -> "Calls":
        """The predictions of one model at its fixed threshold."""
        values = np.asarray(probability, float)
        if not ((values >= 0) & (values <= 1)).all():
            raise ValueError("every lesion needs a probability from 0 to 1")
        return cls(values, values >= threshold, values)

    def __getitem__(self, chosen: Flags | Indices) -> "Calls":
        probability = None if self.probability is None else self.probability[chosen]
        return Calls(self.score[chosen], self.called[chosen], probability, self.instability)


@dataclass(frozen=True, kw_only=True)
class Performance:
    """Counts of lesions, and shares of them with intervals by patient."""

    lesions: int
    patients: int
    positive_patients: int
    tp: int
    fn: int
    fp: int
    tn: int
    auc: Estimate
    accuracy: Estimate
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One set of predictions minus another, on the same lesions."""

    auc: Difference
    accuracy: Difference
    sensitivity: Difference
    specificity: Difference


def performance_of(truth: ArrayLike, calls: Calls, patients: ArrayLike) -> Performance:
    positive, owners, called = np.asarray(truth, bool), np.asarray(patients), calls.called
    right = called == positive

    def right_among(chosen: Flags) -> Estimate:
        return proportion(right[chosen], owners[chosen], 1 + _SHARE_WIDENING * calls.instability)

    return Performance(
        lesions=len(positive),
        patients=count_patients(owners),
        positive_patients=count_patients(owners[positive]),
        tp=int((right & positive).sum()),
        fn=int((~right & positive).sum()),
        fp=int((~right & ~positive).sum()),
        tn=int((right & ~positive).sum()),
        auc=auc(positive, calls.score, owners, 1 + _AUC_WIDENING * calls.instability),
        accuracy=right_among(np.ones(len(right), bool)),
        sensitivity=right_among(positive),
        specificity=right_among(~positive),
        ppv=right_among(called),
        npv=right_among(~called),
    )


def compare_methods(
    truth: ArrayLike, first: Calls, second: Calls, patients: ArrayLike
) -> Comparison:
    """The first minus the second."""
    positive, owners = np.asarray(truth, bool), np.asarray(patients)
    one, other = first.called == positive, second.called == positive
    return Comparison(
        auc=auc_difference(positive, first.score, second.score, owners),
        accuracy=mcnemar(one, other, owners),
        sensitivity=mcnemar(one[positive], other[positive], owners[positive]),
        specificity=mcnemar(one[~positive], other[~positive], owners[~positive]),
    )


def by_group(
    truth: ArrayLike, calls: Calls, patients: ArrayLike, groups: ArrayLike
) -> dict[str, Performance]:
    """The performance within each group, such as a centre."""
    positive, owners, names = np.asarray(truth, bool), np.asarray(patients), np.asarray(groups)
    members = {str(name): names == name for name in np.unique(names)}
    return {
        name: performance_of(positive[own], calls[own], owners[own])
        for name, own in members.items()
    }
