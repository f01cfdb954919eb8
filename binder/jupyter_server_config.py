"""A launcher for the standalone dashboard, at /dsph-explorer/ behind Jupyter's own login."""

c = get_config()  # noqa: F821

c.ServerProxy.servers = {
    "dsph-explorer": {
        # The dashboard listens on loopback, and sees the public host only in the headers that the proxy passes on.
        "command": ["dsph-explorer", "--no-browser", "--port", "{port}", "--prefix", "{base_url}dsph-explorer"],
        "request_headers_override": {"Origin": "http://localhost:{port}"},
        "absolute_url": True,
        "timeout": 60,
        "launcher_entry": {"title": "dsph_explorer"},
    }
}
