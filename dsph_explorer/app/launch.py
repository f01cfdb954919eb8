"""The dashboard as a server of its own, on this machine only."""

import socket
import threading

import panel as pn

from dsph_explorer.app.hosting import warm_up
from dsph_explorer.app.shell import dashboard
from dsph_explorer.errors import InputError

LOOPBACK = "127.0.0.1"
# An upload at the readers' limit, in base64.
LARGEST_MESSAGE_BYTES = 280_000_000


def serve(port: int, open_browser: bool, prefix: str = "", origins: list[str] | None = None) -> None:
    """Blocks until interrupted. Each tab gets its own explorer."""
    try:
        with socket.create_server((LOOPBACK, port)) as probe:
            port = probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} cannot be used ({error}). Choose another with --port.") from None
    # The kernels load, or compile, while the browser is starting.
    threading.Thread(target=warm_up, daemon=True).start()
    pn.serve(
        {"/": lambda: dashboard()},
        port=port,
        address=LOOPBACK,
        websocket_origin=[f"localhost:{port}", f"{LOOPBACK}:{port}", *(origins or [])],
        show=open_browser,
        title="dsph_explorer",
        prefix=prefix,
        websocket_max_message_size=LARGEST_MESSAGE_BYTES,
    )
