"""How a model declares its parameters, once, for the fits and the controls to read."""

from dataclasses import MISSING, dataclass, field, fields
from typing import Any, Self

from dsph_explorer.caching import remembered
from dsph_explorer.errors import require_between


@dataclass(frozen=True)
class Parameter:
    label: str
    unit: str
    # The slider's span and the default prior.
    limits: tuple[float, float]
    # Where a slider starts.
    start: float
    log: bool
    # Whether fits vary it unless told otherwise.
    free: bool
    # The values for which the model means something.
    valid: tuple[float, float]

    @property
    def caption(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


def parameter(
    label: str,
    unit: str,
    limits: tuple[float, float],
    *,
    default: Any = MISSING,
    start: float | None = None,
    log: bool = True,
    free: bool = True,
    valid: tuple[float, float] | None = None,
) -> Any:
    """A dataclass field with a slider and, if `free`, a prior that is flat (in the log, if `log`) in `limits`."""
    if start is None:
        middle = (limits[0] * limits[1]) ** 0.5 if log else sum(limits) / 2
        start = middle if default is MISSING else default
    valid = valid or ((1e-12, 1e12) if log else limits)
    return field(default=default, metadata={"parameter": Parameter(label, unit, limits, start, log, free, valid)})


@remembered(256)
def parameters_of(model: type) -> dict[str, Parameter]:
    return {f.name: f.metadata["parameter"] for f in fields(model) if "parameter" in f.metadata}


@dataclass(frozen=True)
class Model:
    """Base of everything that has declared parameters."""

    def __post_init__(self) -> None:
        for name, declared in parameters_of(type(self)).items():
            require_between(name, getattr(self, name), *declared.valid)

    def varied(self, **values: Any) -> Self:
        """A copy whose parameters may be columns of shape (models, 1), so that formulae give a batch."""
        batch = object.__new__(type(self))
        batch.__dict__.update(self.__dict__, **values)
        return batch
