"""Every choice that a user can make, declared once for the controls, the URL and the settings file."""

import re
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass
from numbers import Real
from typing import Any

from dsph_explorer.analysis.mass.space import BETA_RISE, STELLAR_PARAMETERS, TRACERS
from dsph_explorer.analysis.membership.field import WINDOW_KMS
from dsph_explorer.analysis.membership.find import METHODS, STAR_MASS_LIMITS_MSUN
from dsph_explorer.analysis.membership.plateau import PLATEAU_RULES
from dsph_explorer.analysis.substructure.search import PARAMETER_CAPTIONS
from dsph_explorer.data.planting import Secondary
from dsph_explorer.errors import InputError, choose, require_between
from dsph_explorer.models.gravity import GRAVITIES, Halo
from dsph_explorer.models.mond import Mond
from dsph_explorer.models.parameters import Parameter, parameters_of

Limits = tuple[float, float]
MOST_PLANTED = 20


@dataclass(frozen=True)
class Setting:
    """A default of None means "automatic": the value then follows from the stars."""

    label: str
    default: Any = None
    options: Mapping[Any, str] | None = None
    # The slider's span. A typed value may go beyond it, as far as `valid`.
    span: Limits | None = None
    valid: Limits | None = None
    log: bool = False
    is_whole: bool = False
    is_range: bool = False
    # Whether it describes one galaxy, and so is put aside when another is chosen.
    per_galaxy: bool = False
    # For values that have no control: checks one, and gives its hashable form.
    parse: Callable[[Any], Any] | None = None

    def checked(self, name: str, value: Any) -> Any:
        if value is None and self.default is None:
            return None
        try:
            if self.parse:
                return self.parse(value)
            if self.options is not None:
                choose(name, value, self.options)
                return value
            if self.span is None:
                if not isinstance(value, type(self.default)):
                    raise TypeError
                return value
            numbers = tuple(value) if self.is_range else (value,)
            if len(numbers) != 1 + self.is_range or not all(isinstance(number, Real) for number in numbers):
                raise TypeError
        except (TypeError, AttributeError):
            raise InputError(f"{name} cannot be {str(value)[:60]!r}.") from None
        for number in numbers:
            require_between(name, number, *(self.valid or self.span))
        if self.is_range:
            return float(numbers[0]), float(numbers[1])
        return round(value) if self.is_whole else float(value)


def _objects(value: Any) -> tuple[tuple[Any, ...], ...]:
    if len(value) > MOST_PLANTED:
        raise InputError(f"At most {MOST_PLANTED} objects can be planted. Remove some first.")
    return tuple(astuple(item if isinstance(item, Secondary) else Secondary(*item)) for item in value)


def _ids(value: Any) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(map(str, value))


def _pinned(value: Any) -> tuple[tuple[str, Any], ...] | None:
    known = all_settings()
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 and pair[0] != "pinned" for pair in value):
        raise TypeError
    return tuple((name, choose("setting", name, known).checked(name, own)) for name, own in value)


def _from_parameter(declared: Parameter, default: float | None, label: str = "", span: Limits | None = None) -> Setting:
    valid = (max(declared.valid[0], 1e-30), declared.valid[1]) if declared.log else declared.valid
    return Setting(
        label or declared.caption, default, None, span or declared.limits, valid, declared.log, per_galaxy=True
    )


def _prior(declared: Parameter) -> Setting:
    span = (
        (declared.limits[0] / 4, declared.limits[1] * 4)
        if declared.log and declared.valid[1] > 1e5
        else declared.limits
    )
    valid = _from_parameter(declared, None).valid
    return Setting(
        "Prior: " + re.sub(r"^(Halo density|Halo|Anisotropy) ", "", declared.caption),
        None,
        None,
        span,
        valid,
        declared.log,
        is_range=True,
        per_galaxy=True,
    )


def _own(label: str, default: Any = None, **options: Any) -> Setting:
    return Setting(label, default, per_galaxy=True, **options)


_ANYWHERE = {"span": (-1.0, 1.0), "valid": (-1e6, 1e6)}
_SHAPES = {"top_hat": "Top-hat", "king": "King", "plummer": "Plummer"}
_FIXED = {
    "source": Setting("Stars", "sim:fornax"),
    "page": Setting("Page", "membership"),
    "dark": Setting("Dark", False),
    "seed": Setting("Seed of the simulation", 1, span=(0, 100), valid=(0, 2**31), is_whole=True),
    "sampler_seed": Setting("Seed of samplers and mocks", 0, span=(0, 100), valid=(0, 2**31), is_whole=True),
    "foreground_fraction": _own("Milky Way share of the stars", span=(0, 0.9)),
    "unbound_fraction": _own("Unbound share of the rest", 0.02, span=(0, 0.5)),
    "paper_objects": Setting("Simulate the paper's two objects", True),
    "reveal": _own("Reveal the truth", False),
    "pinned": _own("Pinned settings", parse=_pinned),
    # Membership
    "star_mass_msun": _own("Star mass m (M☉)", span=(1e3, 1e8), valid=STAR_MASS_LIMITS_MSUN, log=True),
    "method": Setting("Method", "caustic", METHODS),
    "plateau_rule": Setting("Plateau nodes", "tolerance", PLATEAU_RULES),
    "window_kms": _own("Velocity window ± (km/s)", WINDOW_KMS, span=(20, 300), valid=(1, 1e4)),
    "v_guess_kms": _own("Velocity peak (km/s)", span=(-400, 400), valid=(-1e4, 1e4)),
    "excluded": _own("Excluded stars", (), parse=_ids),
    "show_published": Setting("Show the paper's plain rms", True),
    "bins": _own("Bins", span=(1, 40), is_whole=True),
    # Mass
    "beta": _from_parameter(STELLAR_PARAMETERS["beta"], 0.0, span=(-3, 0.95)),
    "mond_beta": _from_parameter(STELLAR_PARAMETERS["beta"], None, "β for MOND alone", (-3, 0.95)),
    "beta_rise": _from_parameter(BETA_RISE, 0.0),
    "beta_radius_pc": _from_parameter(STELLAR_PARAMETERS["beta_radius_pc"], 300.0),
    "mass_to_light": _from_parameter(STELLAR_PARAMETERS["mass_to_light"], 2.0, "M/L in MOND (M☉/L☉)", (0.2, 100)),
    "as_published": Setting("Fit as published", False),
    "tracer": Setting("Light profile", "plummer", TRACERS),
    "sersic_index": _own("Sérsic index", 1.0, span=(0.5, 4)),
    "chi2_of": Setting(
        "χ² profile of",
        "halo beta",
        {
            "halo beta": "Halo: β",
            "halo rho_msun_pc3": "Halo: density",
            "halo radius_pc": "Halo: radius",
            "mond beta": "MOND: β",
            "mond mass_to_light": "MOND: M/L",
        },
    ),
    "anisotropy": Setting(
        "Anisotropy",
        "constant",
        {"constant": "Constant", "osipkov_merritt": "Osipkov-Merritt", "general": "Generalised"},
    ),
    "marginalise": Setting("Let distance, size and light vary", False),
    **{f"prior_{name}": _prior(declared) for name, declared in STELLAR_PARAMETERS.items()},
    # Substructure
    "cut": Setting("Preset priors", 2, {1: "Cut 1: cold objects", 2: "Cut 2: velocity offsets too"}),
    **{f"search_{name}": _own(caption, is_range=True, **_ANYWHERE) for name, caption in PARAMETER_CAPTIONS.items()},
    "search_radius_pc": _own(
        PARAMETER_CAPTIONS["radius_pc"], is_range=True, log=True, span=(1, 1e3), valid=(1e-3, 1e6)
    ),
    "search_fraction": _own(PARAMETER_CAPTIONS["fraction"], is_range=True, log=True, span=(1e-6, 1), valid=(1e-12, 1)),
    "shape": Setting("Object's profile", "top_hat", _SHAPES),
    "perspective": Setting("Fit perspective motion too", False),
    "window_arcmin": _own("Map window (arcmin)", span=(0.1, 30), valid=(1e-3, 1e4), log=True),
    "fewest_stars": Setting("Fewest stars in a window", 7, span=(2, 30), valid=(2, 1e5), is_whole=True),
    "planted": _own("Planted objects", (), parse=_objects),
    "plant_radius_pc": _own("Planted radius (pc)", span=(5, 1000), valid=(1e-3, 1e6), log=True),
    "plant_v_offset_kms": Setting("Planted velocity offset (km/s)", 0.0, span=(-30, 30)),
    "plant_sigma_kms": Setting("Planted σ (km/s)", 2.0, span=(0, 20)),
    "plant_fraction": Setting("Planted share at its centre", 0.85, span=(0, 1)),
    "plant_shape": Setting("Planted profile", "top_hat", _SHAPES),
    "n_mocks": Setting("Mocks", 1000, span=(50, 4000), valid=(1, 20_000), log=True, is_whole=True),
    "box_pc": _own("Half-width of each box (pc)", span=(5, 500), valid=(1e-3, 1e6), log=True),
    **{f"box_{axis}{k}_pc": _own(f"Box {k}: {axis} (pc)", **_ANYWHERE) for k in (1, 2) for axis in "xy"},
    "object_shown": Setting("Describe", 0, {0: "Object 1", 1: "Object 2"}),
}


def all_settings() -> dict[str, Setting]:
    """The fixed settings, and those that the registered gravity models bring with them."""

    def among(base: type) -> dict[str, str]:
        return {key: kind.label for key, kind in GRAVITIES.items() if issubclass(kind, base)}

    settings = {
        "halo": Setting("Halo", "cored", among(Halo)),
        "mond": Setting("MOND function", "mond", among(Mond)),
        "gravity": Setting("Gravity", "cored", among(object)),
    }
    for kind in GRAVITIES.values():
        for name, declared in parameters_of(kind).items():
            is_automatic = name in ("rho_msun_pc3", "radius_pc")
            settings.setdefault(name, _from_parameter(declared, None if is_automatic else declared.start))
            if declared.free:
                settings.setdefault(f"prior_{name}", _prior(declared))
    return settings | _FIXED


def galaxy_defaults(settings: Mapping[str, Setting]) -> dict[str, Any]:
    return {name: setting.default for name, setting in settings.items() if setting.per_galaxy}
