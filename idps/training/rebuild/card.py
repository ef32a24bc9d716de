"""The card that says what a model was trained on and what its prior assumes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from classifiers import JesType
from fitting import OutcomeModel, cohort
from fitting.prior import B1_SPECIFICITY, SENSITIVITY
from idps.training.boxes import TRAINING_VIEW, BoxedFrame
from idps.training.loop import Schedule
from idps.training.rebuild.calibration import MIN_FLATNESS_AUC, ZOOMS, Calibration


def write_card(
    name: str,
    version: str,
    frames: Sequence[BoxedFrame],
    others: int,
    plan: Schedule,
    depth: OutcomeModel,
    calibration: Calibration | None,
) -> str:
    """The card as Markdown. It names no file and no patient."""
    boxes = Counter(code for frame in frames for code in frame.types)
    weighted = [f"`{item.name}`" for item in depth.specification.inputs if item.weighted]
    return f"""# {name} {version}

For research. Not a medical device.

## Network

A MobileNetV4 encoder, pretrained on ImageNet, with a light decoder. It sees the field at
{TRAINING_VIEW} px. It was trained on simulated frames, and then on those and
{len(frames)} real ones with typed boxes (`--steps {plan.steps} --seed {plan.seed}`, {plan.device}):
{", ".join(f"{boxes[kind]} {kind.name}" for kind in JesType)}.

{_WITH_OTHERS.format(others) if others else _WITHOUT_OTHERS}

Vessel masks on the real frames are model-labelled. Avascular areas, unassessable areas and flatness
are learnt from simulation and from model-labelled real frames. Background colour is a fixed rule.

## Depth model

{depth.specification.fitted_on}

The call is SM2-3 from a probability of {depth.specification.threshold:.3f}, set to find about
{SENSITIVITY:.0%} of the simulated cohort's deep lesions, or higher to keep
{B1_SPECIFICITY:.0%} of its B1 lesions below it, leaving out those typed B3.
The features with weight are
{", ".join(weighted)}.
{_prior(calibration) if calibration else _CARRIED_OVER}"""


_WITH_OTHERS = """\
Another {} real white-light frames gave it folds, shadows and examples of what is not ME-NBI. The
frame classifier is a small head on a frozen ImageNet MobileNetV4, fitted on the same frames. Its
examples of unmagnified NBI, columnar mucosa, dye and spoilt views were all made by software."""
_WITHOUT_OTHERS = """\
It has seen no real frame of anything else, so it may take folds and shadows for vessels. The frame
classifier is the shipped model's, which may have seen any public frame that was held out here."""
_CARRIED_OVER = """
The prior is the shipped model's, whose card lists what it assumes. It was fitted on the errors of
other networks, on public frames that may include any held out here. `idps train --folds` refits it.
"""


def _prior(calibration: Calibration) -> str:
    sensitivity, specificity = calibration.operating_point
    rows = {
        "Prevalence (SM2-3 assumed; the rest as in AI-IDPS)": cohort.PREVALENCE,
        "Worst type B1 (meta-analysis; assumed for SM2-3)": cohort.TYPE_BY_DEPTH[:, 0],
        "Worst type B2 (meta-analysis; the remainder)": cohort.TYPE_BY_DEPTH[:, 1],
        "Worst type B3 (Ikeda 2014, Kim 2017)": cohort.TYPE_BY_DEPTH[:, 2],
        "B2 area of 4 mm or more, given B2 (B2 sub-classification study)": cohort.WIDE_B2_BY_DEPTH,
        "Nodular (5% assumed; odds ratio 8.5, Bae 2018's lower bound)": cohort.NODULAR_BY_DEPTH,
    }
    for (low, high), shares in zip(cohort.AVA_MM, cohort.AVA_BY_DEPTH.T, strict=True):
        rows[f"An AVA of {low:g} to {high:g} mm, log-uniform (Ishihara 2014)"] = shares
    assumed = {label: [f"{share:.1%}" for share in shares] for label, shares in rows.items()}
    called = {worst: list(row.values()) for worst, row in calibration.called.items()}
    scatter = ", ".join(f"`{name}` {spread:g}" for name, spread in cohort.SCATTER.items())
    return f"""
On a fresh simulated cohort it has sensitivity {sensitivity:.0%} and specificity {specificity:.0%}.
These are figures of the simulation, not of patients.

### What the cohort assumes

{_table("Share of lesions, by depth", cohort.DEPTHS, assumed)}

- Given depth, the worst type, drawn nodules and a drawn AVA are independent.
- Features come from real frames, measured by networks that never saw them. Each frame gives
  {len(ZOOMS)} views, at zooms of {min(ZOOMS):g} to {max(ZOOMS):g} and through simulated processors.
  A third lie under real shadows, if there were white-light frames to take them from.
- A lesion takes all its features from one view of a frame with its true type and surface, so
  errors that come together stay together.
- Few real B3 vessels are found out of fold. So {cohort.B3_FOUND:.0%} of the B3 lesions take any
  frame's features instead, with a log-uniform `b3_share` of {cohort.FOUND_B3_SHARE[0]:.0%} to
  {cohort.FOUND_B3_SHARE[1]:.0%}, as the final network or a reviewer might find it.
- Likewise, in {cohort.NODULES_FOUND:.0%} of the nodular lesions the nodules cover
  {cohort.FOUND_RELIEF[0]:.0%} to {cohort.FOUND_RELIEF[1]:.0%} of the field (uniform).
- Each group of frames that may share a lesion is equally likely to lend its features.
- Frames have no scale, so the wider half of the B2 frames stands for a B2 area of 4 mm or more.
- Borrowed values are scattered log-normally, with these deviations: {scatter}.
- A drawn AVA lies in a field {cohort.FIELD_WIDTH_MM[0]:g} to {cohort.FIELD_WIDTH_MM[1]:g} mm wide
  (uniform) and covers 50 to 90% of the circle on its major axis. A larger AVA in the frame is kept.
- Surfaces are model-labelled. Where no frame has both the type and the surface, another lends its
  flatness. The relief is scattered by 0.3. Flatness has weight only if it tells
  nodular from flat with an AUC of {MIN_FLATNESS_AUC:g}; over these views the AUC is
  {calibration.flatness_auc:.2f}.

The cohort inherits these errors, counted over views:

{_table("People's worst type", [f"Called {name}" for name in cohort.TYPES], called)}
"""


def _table(corner: str, columns: Sequence[str], rows: Mapping[str, Iterable[object]]) -> str:
    lines = [[corner, *columns], ["---"] * (len(columns) + 1)]
    lines += [[label, *map(str, cells)] for label, cells in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
