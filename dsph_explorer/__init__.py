"""Weigh dwarf spheroidal galaxies: membership, Jeans models and substructure.

Names load on first use, so that a script that only solves the Jeans equation never imports Panel.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "errors": "InputError",
    "models.anisotropy": "Anisotropy",
    "models.gravity": "Halo MassFollowsLight",
    "models.halos": "Burkert CoreNFW Cored Einasto NFW PseudoIsothermal Zhao",
    "models.jeans": "JeansModel sigma_los",
    "models.mond": "Mond RarMond StandardMond",
    "models.parameters": "parameter",
    "models.tracers": "Exponential King Plummer Sersic",
    "inference.priors": "LogUniform Uniform",
    "data.catalog": "Catalog",
    "data.download": "example fetch",
    "data.galaxy": "GALAXIES Galaxy",
    "data.planting": "Secondary plant",
    "data.reading.reader": "read_catalog",
    "data.simulation": "mystery_galaxy simulate",
    "analysis.dispersion": "dispersion_profile",
    "analysis.mass.fit": "compare_gravity fit_jeans",
    "analysis.membership.find": "find_members",
    "analysis.membership.plateau": "scan_star_mass",
    "analysis.membership.scoring": "compare_methods",
    "analysis.substructure.campaigns": "calibrate injection_test sensitivity_map",
    "analysis.substructure.detection": "detect detect_pair",
    "analysis.substructure.maps": "kinematic_maps",
    "analysis.substructure.nature": "describe_object",
    "analysis.substructure.perspective": "fit_perspective",
    "state.explorer": "Explorer",
    "app.shell": "dashboard panel",
    "widgets": "controls",
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
