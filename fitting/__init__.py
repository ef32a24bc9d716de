"""Feature tables → depth: pooling, LightGBM and SHAP."""

from fitting.model import Input, Outcome, OutcomeModel, Prediction, Specification
from fitting.pooling import pool

__all__ = ["Input", "Outcome", "OutcomeModel", "Prediction", "Specification", "pool"]
