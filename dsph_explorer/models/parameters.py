"""How a component of a model declares its parameters, once, for the fits and the controls to read."""

import threading
from dataclasses import MISSING, dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

from dsph_explorer.caching import cached
from dsph_explorer.errors import InputError, require_between

if TYPE_CHECKING:
    from dsph_explorer.models.tracers import Tracer

Limits = tuple[float, float]
_DECLARING = threading.Lock()


@dataclass(frozen=True)
class Parameter:
    """What `parameter` declared. The attributes are its arguments."""

    label: str
    unit: str
    limits: Limits
    start: float
    log: bool
    free: bool
    valid: Limits
    symbol: str = ""
    half_light_radii: Limits | None = None
    is_anisotropy: bool = False
    can_be_fitted: bool = True
    is_standard_normal: bool = False
    has_slider: bool = True

    @property
    def caption(self) -> str:
        """The label, with the unit."""
        return f"{self.label} ({self.unit})" if self.unit else self.label


def parameter(
    label: str,
    unit: str,
    limits: Limits,
    *,
    default: Any = MISSING,
    start: float | None = None,
    log: bool = True,
    free: bool = True,
    valid: Limits | None = None,
    symbol: str = "",
    half_light_radii: Limits | None = None,
    is_anisotropy: bool = False,
    can_be_fitted: bool = True,
    is_standard_normal: bool = False,
    has_slider: bool = True,
) -> Any:
    """Declare a parameter of a tracer, an anisotropy or a gravity. It gets a slider and a prior.

    Parameters
    ----------
    label, unit : str
        As controls and tables show them. The unit may be empty.
    limits : (float, float)
        The slider's span, and that of the default prior.
    default : float, optional
        The value when the constructor is given none.
    start : float, optional
        Where the slider starts, and the value that a fit holds. By default `default`, or the middle of `limits`.
    log : bool
        Whether the slider and the prior are even in the logarithm.
    free : bool
        Whether fits vary it unless told otherwise.
    valid : (float, float), optional
        The values for which the model means something. By default any positive one if `log`, and otherwise `limits`.
    symbol : str
        A name short enough for the axes of a corner plot. By default `label`.
    half_light_radii : (float, float), optional
        For a radius: the default prior of star-by-star fits, in projected half-light radii.
    is_anisotropy : bool
        For a β: the prior is flat in β / (2 - β), which gives radial and tangential orbits equal room.
    can_be_fitted : bool
        False if the formulae cannot take a column of values for it. It can then only be set.
    is_standard_normal : bool
        For a measurement error in standard deviations: the prior is a unit Gaussian.
    has_slider : bool
        False if the dashboard must leave it alone, because the galaxy or the model's definition sets it.

    Returns
    -------
    dataclasses.Field
        Typed as `Any`, like `dataclasses.field`, so that it can stand where a float is declared.
    """
    if not limits[0] < limits[1] or (log and limits[0] <= 0):
        mend = " Give log=False if it can be 0 or less." if log and limits[0] <= 0 else ""
        raise InputError(f"The limits of {label!r} cannot be {limits}.{mend}")
    if start is None:
        middle = (limits[0] * limits[1]) ** 0.5 if log else sum(limits) / 2
        start = middle if default is MISSING else default
    valid = valid or ((min(limits[0], 1e-12), max(limits[1], 1e12)) if log else limits)
    declared = Parameter(
        label, unit, limits, start, log, free and can_be_fitted, valid, symbol or label, half_light_radii,
        is_anisotropy, can_be_fitted, is_standard_normal, has_slider,
    )  # fmt: skip
    return field(default=default, metadata={"parameter": declared})


@cached(256)
def parameters_of(kind: type) -> dict[str, Parameter]:
    """The parameters that a class declares or inherits.

    Parameters
    ----------
    kind : subclass of Component

    Returns
    -------
    dict of str to Parameter
        In the order of the constructor's arguments. It is shared: do not change it.
    """
    # A class written without @dataclass becomes one here, on first use. It cannot be done when the class is
    # defined, because a decorator that the user did write runs later still, and would find the fields gone.
    with _DECLARING:
        for base in reversed(kind.__mro__):
            if issubclass(base, Component) and "__dataclass_fields__" not in vars(base):
                _make_dataclass(base)
    return {f.name: f.metadata["parameter"] for f in fields(kind) if "parameter" in f.metadata}


def is_built_in(kind: type) -> bool:
    """Whether a class is this package's own, and not a user's."""
    return kind.__module__.startswith("dsph_explorer.")


def _declared_instance(kind: type, *_: object, **__: object) -> object:
    parameters_of(kind)
    return object.__new__(kind)


def _make_dataclass(kind: type) -> None:
    for name, value in list(vars(kind).items()):
        if "parameter" in getattr(value, "metadata", ()):
            kind.__annotations__.setdefault(name, float)
    dataclass(frozen=True)(kind)


@dataclass(frozen=True)
class Component:
    """Base of tracers, anisotropies and gravities: a frozen dataclass whose fields are made by `parameter`.

    A subclass need not be decorated. If it is declared with ``key=``, fits accept that key and the dashboard's
    menus offer its ``label=``.

    Attributes
    ----------
    key, label : str
        By default the name of the class.
    namespace : str
        What comes before the dot in the full names of its parameters.
    """

    key: ClassVar[str]
    label: ClassVar[str]
    namespace: ClassVar[str]
    registry: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, key: str = "", label: str = "") -> None:
        cls.key, cls.label = key or cls.__name__, label or cls.__name__
        if key:
            cls.registry[key] = cls
        if not is_built_in(cls):
            cls.__new__ = staticmethod(_declared_instance)  # type: ignore[assignment]

    def __post_init__(self) -> None:
        for name, declared in parameters_of(type(self)).items():
            value, (low, high) = getattr(self, name), declared.valid
            if type(value) not in (float, int) or not low < value < high:  # spares most calls, which sliders feel
                require_between(name, value, low, high)

    @classmethod
    def at_start(cls, **values: Any) -> Self:
        """An instance whose parameters have their starting values, except for those given by name."""
        return cls(**{name: declared.start for name, declared in parameters_of(cls).items()} | values)

    def varied(self, **values: Any) -> Self:
        """An unchecked copy whose parameters may be columns of shape (models, 1), so that formulae give a batch."""
        batch = object.__new__(type(self))
        # Fields only: what was cached for the old values must not be carried over.
        batch.__dict__.update({name: vars(self)[name] for name in _field_names(type(self))}, **values)
        return batch

    def plain(self) -> Any:
        """The same thing as its most general class, where this one only parametrises that differently."""
        return self

    def scaled_limits(self, tracer: "Tracer") -> dict[str, Limits]:
        """Default priors that follow the galaxy's size.

        Parameters
        ----------
        tracer : Tracer
            The galaxy's light.

        Returns
        -------
        dict
            Limits in pc, by the names of those parameters that have such a prior.
        """
        spans = {name: declared.half_light_radii for name, declared in parameters_of(type(self)).items()}
        return {name: rounded_limits(span, tracer.half_light_pc) for name, span in spans.items() if span}


@cached(256)
def _field_names(kind: type) -> tuple[str, ...]:
    return tuple(each.name for each in fields(kind))


def rounded_limits(span: Limits, unit_pc: float) -> Limits:
    """`span` times `unit_pc`, to the two figures in which a prior is quoted."""
    return float(f"{span[0] * unit_pc:.2g}"), float(f"{span[1] * unit_pc:.2g}")
