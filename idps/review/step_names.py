"""Describe a step for undo and redo. It is stored in English, and translated where it is shown."""

from idps.corrections import Edit

# For one frame, and for several.
_SWITCH_STEPS: dict[tuple[str, object], tuple[str, str]] = {
    ("left_out", True): ("leaving out 1 frame", "leaving out {count} frames"),
    ("left_out", False): ("putting back 1 frame", "putting back {count} frames"),
    ("taken_in", True): ("taking in 1 frame", "taking in {count} frames"),
    ("taken_in", False): ("rejecting 1 frame", "rejecting {count} frames"),
    ("checked", True): ("confirming 1 frame", "confirming {count} frames"),
    ("checked", False): ("withdrawing 1 confirmation", "withdrawing {count} confirmations"),
}
_VALUE_STEPS = {
    "flatness": ("setting the surface", "setting the surface of {count} frames"),
    "background_color": ("setting the background", "setting the background of {count} frames"),
    "um_per_px": ("setting the scale", "setting the scale of {count} frames"),
}


def setting(name: str, value: object, count: int) -> str:
    """Describe setting a switch or a value of `count` frames."""
    one, many = _VALUE_STEPS.get(name) or _SWITCH_STEPS[name, value]
    return one if count == 1 else many.format(count=f"{count:,}")


def regrouping(count: int) -> str:
    return "regrouping 1 frame" if count == 1 else f"regrouping {count:,} frames"


def splitting(count: int) -> str:
    return f"splitting a lesion into {count} parts"


def retracting(edit: Edit) -> str:
    return f"taking back “{edit.describe()}”"
