"""`lru_cache` that keeps a function's signature for the type checker."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def remembered(results: int) -> Callable[[F], F]:
    return cast(Callable[[F], F], lru_cache(maxsize=results))
