"""Large numbers in words, written the same way on every page and in every summary."""

import math

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def power_of_ten(exponent: int) -> str:
    """Ten to this power, as in "10⁷"."""
    return "10" + str(exponent).translate(_RAISED)


def scientific_text(value: float, limits: tuple[float, float] | None = None, unit: str = "") -> str:
    """A number to three figures, with a power of ten that its limits share.

    Parameters
    ----------
    value
        From 0.01 to 999 it is written out with no power.
    limits
        The lower and upper limit, in the same unit.
    unit
        Follows the number.

    Returns
    -------
    str
        Such as "2.25 × 10⁷ L☉" or "2.25 (2.01 to 2.50) × 10⁷ L☉".
    """
    # Taken after rounding, so that 9.999e6 reads 1.00 × 10⁷.
    exponent = int(f"{value:.2e}".partition("e")[2]) if math.isfinite(value) else 0
    exponent = 0 if -2 <= exponent <= 2 else exponent

    def figures(number: float) -> str:
        scaled = float(f"{number / 10.0**exponent:.3g}")
        return f"{scaled:.0f}" if abs(scaled) >= 100 else f"{scaled:#.3g}" if abs(scaled) >= 1 else f"{scaled:.2g}"

    text = f"{value / 10.0**exponent:#.3g}".rstrip(".")
    text += "" if limits is None else f" ({figures(limits[0])} to {figures(limits[1])})"
    text += f" × {power_of_ten(exponent)}" if exponent else ""
    return f"{text} {unit}".strip()


def mass_text(mass_msun: float, limits_msun: tuple[float, float] | None = None) -> str:
    """A mass in solar masses with its limits if any, as in "2.25 (2.01 to 2.50) × 10⁷ M☉"."""
    return scientific_text(mass_msun, limits_msun, "M☉")
