"""The text that depends on what a model predicts: the invasion depth, or another outcome."""

from dataclasses import dataclass
from functools import lru_cache

from idps.base import N_, current_language, tr
from idps.core.results import ModelInfo


@dataclass(frozen=True, kw_only=True)
class OutcomeWording:
    """Plain text for one model. Text for another outcome names neither depth nor an organ.

    Attributes:
        is_depth: Whether the model predicts the invasion depth of an oesophageal lesion.
        title: What it predicts.
        negative, positive: Its two predictions, as written inside a sentence.
        threshold: Its threshold as a percentage. Show it in no other form.
        likely_positive, not_excluded, likely_negative, under_threshold, no_call: The headlines.
        positive_meaning, not_excluded_meaning, negative_meaning, no_call_meaning: Their meanings.
        probability_label: The label of the main probability.
        probability_column: Its column in the tables.
        lowers, raises: The two directions of a feature's contribution.
        close_ups_heading: The heading of the close-ups, for a lesion with a prediction.
        pooling_note: How the features of several frames are combined.
        assumption: What the frames are assumed to show.
        glossary: The abbreviations that the predictions use, if any.
        too_little_seen, mostly_spoilt: Reasons for withholding a negative prediction.
        unread_file, unread_files: The third such reason. The plural has the placeholder `count`.
            These four are stored, so they are always English.
    """

    is_depth: bool
    title: str
    negative: str
    positive: str
    threshold: str
    likely_positive: str
    not_excluded: str
    likely_negative: str
    under_threshold: str
    no_call: str
    positive_meaning: str
    not_excluded_meaning: str
    negative_meaning: str
    no_call_meaning: str
    probability_label: str
    probability_column: str
    lowers: str
    raises: str
    close_ups_heading: str
    pooling_note: str
    assumption: str
    glossary: str
    too_little_seen: str
    mostly_spoilt: str
    unread_file: str
    unread_files: str

    @staticmethod
    def of(model: ModelInfo) -> "OutcomeWording":
        """Return the wording for this model's outcome, in the current language."""
        return OutcomeWording._of(model, current_language())

    @staticmethod
    @lru_cache(maxsize=16)
    def _of(model: ModelInfo, _language: str) -> "OutcomeWording":
        percentage = 100 * model.threshold
        names = {
            "outcome": model.outcome or "",
            "negative": model.negative,
            "positive": model.positive,
            "threshold": f"{percentage:.2g}%" if percentage < 10 else f"{percentage:.3g}%",
        }
        return _for_other_outcome(names) if model.outcome else _for_depth(names)


def _for_depth(names: dict[str, str]) -> OutcomeWording:
    return OutcomeWording(
        is_depth=True,
        title=tr("Oesophageal invasion depth from ME-NBI"),
        negative=names["negative"],
        positive=names["positive"],
        threshold=names["threshold"],
        likely_positive=tr("Deep invasion likely"),
        not_excluded=tr("Deep invasion not excluded"),
        likely_negative=tr("Shallow invasion likely"),
        under_threshold=tr("Under the threshold for deep invasion"),
        no_call=tr("No call: depth unknown"),
        positive_meaning=tr("The call is {positive}: into the deep submucosa.", **names),
        not_excluded_meaning=tr(
            "The call is {positive}, though shallower invasion is more likely. The threshold is "
            "set low, at {threshold}, so that fewer deep lesions are missed.",
            **names,
        ),
        negative_meaning=tr(
            "The call is {negative}: no deeper than the shallow submucosa.", **names
        ),
        no_call_meaning=tr("This is not a negative result. The lesion may be of any depth."),
        probability_label=tr("Probability of deep invasion ({positive})", **names),
        probability_column="p_deep",
        lowers=tr("Shallower"),
        raises=tr("Deeper"),
        close_ups_heading=tr("The vessels behind the call"),
        pooling_note=tr("Pooled over the frames, with more weight on the most suspicious."),
        assumption=tr("All the frames of a result are assumed to show one oesophageal lesion."),
        glossary=(
            tr(
                "EP epithelium · LPM lamina propria · MM muscularis mucosae · SM submucosa · "
                "JES Japan Esophageal Society"
            )
        ),
        too_little_seen=N_("too little of the magnified mucosa is assessable to call it shallow"),
        mostly_spoilt=N_("too many of the magnified views are spoilt to call it shallow"),
        unread_file=N_("1 file could not be read and may show a deeper part"),
        unread_files=N_("{count} files could not be read and may show a deeper part"),
    )


def _for_other_outcome(names: dict[str, str]) -> OutcomeWording:
    """A user's own word for an outcome, such as "yes", needs quotes inside a sentence."""
    return OutcomeWording(
        is_depth=False,
        title=tr("Prediction of “{outcome}”", **names),
        negative=tr("“{name}”", name=names["negative"]),
        positive=tr("“{name}”", name=names["positive"]),
        threshold=names["threshold"],
        likely_positive=tr("Likely: {positive}", **names),
        not_excluded=tr("Not excluded: {positive}", **names),
        likely_negative=tr("Likely: {negative}", **names),
        under_threshold=tr("Under the threshold for {positive}", **names),
        no_call=tr("No call: result unknown"),
        positive_meaning=tr("The call is “{positive}”.", **names),
        not_excluded_meaning=tr(
            "The call is “{positive}”, though “{negative}” is more likely. The threshold is set "
            "low, at {threshold}, so that fewer cases of “{positive}” are missed.",
            **names,
        ),
        negative_meaning=tr("The call is “{negative}”.", **names),
        no_call_meaning=tr(
            "This is not a negative result. The lesion may be “{positive}” or “{negative}”.",
            **names,
        ),
        probability_label=tr("Probability of “{positive}”", **names),
        probability_column="probability",
        lowers=tr("Lowers"),
        raises=tr("Raises"),
        close_ups_heading=tr("Vessels to look at"),
        pooling_note=tr("Pooled over the frames."),
        assumption=tr("All the frames of a result are assumed to show one lesion."),
        glossary="",
        too_little_seen=N_("too little of the mucosa is assessable for a negative call"),
        mostly_spoilt=N_("too many of the views are spoilt for a negative call"),
        unread_file=N_("1 file could not be read and may show more"),
        unread_files=N_("{count} files could not be read and may show more"),
    )
