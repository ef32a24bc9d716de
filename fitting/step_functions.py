"""Log-odds as a sum of steps: LightGBM's stumps, in a form that can be scaled and added."""

from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import lightgbm
import numpy as np

from fitting.cases import FittingError, Flags, Floats, Indices


@dataclass(frozen=True, eq=False)
class Steps:
    """The log-odds `base`, plus each `rise` whose `feature` is above its `cut`."""

    feature: Indices
    cut: Floats
    rise: Floats
    base: float = 0.0

    @classmethod
    def none(cls) -> "Steps":
        return cls(np.zeros(0, np.int64), np.zeros(0), np.zeros(0))

    @classmethod
    def from_trees(cls, trees: str | lightgbm.Booster) -> "Steps":
        """Read a LightGBM model or its text: a step for each stump, in order.

        Raises:
            FittingError: A tree is deeper than a stump.
        """
        booster = lightgbm.Booster(model_str=trees) if isinstance(trees, str) else trees
        steps, base = [], 0.0
        for tree in booster.dump_model()["tree_info"]:
            root = tree["tree_structure"]
            if tree["num_leaves"] > 2:
                raise FittingError("Fitting can only start from a model whose trees are stumps.")
            low = root.get("left_child", root)["leaf_value"]
            base += low
            if tree["num_leaves"] == 2:
                rise = root["right_child"]["leaf_value"] - low
                steps.append((root["split_feature"], root["threshold"], rise))
        features, cuts, rises = np.array(steps).reshape(-1, 3).T
        return cls(features.astype(np.int64), cuts, rises, base)

    def to_trees(self, table: Floats) -> str:
        """Write LightGBM's text. SHAP values will be relative to the mean lesion of `table`."""
        header = [
            "tree",
            "version=v4",
            "num_class=1",
            "num_tree_per_iteration=1",
            "label_index=0",
            f"max_feature_idx={table.shape[1] - 1}",
            "objective=binary sigmoid:1",
            "feature_names=" + " ".join(f"Column_{index}" for index in range(table.shape[1])),
            "feature_infos=" + " ".join(map(self._rounded_range, range(table.shape[1]), table.T)),
        ]
        trees = []
        for index, above in enumerate(self._above(table).sum(0).tolist()):
            low = self.base if index == 0 else 0.0
            # SHAP divides by each leaf's count, and a prior's cut may lie beyond every lesion.
            counts = max(len(table) - above, 1), max(above, 1)
            trees.append(
                f"Tree={index}\nnum_leaves=2\nnum_cat=0\nsplit_feature={self.feature[index]}\n"
                f"split_gain=1\nthreshold={self.cut[index]:.17g}\ndecision_type=2\n"
                f"left_child=-1\nright_child=-2\n"
                f"leaf_value={low:.17g} {low + self.rise[index]:.17g}\n"
                f"leaf_count={counts[0]} {counts[1]}\ninternal_count={sum(counts)}\n"
                "is_linear=0\nshrinkage=1\n"
            )
        return "\n\n".join(["\n".join(header), *trees, "end of trees\n"])

    def __len__(self) -> int:
        return len(self.rise)

    def __add__(self, other: "Steps") -> "Steps":
        """The sum, with one step for each cut and none that is flat."""
        places = np.r_[np.c_[self.feature, self.cut], np.c_[other.feature, other.cut]]
        places, index = np.unique(places, axis=0, return_inverse=True)
        rise = np.bincount(index.ravel(), np.r_[self.rise, other.rise], len(places))
        features, cuts = places[rise != 0].T
        return Steps(features.astype(np.int64), cuts, rise[rise != 0], self.base + other.base)

    def __getitem__(self, chosen: slice) -> "Steps":
        return Steps(self.feature[chosen], self.cut[chosen], self.rise[chosen])

    def scaled(self, factor: float | Floats) -> "Steps":
        """The steps alone, times one factor or one for each feature."""
        each = factor[self.feature] if isinstance(factor, np.ndarray) else factor
        return Steps(self.feature, self.cut, self.rise * each)

    def centred(self, table: Floats, level: float = 0.0) -> "Steps":
        """With the base that makes `level` the mean log-odds of the table."""
        return replace(self, base=self.base + level - float(self.logit(table).mean()))

    def logit(self, table: Floats) -> Floats:
        return self.base + self._above(table) @ self.rise

    def parts(self, table: Floats) -> Floats:
        """What each feature adds to each row."""
        own = self.feature[:, None] == np.arange(table.shape[1])
        return self._above(table) @ (self.rise[:, None] * own)

    def _above(self, table: Floats) -> Flags:
        return table[:, self.feature] > self.cut

    def _rounded_range(self, feature: int, column: Floats) -> str:
        """A range that holds the values and the cuts, rounded so that it is no patient's value."""
        cuts = self.cut[self.feature == feature]
        if not len(cuts):
            return "none"
        values = np.r_[column, cuts]
        ends = (values.min(), ROUND_FLOOR), (values.max(), ROUND_CEILING)
        low, high = (Context(2, way).create_decimal_from_float(float(end)) for end, way in ends)
        return f"[{low:f}:{high:f}]"
