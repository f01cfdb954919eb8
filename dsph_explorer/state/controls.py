"""What a control should show: the value in force where the setting is automatic, and a span that suits the stars."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from dsph_explorer.analysis.substructure.maps import default_window_arcmin
from dsph_explorer.data.truth import Origin
from dsph_explorer.errors import InputError
from dsph_explorer.state import mass, substructure
from dsph_explorer.state.settings import Limits, Setting
from dsph_explorer.state.snapshot import Snapshot

SLIDER_STEPS = 100


def automatic_value(now: Snapshot, name: str) -> Any:
    if name.startswith("prior_"):
        prior = mass.posterior_space(now).priors[name.removeprefix("prior_")]
        return prior.low, prior.high  # type: ignore[union-attr]
    if name.startswith("search_"):
        return getattr(substructure.preset(now), name.removeprefix("search_"))
    if name.startswith(("box_x", "box_y")):
        return substructure.box_centres(now)[name]
    truth = now.stars.truth
    return {
        "star_mass_msun": lambda: now.star_mass_msun,
        "v_guess_kms": lambda: round(now.extent.peak_kms),
        "foreground_fraction": lambda: round(float(np.mean(truth.origin == Origin.FOREGROUND)), 2) if truth else 0,
        "bins": lambda: len(now.profile().radius_pc),
        "mond_beta": lambda: now["beta"],
        "rho_msun_pc3": lambda: mass.halo_guess(now)[name],
        "radius_pc": lambda: mass.halo_guess(now)[name],
        "window_arcmin": lambda: default_window_arcmin(substructure.stars(now)),
        "plant_radius_pc": lambda: substructure.object_to_plant(now).radius_pc,
        "box_pc": lambda: round(substructure.preset(now).x_pc[1] / 6),
    }[name]()


def span(now: Snapshot, name: str, setting: Setting) -> Limits | None:
    """Slider spans for the search are the widest preset's, with half as much again on each side."""
    if name.startswith(("box_x", "box_y")):
        return getattr(substructure.preset(now, 2), f"{name[4]}_pc")
    if not name.startswith("search_") or name == "search_fraction":
        return setting.span
    low, high = getattr(substructure.preset(now, 2), name.removeprefix("search_"))
    if setting.log:
        return low / 2, 2 * high
    margin = (high - low) / 2
    return max(low - margin, 0) if "sigma" in name else low - margin, high + margin


@dataclass(frozen=True)
class SliderScale:
    """Between a setting's values and a slider's positions, which are logarithms where the setting says so."""

    setting: Setting
    limits: Limits

    def position(self, value: float) -> float:
        """Clamped to the slider's span."""
        value = min(max(value, self.limits[0]), self.limits[1])
        return math.log10(value) if self.setting.log else value

    @property
    def ends(self) -> Limits:
        return self.position(self.limits[0]), self.position(self.limits[1])

    @property
    def step(self) -> float:
        if self.setting.is_whole and not self.setting.log:
            return 1
        rough = (self.ends[1] - self.ends[0]) / SLIDER_STEPS
        decade = 10.0 ** math.floor(math.log10(rough))
        return decade * min((1, 2, 5, 10), key=lambda round_step: abs(math.log(round_step * decade / rough)))

    def value(self, position: Any) -> Any:
        if np.ndim(position):
            return tuple(map(self.value, position))
        value = float(f"{10**position:.3g}") if self.setting.log else round(position, 9)
        return min(max(value, self.limits[0]), self.limits[1])


@dataclass(frozen=True)
class Shown:
    """One control's state. `chosen` is the setting itself, and None where `value` is automatic."""

    chosen: Any
    value: Any
    scale: SliderScale | None

    @classmethod
    def of(cls, now: Snapshot, name: str) -> "Shown":
        setting, chosen = now.declared[name], now[name]
        limits = span(now, name, setting)
        return cls(
            chosen, automatic_value(now, name) if chosen is None else chosen, limits and SliderScale(setting, limits)
        )

    @property
    def text(self) -> str:
        return " to ".join(map(as_text, np.atleast_1d(self.value)))

    @property
    def position(self) -> Any:
        assert self.scale
        return (
            tuple(map(self.scale.position, sorted(self.value)))
            if self.scale.setting.is_range
            else self.scale.position(self.value)
        )

    def differs_from(self, position: Any) -> bool:
        """Whether a slider must be moved. One that its user has just moved never is, so it cannot jump back."""
        assert self.scale
        return bool(np.abs(np.subtract(position, self.position)).max() > self.scale.step / 4)


def as_text(value: float) -> str:
    text = f"{value:.3g}" if abs(value) >= 1e5 and float(f"{value:.3g}") == value else f"{value:.7g}"
    return text.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")


def typed_numbers(text: str) -> tuple[float, ...]:
    """Numbers with either decimal mark, apart by spaces, ", " or "to"."""
    if re.search(r"[1-9]\d*,\d{3}\b", text):
        raise InputError(f"{text!r} could be read two ways. Type it without a thousands separator.")
    try:
        words = re.split(r"\s*to\s*|[,;]?\s+|;", text.strip().replace("−", "-"))
        return tuple(float(word.replace(",", ".")) for word in words if word)
    except ValueError:
        raise InputError(f"{text!r} is not a number. Type one like 0.5 or 5.5e5.") from None


def typed_value(text: str, setting: Setting) -> Any:
    """An empty box means the default."""
    numbers = typed_numbers(text)
    if numbers and len(numbers) != 1 + setting.is_range:
        raise InputError(f"{setting.label} takes {'two numbers, as in 1 to 5' if setting.is_range else 'one number'}.")
    return setting.default if not numbers else numbers if setting.is_range else numbers[0]
