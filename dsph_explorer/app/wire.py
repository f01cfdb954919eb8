"""What the browser shows, as named parts, and the messages that keep its copy of them in step.

A message to the browser is four bytes that give the length of a JSON head, the head, and then raw arrays or a piece of
a file. A message from it is JSON text. `client/link.js` is the other end.
"""

import json
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

# A plain value that JSON can hold, or an array.
Part = Any
Parts = Mapping[str, Part]


def pack(head: Mapping[str, Any], *contents: bytes) -> bytes:
    """One message to the browser."""
    text = json.dumps(head, separators=(",", ":"), default=lambda value: value.tolist()).encode()
    return b"".join([len(text).to_bytes(4, "little"), text, *contents])


def _is_same(old: Part, new: Part) -> bool:
    if isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
        return old is new or (old.shape == new.shape and old.dtype == new.dtype and old.tobytes() == new.tobytes())
    return type(old) is type(new) and old == new


class Screen:
    """The parts of one page. Changes gather until `send`, which passes on only what differs. Thread-safe.

    Parameters
    ----------
    post : callable
        Takes a message to every browser that shows this page.
    """

    def __init__(self, post: Callable[[bytes], None]) -> None:
        self.post = post
        # Counts the messages, so that a browser can tell that it missed one.
        self.edition = 0
        self._groups: dict[str, Parts] = {}
        # None until a browser has asked for the page.
        self._sent: Parts | None = None
        self._heard: Mapping[str, int] = {}
        self._heard_when_sent: Mapping[str, int] = {}
        self._lock = threading.Lock()

    def put(self, **parts: Part) -> None:
        """Set single parts by name."""
        with self._lock:
            self._groups |= {name: {name: part} for name, part in parts.items()}

    def put_group(self, group: str, parts: Parts) -> None:
        """Replace all the parts of one card or control."""
        with self._lock:
            self._groups[group] = parts

    def clear(self, *prefixes: str) -> None:
        """Remove the groups whose names start so."""
        with self._lock:
            self._groups = {name: parts for name, parts in self._groups.items() if not name.startswith(prefixes)}

    def acknowledge(self, heard: Mapping[str, int]) -> None:
        """Say how many of each browser's inputs the parts reflect. Till then it leaves its sliders where they are."""
        self._heard = heard

    def send(self, is_whole: bool = False) -> None:
        """Pass on the changes; or every part, for a browser that has just come or has lost track."""
        with self._lock:
            sent = {} if is_whole else self._sent
            if sent is None:
                return
            parts = {key: part for group in self._groups.values() for key, part in group.items()}
            changed = {key: part for key, part in parts.items() if key not in sent or not _is_same(sent[key], part)}
            gone, heard = list(sent.keys() - parts.keys()), self._heard
            if not (is_whole or changed or gone or heard != self._heard_when_sent):
                return
            self._sent, self._heard_when_sent = parts, heard
            self.edition += 1
            arrays = {
                key: changed.pop(key)
                for key, part in list(changed.items())
                if isinstance(part, np.ndarray) and part.dtype in (np.float32, np.uint8)
            }
            listing = [(key, array.dtype.name, array.shape, array.nbytes) for key, array in arrays.items()]
            head = {"parts": changed, "arrays": listing, "gone": gone, "is_whole": is_whole, "heard": heard}
            self.post(pack(head | {"edition": self.edition}, *(array.tobytes() for array in arrays.values())))

    def answer_ping(self) -> None:
        """Show that Python is alive, and let the browser check that it is up to date."""
        with self._lock:
            self.post(pack({"is": "pong", "edition": self.edition}))
