"""What a control should show: the value in force where the setting is automatic, and a span that suits the stars."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from dsph_explorer.caching import cached
from dsph_explorer.errors import InputError
from dsph_explorer.state import mass, membership, populations, posterior, sources, substructure
from dsph_explorer.state.rules import ControlRule
from dsph_explorer.state.settings import Declared, Limits, Setting
from dsph_explorer.state.snapshot import Snapshot

SLIDER_STEPS = 100


AREAS = (sources, membership, mass, posterior, populations, substructure)


@cached(64)
def _rules(declared: Declared) -> dict[str, ControlRule]:
    """They differ between explorers only where a model was defined in between."""
    return {name: rule for area in AREAS for name, rule in area.control_rules().items()}


@dataclass(frozen=True)
class SliderScale:
    """Between a setting's values and a slider's positions, which are logarithms where the setting says so."""

    setting: Setting[Any]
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
    def of(cls, snapshot: Snapshot, name: str) -> "Shown":
        """The state of the named setting's control."""
        setting, chosen = snapshot.declared[name], snapshot[name]
        rule = _rules(snapshot.declared).get(setting.name, ControlRule())
        limits = rule.span(snapshot) if rule.span else setting.span
        value = rule.automatic(snapshot) if chosen is None and rule.automatic else chosen
        return cls(chosen, value, limits and SliderScale(setting, limits))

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


def typed_value(text: str, setting: Setting[Any]) -> Any:
    """An empty box means the default."""
    numbers = typed_numbers(text)
    if numbers and len(numbers) != 1 + setting.is_range:
        raise InputError(f"{setting.label} takes {'two numbers, as in 1 to 5' if setting.is_range else 'one number'}.")
    return setting.default if not numbers else numbers if setting.is_range else numbers[0]
