"""The dashboard as a server of its own, on this machine only."""

import socket
import threading

import panel as pn

from dsph_explorer.app.shell import dashboard
from dsph_explorer.errors import InputError
from dsph_explorer.state.explorer import Explorer
from dsph_explorer.views.frames import make_frame
from dsph_explorer.views.index import all_pages

LOOPBACK = "127.0.0.1"


def _warm_up() -> None:
    """Work out the first page, which loads or compiles its kernels, while the browser is starting."""
    snapshot = Explorer().snapshot()
    make_frame(all_pages()[snapshot.page], snapshot)


def serve(port: int, open_browser: bool, prefix: str = "", origins: list[str] | None = None) -> None:
    """Serve until interrupted. Each tab gets its own explorer.

    Parameters
    ----------
    port : int
        0 takes any that is free.
    open_browser : bool
    prefix : str
        The path under which a proxy shows the dashboard.
    origins : list of str, optional
        The hosts, besides this one, whose pages may connect.
    """
    try:
        with socket.create_server((LOOPBACK, port)) as probe:
            port = probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} cannot be used ({error}). Choose another with --port.") from None
    threading.Thread(target=_warm_up, daemon=True).start()
    pn.serve(
        {"/": lambda: dashboard()},
        port=port,
        address=LOOPBACK,
        websocket_origin=[f"localhost:{port}", f"{LOOPBACK}:{port}", *(origins or [])],
        show=open_browser,
        title="dsph_explorer",
        prefix=prefix,
        location=False,
    )
