"""A fitted model: one row of named features in, probabilities and SHAP values out."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import lightgbm

Row = Mapping[str, float | None]
"""Features by name. None and NaN mean unknown."""


@dataclass(frozen=True)
class Input:
    """One feature, as a model uses it.

    Attributes:
        name: The column's name.
        direction: 1 if a higher value can only raise the risk, -1 if it can only lower it, else 0.
        slack: How far one frame deviates by chance; see `pool`.
        weighted: Whether the model uses it at all.
    """

    name: str
    direction: int = 0
    slack: float = 0.0
    weighted: bool = True


@dataclass(frozen=True)
class Outcome:
    """What a model predicts: the names of its two classes, and its own if it is not the depth."""

    negative: str
    positive: str
    name: str | None = None


@dataclass(frozen=True, kw_only=True)
class Specification:
    """Everything about a model but its trees.

    Attributes:
        inputs: The features, in the trees' order.
        outcome: The two classes.
        threshold: The probability from which the prediction is positive.
        fitted_on: One sentence for every output, on the data that it was fitted on.
    """

    inputs: tuple[Input, ...]
    outcome: Outcome
    threshold: float
    fitted_on: str


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """A model's prediction for one row.

    Attributes:
        probability: Of the positive outcome.
        wider_probability: Of the wider outcome that includes it, if the model has one.
        positive: Whether the probability reaches the threshold.
        contributions: Each feature's exact SHAP value, in log-odds.
        baseline: The log-odds before any feature; with the contributions it sums to the logit.
    """

    probability: float
    wider_probability: float | None
    positive: bool
    contributions: dict[str, float]
    baseline: float


@dataclass(frozen=True)
class OutcomeModel:
    """LightGBM trees, as text, with their specification.

    `wider_trees` give the probability of the wider outcome among negative cases, so the
    wider probability p + (1 - p) q is never below p.
    """

    specification: Specification
    trees: str
    wider_trees: str | None = None

    @classmethod
    def from_json(cls, text: str) -> "OutcomeModel":
        stored = json.loads(text)
        fields = stored.pop("specification")
        fields["inputs"] = tuple(Input(**item) for item in fields["inputs"])
        fields["outcome"] = Outcome(**fields["outcome"])
        return cls(Specification(**fields), **stored)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    def unknown(self, row: Row) -> list[str]:
        """The features that carry weight and have no value in the row."""
        values = self._values(row)
        pairs = zip(self.specification.inputs, values, strict=True)
        return [item.name for item, value in pairs if item.weighted and np.isnan(value)]

    def probability(self, row: Row) -> float:
        """The probability of the positive outcome alone."""
        return self._probabilities(row, 1)[0]

    def predict(self, row: Row) -> Prediction:
        """Score a row, matching features by name.

        Raises:
            KeyError: The row lacks one of the model's features.
            ValueError: A feature that carries weight is unknown; trees would read it as absent.
        """
        probability, *others = self._probabilities(row, 2)
        shap = self._boosters[0].predict(self._values(row)[None], pred_contrib=True, num_threads=1)
        *parts, baseline = np.asarray(shap)[0].tolist()
        names = [item.name for item in self.specification.inputs]
        return Prediction(
            probability=probability,
            wider_probability=probability + (1 - probability) * others[0] if others else None,
            positive=probability >= self.specification.threshold,
            contributions=dict(zip(names, parts, strict=True)),
            baseline=baseline,
        )

    def _probabilities(self, row: Row, count: int) -> list[float]:
        if unknown := self.unknown(row):
            raise ValueError(f"no prediction while these are unknown: {', '.join(unknown)}")
        values = self._values(row)[None]
        # One thread: beside torch's OpenMP, or after a fork, LightGBM's own pool can hang.
        return [
            float(np.asarray(booster.predict(values, num_threads=1))[0])
            for booster in self._boosters[:count]
        ]

    def _values(self, row: Row) -> np.ndarray:
        return np.array([row[item.name] for item in self.specification.inputs], float)

    @cached_property
    def _boosters(self) -> "list[lightgbm.Booster]":
        import lightgbm

        texts = (self.trees, self.wider_trees)
        return [lightgbm.Booster(model_str=text) for text in texts if text]
