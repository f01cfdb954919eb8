"""Makes Ctrl-C stop a compilation.

LLVM calls back into Python as it compiles, and its wrappers have destructors. Python cannot raise out of either, so it
prints a `KeyboardInterrupt` that arrives there and carries on. Here it is noted, and raised when that step has ended.
"""

import sys
import threading

from numba.core import event


class InterruptKeeper(event.Listener):
    """Listens to Numba's compiler lock. Only the main thread receives signals."""

    def __init__(self) -> None:
        self._depth, self._was_interrupted, self._outer_hook = 0, False, sys.unraisablehook

    def _note(self, unraisable: "sys.UnraisableHookArgs") -> None:
        if isinstance(unraisable.exc_value, KeyboardInterrupt):
            self._was_interrupted = True
        else:
            self._outer_hook(unraisable)

    def on_start(self, _: event.Event) -> None:
        if threading.current_thread() is threading.main_thread():
            if sys.unraisablehook != self._note:
                self._depth, self._outer_hook, sys.unraisablehook = 0, sys.unraisablehook, self._note
            self._depth += 1

    def on_end(self, _: event.Event) -> None:
        if threading.current_thread() is threading.main_thread():
            self._depth -= 1
            if self._depth == 0:
                sys.unraisablehook = self._outer_hook
            if self._was_interrupted:
                self._was_interrupted = False
                raise KeyboardInterrupt
