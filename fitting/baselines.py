"""What a site's model is compared with: ENDOANGEL-ED's seven fitters, and the plain JES rule."""

from collections.abc import Sequence

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from fitting.cases import Cases, Floats, stratified_folds
from fitting.cohort import TYPES
from fitting.logistic import log_loss, logistic, threshold_for
from fitting.performance import Calls

_INNER_FOLDS = 3
_MIN_PROBABILITY = 0.005

FITTERS: dict[str, tuple[BaseEstimator, ...]] = {
    "Random forest": (RandomForestClassifier(60, min_samples_leaf=3, class_weight="balanced"),),
    "Naive Bayes": tuple(GaussianNB(var_smoothing=share) for share in (1e-3, 0.3)),
    "k-nearest neighbours": tuple(KNeighborsClassifier(k) for k in (5, 15, 45)),
    "Logistic regression": tuple(
        LogisticRegression(alpha=1 / c, max_iter=1000) for c in (0.03, 0.3, 3)
    ),
    "Decision tree": tuple(
        DecisionTreeClassifier(max_depth=depth, min_samples_leaf=3) for depth in (2, 4)
    ),
    "SVM": tuple(SVC(C=c, class_weight="balanced") for c in (0.3, 3)),
    "Gradient boosting": (
        GradientBoostingClassifier(n_estimators=50, max_depth=2, max_features="sqrt"),
    ),
}
"""Each with the settings that its inner folds choose from."""


def jes_rule(worst_types: Sequence[str | None]) -> Calls:
    """B3 means SM2-3, as in the JES classification. For the AUC, B2 ranks above B1."""
    score = np.array([TYPES.index(name) if name in TYPES else -1 for name in worst_types], float)
    return Calls(score, score == TYPES.index("B3"))


def fit_baseline(
    name: str, cases: Cases, table: Floats, sensitivity: float, seed: int
) -> tuple[Floats, Floats, float]:
    """Tune, fit and calibrate. Return scores and log-odds of `table`, and a threshold."""
    cases = cases[cases.order()]
    scaler = StandardScaler().fit(cases.table)
    known, folds = scaler.transform(cases.table), stratified_folds(cases, _INNER_FOLDS, seed)
    trials = []
    for setting in FITTERS[name]:
        held_out = np.empty(len(cases))
        for held in folds == np.unique(folds)[:, None]:
            held_out[held] = _score(setting, known[~held], cases[~held], known[held], seed)
        # Platt scaling. Its slope has a weak prior, to stay finite where the classes are separable.
        design = np.c_[np.ones(len(cases)), held_out]
        spread = [np.inf, 3 / (held_out.std() or 1)]
        platt = logistic(design, cases.truth, spread=spread, least=[-np.inf, 1e-3])
        trials.append((log_loss(cases.truth, design @ platt).sum(), setting, platt, design @ platt))
    _, setting, (level, slope), inner = min(trials, key=lambda trial: trial[0])
    score = _score(setting, known, cases, scaler.transform(table), seed)
    return score, level + slope * score, threshold_for(sensitivity, cases.truth, inner)


def _score(setting: BaseEstimator, known: Floats, cases: Cases, asked: Floats, seed: int) -> Floats:
    if not np.ptp(known, axis=0).any():
        return np.zeros(len(asked))
    fitter = clone(setting)
    if hasattr(fitter, "random_state"):
        fitter.random_state = seed
    if hasattr(fitter, "n_neighbors"):
        fitter.n_neighbors = min(fitter.n_neighbors, len(known) // 2)
    fitter.fit(known, cases.truth)
    if hasattr(fitter, "decision_function"):
        return fitter.decision_function(asked)
    # Squeezed rather than clipped, so that extreme lesions keep their order.
    return special.logit(
        _MIN_PROBABILITY + (1 - 2 * _MIN_PROBABILITY) * fitter.predict_proba(asked)[:, 1]
    )
