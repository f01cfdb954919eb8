"""Files to and from the browser, in pieces: Jupyter's proxy drops a connection that carries a message over 10 MiB."""

import base64
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence

from dsph_explorer.app.wire import pack
from dsph_explorer.errors import InputError

# Small enough not to hold up the event loop or, on a slow link, the answer to a ping.
PIECE_BYTES = 250_000
# As for a table that is read from a path.
LARGEST_UPLOAD_BYTES = 200_000_000

Files = list[tuple[str, bytes]]


def _pieces(browser: str, name: str, content: bytes) -> Iterator[bytes]:
    for offset in range(0, max(len(content), 1), PIECE_BYTES):
        head = {"is": "file", "to": browser, "name": name, "offset": offset}
        yield pack(head | {"is_last": offset + PIECE_BYTES >= len(content)}, content[offset : offset + PIECE_BYTES])


class Transfers:
    """The files under way for one page. Each piece is sent when the last has been confirmed.

    Parameters
    ----------
    post : callable
        Takes a message to the browsers.
    """

    def __init__(self, post: Callable[[bytes], None]) -> None:
        self.post, self._lock = post, threading.Lock()
        self._incoming = bytearray()
        self._outgoing: defaultdict[str, deque[Iterator[bytes]]] = defaultdict(deque)

    def take(self, browser: str, listing: Sequence[tuple[str, int]], offset: int, piece: str) -> Files | None:
        """Add a piece, in base64, of the files whose names and sizes are in `listing`.

        Returns
        -------
        list of (str, bytes) or None
            Each file's name and content, once all have arrived.

        Raises
        ------
        InputError
            If they are too large, or a piece went missing.
        """
        total = sum(size for _, size in listing)
        if total > LARGEST_UPLOAD_BYTES:
            raise InputError(
                f"That upload is {total / 1e6:,.0f} MB, and the limit is {LARGEST_UPLOAD_BYTES // 10**6} MB. "
                "Keep only the rows and columns that you need."
            )
        content = self._incoming = self._incoming if offset else bytearray()
        if offset != len(content):
            raise InputError("The upload was cut off. Choose the file again.")
        content += base64.b64decode(piece)
        if len(content) < total:
            self.post(pack({"is": "next", "to": browser}))
            return None
        self._incoming, files, rest = bytearray(), [], memoryview(content)
        for name, size in listing:
            files.append((name, bytes(rest[:size])))
            rest = rest[size:]
        return files

    def offer(self, browser: str, name: str, content: bytes) -> None:
        """Have a browser save this file."""
        with self._lock:
            self._outgoing[browser].append(_pieces(browser, name, content))
            is_first = len(self._outgoing[browser]) == 1
        if is_first:
            self.send_next(browser)

    def send_next(self, browser: str) -> None:
        """Send the next piece, if there is one."""
        with self._lock:
            waiting = self._outgoing[browser]
            while waiting:
                if piece := next(waiting[0], None):
                    return self.post(piece)
                waiting.popleft()

    def forget(self, browser: str) -> None:
        """Drop what was under way when a browser lost its connection."""
        with self._lock:
            self._outgoing.pop(browser, None)
