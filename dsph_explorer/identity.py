"""What a result depends on: one frozen spec, and a digest of all the data.

Caches, jobs, checkpoints and saved results are all keyed by `Spec.key`. It is derived from the spec's fields, never
listed by hand, so a new option cannot be forgotten.
"""

import hashlib
import uuid
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from numbers import Integral, Real
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from dsph_explorer.blas import one_blas_thread
from dsph_explorer.caching import cached
from dsph_explorer.progress import OnProgress, ignore_progress

Data = TypeVar("Data")
Result = TypeVar("Result")

_USER_CLASSES: WeakKeyDictionary[type, str] = WeakKeyDictionary()


def _class_name(kind: type) -> str:
    """A class that is defined again in a notebook keeps its name but not its formulae, so it gets a new token."""
    if kind.__module__.partition(".")[0] == __package__:
        return kind.__qualname__
    return _USER_CLASSES.setdefault(kind, uuid.uuid4().hex)


def _array_parts(array: np.ndarray) -> Iterator[str | bytes]:
    yield f"array{array.shape}"
    if array.dtype.kind in "biuf":
        # One width, byte order and NaN, so that a file's round trip changes nothing. Adding zero turns -0 into 0.
        yield np.where(np.isnan(array), np.nan, array + 0.0).astype("<f8").tobytes()
    else:
        yield repr(array.ravel().tolist())


def _parts(value: object) -> Iterator[str | bytes]:
    if value is None or isinstance(value, str | bytes | Enum):
        yield repr(str(value) if isinstance(value, np.str_) else value)
    elif isinstance(value, Integral | np.bool_):
        yield str(int(value))
    elif isinstance(value, Real):
        yield str(int(float(value))) if float(value).is_integer() else repr(float(value))
    elif isinstance(value, np.ndarray):
        yield from _array_parts(value)
    elif isinstance(value, type):
        yield f"class {_class_name(value)}"
    elif isinstance(value, Mapping):
        yield "mapping"
        yield from _parts(sorted(digest(*item) for item in value.items()))
    elif isinstance(value, set | frozenset):
        yield "set"
        yield from _parts(sorted(map(digest, value)))
    elif isinstance(value, tuple | list):
        yield f"sequence{len(value)}"
        for item in value:
            yield from _parts(item)
    elif isinstance(known := getattr(value, "digest", None), str):
        yield f"digest {known}"
    elif is_dataclass(value):
        yield _class_name(type(value))
        for field in fields(value):
            if field.compare:
                yield field.name
                yield from _parts(getattr(value, field.name))
    else:
        raise TypeError(f"A {type(value).__name__} has no digest: make it a frozen dataclass, or give it a `digest`.")


def digest(*values: object) -> str:
    """SHA-256 of these values, the same in every process and on every machine.

    Parameters
    ----------
    *values
        Numbers, text, arrays, classes, and dataclasses, sequences, sets or mappings of them. An object with a
        ``digest`` attribute stands for itself. A class defined outside this package counts as different in each
        process, since its code cannot be compared.

    Returns
    -------
    str
        64 hexadecimal digits. Equal numbers of different types, such as 1 and 1.0, give the same.
    """
    state = hashlib.sha256()
    for part in _parts(values):
        content = part if isinstance(part, bytes) else part.encode(errors="backslashreplace")
        state.update(len(content).to_bytes(8, "little"))
        state.update(content)
    return state.hexdigest()


class Spec(Generic[Data, Result]):
    """Base of the frozen dataclass that holds every choice of one analysis.

    It holds models as classes or instances, not by their keys, since a user may define a key again.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "run" in vars(cls):
            cls.run = one_blas_thread()(cls.run)  # type: ignore[method-assign]

    def run(self, data: Data, on_progress: OnProgress = ignore_progress) -> Result:
        """Do the analysis.

        Parameters
        ----------
        data
            What is analysed: a catalogue, or the result of an earlier step.
        on_progress
            Called between slices of work. An exception raised in it stops the run.
        """
        raise NotImplementedError

    def key(self, data: Data) -> str:
        """The identity of ``run(data)``: equal keys mean equal numbers."""
        return digest(_spec_digest(self), data)


@cached(1024)
def _spec_digest(spec: Hashable) -> str:
    """Each frame asks for the same few keys many times over."""
    return digest(spec)
