"""How a setting is declared: once, for attributes, controls, the address and the settings file.

`Setting` does the job of a `param.Parameter`, but `param` is not used, for three reasons. One declaration must serve
both the changing `Explorer` and its frozen snapshots. Several settings must change as one step, from any thread, which
`param`'s watchers do not promise. And the state must load without Panel's stack, for the command line.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from enum import Enum
from numbers import Real
from typing import Any, Generic, Self, TypeVar, overload

from dsph_explorer.errors import InputError, choose, require_between
from dsph_explorer.models.parameters import Parameter

T = TypeVar("T")
Limits = tuple[float, float]


class Scope(Enum):
    """What a choice is about. When that changes, the choice is put aside, and comes back with it."""

    # How to analyse, whichever galaxy it is.
    SESSION = "session"
    # One source of stars, such as its star mass or its priors.
    GALAXY = "galaxy"
    # One seed of a simulated source, such as whether its truth is revealed.
    SEED = "seed"
    # These very stars, such as which are excluded: any change to a simulation draws others.
    STARS = "stars"


@dataclass(eq=False)
class Setting(Generic[T]):
    """One choice. As an attribute of a `SettingGroup` it reads and writes that object's value.

    Attributes
    ----------
    label : str
        The control's caption, with its unit.
    default
        None means automatic: the value then follows from the stars.
    about : str
        One sentence for ``help`` and tooltips.
    options : mapping, optional
        The values that a menu offers, with their captions.
    span, valid : tuple of float, optional
        The slider's ends, and how far beyond them a typed value may go.
    log, is_whole, is_range : bool
        Whether the slider is logarithmic, takes whole numbers, or has two handles.
    scope : Scope
    redraws : bool
        Whether simulated stars depend on it.
    releases : tuple of str
        Settings that go back to their defaults when this one changes.
    aliases : tuple of str
        Other names that it answers to, such as a parameter's name without its namespace.
    parse : callable, optional
        For a value that has no control: checks one, and gives its hashable form.
    """

    label: str
    default: Any = None
    about: str = ""
    _: KW_ONLY
    options: Mapping[Any, str] | None = None
    span: Limits | None = None
    valid: Limits | None = None
    log: bool = False
    is_whole: bool = False
    is_range: bool = False
    scope: Scope = Scope.SESSION
    redraws: bool = False
    releases: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    parse: Callable[[Any], Any] | None = None
    name: str = ""

    def __set_name__(self, _: type, name: str) -> None:
        self.name, self.__doc__ = name, self.about or self.label

    @overload
    def __get__(self, holder: None, kind: type) -> Self: ...
    @overload
    def __get__(self, holder: "SettingGroup", kind: type) -> T: ...
    def __get__(self, holder: "SettingGroup | None", kind: type) -> "Self | T":
        return self if holder is None else holder.values[self.name]

    def __set__(self, holder: "SettingGroup", value: T) -> None:
        holder.update(**{self.name: value})

    def checked(self, value: Any) -> T:
        """`value` in the form in which it is kept.

        Raises
        ------
        InputError
            If this setting cannot take it.
        """
        try:
            return self._converted(value)
        except (TypeError, AttributeError, OverflowError):
            raise InputError(f"{self.name} cannot be {str(value)[:60]!r}.") from None

    def _converted(self, value: Any) -> Any:
        if value is None and self.default is None:
            return None
        if self.parse:
            return self.parse(value)
        if self.options is not None:
            return choose(self.name, value, {option: option for option in self.options})
        if self.span is None:
            if not isinstance(value, type(self.default)):
                raise TypeError
            return value
        numbers = tuple(value) if self.is_range else (value,)
        if len(numbers) != 1 + self.is_range or not all(isinstance(number, Real) for number in numbers):
            raise TypeError
        for number in numbers:
            require_between(self.name, number, *(self.valid or self.span))
        if self.is_range:
            return float(numbers[0]), float(numbers[1])
        return round(value) if self.is_whole else float(value)


class SettingGroup:
    """Base of the classes that declare settings as attributes."""

    @property
    def values(self) -> Mapping[str, Any]:
        """Every setting's value, by name."""
        raise NotImplementedError

    def update(self, **settings: Any) -> None:
        """Change settings. Only an `Explorer` can."""
        raise AttributeError("A snapshot is frozen. Use its `changed`, or set the explorer's attribute.")


class Declared(Mapping[str, Setting[Any]]):
    """Settings by name. Iterating gives each one's full name; looking one up takes an alias too."""

    def __init__(self, settings: Iterable[Setting[Any]]) -> None:
        self._by_name = {setting.name: setting for setting in settings}
        self._by_alias = {alias: each for each in self._by_name.values() for alias in each.aliases} | self._by_name
        self.defaults = {name: setting.default for name, setting in self._by_name.items()}

    # By identity, so that what follows from the declarations can be cached.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __getitem__(self, name: str) -> Setting[Any]:
        return self._by_alias[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def __repr__(self) -> str:
        return "\n".join(f"{name} = {each.default!r}: {each.about or each.label}" for name, each in self.items())

    def checked(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """These values under their full names, each as `Setting.checked` gives it."""
        found = {choose("setting", name, self): value for name, value in settings.items()}
        return {setting.name: setting.checked(value) for setting, value in found.items()}


def value_setting(name: str, declared: Parameter, **changes: Any) -> Setting[Any]:
    """The slider for a model's parameter. `changes` are fields of `Setting` that differ from the declaration's."""
    valid = (max(declared.valid[0], 1e-30), declared.valid[1]) if declared.log else declared.valid
    slider = Setting[Any](
        declared.caption, declared.start, span=declared.limits, valid=valid, log=declared.log, scope=Scope.GALAXY
    )
    return replace(slider, name=name, **changes)
