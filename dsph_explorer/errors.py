"""The error raised for input that cannot be used, and the common checks that raise it."""

import math
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the mend."""


class NotApplicable(InputError):
    """A view has nothing to show for these choices, which is nobody's fault."""


def require_between(name: str, value: float, low: float, high: float = math.inf) -> None:
    """Refuse a value that is not a finite number within [low, high]."""
    try:
        if low <= value <= high and math.isfinite(value):
            return
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a plain number, not {value!r}.") from None
    limits = f"between {low:g} and {high:g}" if high < math.inf else f"finite and at least {low:g}"
    raise InputError(f"{name} must be {limits}, not {value:g}.")


def choose(what: str, key: str, options: Mapping[str, T]) -> T:
    """Look up `key`, or list what could have been asked for."""
    if key not in options:
        raise InputError(f"Unknown {what} {key!r}. Choose one of: {', '.join(options)}.")
    return options[key]
