"""`lru_cache` that keeps a function's signature for the type checker."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def cached(results: int) -> Callable[[F], F]:
    """Decorator that keeps a pure function's last `results` results."""
    return cast(Callable[[F], F], lru_cache(maxsize=results))
