"""The search for secondary objects, its mocks, and what is planted."""

from dataclasses import astuple
from typing import Any

from dsph_explorer.analysis.substructure.search import PARAMETER_CAPTIONS
from dsph_explorer.data.planting import Secondary
from dsph_explorer.errors import InputError
from dsph_explorer.state.settings.base import Limits, Scope, Setting, SettingGroup

MOST_PLANTED = 20
NULLS = {"realistic": "A realistic galaxy", "paper": "The paper's: one Gaussian"}
SHAPES = {"top_hat": "Top-hat", "king": "King", "plummer": "Plummer"}


def _objects(value: Any) -> tuple[tuple[Any, ...], ...]:
    if len(value) > MOST_PLANTED:
        raise InputError(f"At most {MOST_PLANTED} objects can be planted. Remove some first.")
    return tuple(astuple(item if isinstance(item, Secondary) else Secondary(*item)) for item in value)


def _prior(name: str, span: Limits = (-1, 1), valid: Limits = (-1e6, 1e6), log: bool = False) -> Setting[Limits | None]:
    about = "The search's prior. By default, the preset's."
    return Setting(
        PARAMETER_CAPTIONS[name], None, about, span=span, valid=valid, log=log, is_range=True, scope=Scope.GALAXY
    )


def _position(label: str) -> Setting[float | None]:
    about = "Where the box stands: by default on an object that was found. Give a value to fit one there anyway."
    return Setting(label, None, about, span=(-1, 1), valid=(-1e6, 1e6), scope=Scope.GALAXY)


def _size(label: str, about: str, span: Limits, largest: float = 1e6) -> Setting[float | None]:
    return Setting(label, None, about, span=span, valid=(1e-3, largest), log=True, scope=Scope.GALAXY)


class SubstructureSettings(SettingGroup):
    """The choices behind `Explorer.detection`."""

    search_null = Setting[str | None](
        "Null model",
        None,
        "What an object is weighed against. By default a realistic galaxy, or the paper's null if as_published is set.",
        options=NULLS,
    )
    cut = Setting[int](
        "Preset priors",
        2,
        "The paper's two sets of limits on the object's velocity and dispersion.",
        options={1: "Cut 1: cold objects", 2: "Cut 2: velocity offsets too"},
        releases=("search_v_secondary_kms", "search_sigma_secondary_kms"),
    )
    search_v_primary_kms = _prior("v_primary_kms")
    search_sigma_primary_kms = _prior("sigma_primary_kms")
    search_v_secondary_kms = _prior("v_secondary_kms")
    search_sigma_secondary_kms = _prior("sigma_secondary_kms")
    search_x_pc = _prior("x_pc")
    search_y_pc = _prior("y_pc")
    search_radius_pc = _prior("radius_pc", (1, 1e3), (1e-3, 1e6), log=True)
    search_fraction = _prior("fraction", (1e-6, 1), (1e-12, 1), log=True)
    shape = Setting[str]("Object's profile", "top_hat", "The profile that is searched for.", options=SHAPES)
    perspective = Setting[bool](
        "Fit perspective motion too", False, "Fit the velocity gradient as a free transverse motion."
    )
    residual_maps = Setting[bool](
        "Show what the null leaves", False, "Take the fitted null's velocity and dispersion from the maps."
    )
    window_arcmin = _size("Map window (arcmin)", "By default a quarter of the half-light radius.", (0.1, 30), 1e4)
    fewest_stars = Setting[int](
        "Fewest stars in a window", 7, "A window with fewer is left blank.", span=(2, 30), valid=(2, 1e5), is_whole=True
    )
    planted = Setting[tuple[tuple[Any, ...], ...]](
        "Planted objects",
        (),
        "Simulated objects among the stars: Secondary values.",
        parse=_objects,
        scope=Scope.GALAXY,
    )
    plant_radius_pc = _size(
        "Planted radius (pc)", "Of the next object planted, and of the sensitivity map's.", (5, 1000)
    )
    plant_v_offset_kms = Setting[float](
        "Planted velocity offset (km/s)", 0.0, "Its velocity less its host's.", span=(-30, 30)
    )
    plant_sigma_kms = Setting[float]("Planted σ (km/s)", 2.0, "Its dispersion.", span=(0, 20))
    plant_fraction = Setting[float](
        "Planted share at its centre", 0.85, "The share of the members there that belong to it.", span=(0, 1)
    )
    plant_shape = Setting[str]("Planted profile", "top_hat", "Its profile.", options=SHAPES)
    n_mocks = Setting[int](
        "Mocks",
        100,
        "100 can show a confidence of 99%. A paper needs 1000 or more.",
        span=(50, 4000),
        valid=(1, 20_000),
        log=True,
        is_whole=True,
    )
    box_pc = _size("Half-width of each box (pc)", "By default a sixth of the searched field's.", (5, 500))
    box_x1_pc = _position("Box 1: x (pc)")
    box_y1_pc = _position("Box 1: y (pc)")
    box_x2_pc = _position("Box 2: x (pc)")
    box_y2_pc = _position("Box 2: y (pc)")
    object_shown = Setting[int](
        "Describe",
        0,
        "The object that is described, and whose box a click moves.",
        options={0: "Object 1", 1: "Object 2"},
    )
