"""Figures as people read them: rates in per cent, and an interval in brackets."""

from collections.abc import Callable

ABSENT = "–"
_RATES = ("eer", "clip_eer", "false_alarm_rate", "miss_rate", "accuracy", "precision", "recall", "f1")
_HEADINGS = {
    "eer": "EER",
    "min_dcf": "minDCF",
    "act_dcf": "actDCF",
    "cllr": "Cllr",
    "false_alarm_rate": "false alarms",
    "miss_rate": "misses",
}


def percent(rate: float | None) -> str:
    return ABSENT if rate is None else f"{100 * rate:.1f} %"


def eer_text(record: object) -> str:
    """Such as `12.3 % (10.1 to 14.0)`, from a record with `eer`, `eer_low` and `eer_high`."""
    return percent(getattr(record, "eer", None)) + _interval(record, "eer", lambda rate: f"{100 * rate:.1f}")


def heading(figure: str) -> str:
    """A figure's name above a column of `figure_text`."""
    name = _HEADINGS.get(figure, figure)
    return f"{name} %" if figure in _RATES else name


def figure_text(record: object, figure: str, *, interval: bool = False, signed: bool = False) -> str:
    """One attribute of a record, for a table. A rate is in per cent, with two decimals as the field's papers have."""
    sign = "+" if signed else ""

    def number(value: float) -> str:
        return f"{100 * value:{sign}z.2f}" if figure in _RATES else f"{value:{sign}z.3f}"

    value = getattr(record, figure)
    if value is None:
        return ABSENT
    return number(value) + (_interval(record, figure, number) if interval else "")


def _interval(record: object, figure: str, number: Callable[[float], str]) -> str:
    low, high = getattr(record, f"{figure}_low", None), getattr(record, f"{figure}_high", None)
    return "" if low is None or high is None else f" ({number(low)} to {number(high)})"
