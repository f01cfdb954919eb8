"""Thirty clients on one server on loopback, each moving a slider every 3 s. About five minutes.

Three are real tabs. The rest speak Bokeh's protocol without drawing, and each has a session of its own.
"""

import asyncio
import json
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
from bokeh.util.token import generate_jwt_token, generate_session_id
from browser import PRESS, SLIDERS
from common import pretty, row
from tornado.httpclient import HTTPRequest
from tornado.websocket import websocket_connect

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/browser"))
from driving import Tab, chromium, free_port, panel_serve

LIGHT_CLIENTS, TABS, MOVES, PERIOD_S = 27, 3, 12, 3.0
SOURCES = ("sim:fornax", "sim:carina", "sim:sculptor")


class Client:
    async def connect(self, port, query):
        token = generate_jwt_token(
            generate_session_id(), extra_payload={"arguments": {k: [v] for k, v in query.items()}}
        )
        request = HTTPRequest(
            f"ws://127.0.0.1:{port}/serve/ws", headers={"Origin": f"http://localhost:{port}"}, request_timeout=120
        )
        self.socket, self.inbox = (
            await websocket_connect(request, subprotocols=["bokeh", token], max_message_size=10**8),
            asyncio.Queue(),
        )
        self.reader = asyncio.create_task(self._read())
        await self.wait_for("ACK")
        await self.send("PULL-DOC-REQ", {})
        self.ids = {}
        self._note(await self.wait_for('"roots"'))
        await self.tell("document_ready")
        return self

    async def _read(self):
        while (message := await self.socket.read_message()) is not None:
            if isinstance(message, str):
                self.inbox.put_nowait(message)

    def _note(self, message):
        def visit(node):
            if name := isinstance(node.get("attributes"), dict) and node["attributes"].get("name"):
                self.ids[name] = node["id"]
            return node

        json.loads(message, object_hook=visit)

    async def send(self, kind, content):
        for part in ({"msgid": str(time.monotonic_ns()), "msgtype": kind}, {}, content):
            await self.socket.write_message(json.dumps(part))

    async def wait_for(self, text):
        async with asyncio.timeout(45):
            while text not in (message := await self.inbox.get()):
                assert 'class=\\"error' not in message and '"msgtype": "ERROR"' not in message, message[:500]
        return message

    async def move(self, slider, value):
        """Seconds until the new data arrive."""
        while not self.inbox.empty():
            self.inbox.get_nowait()
        start = time.perf_counter()
        await self.send(
            "PATCH-DOC",
            {"events": [{"kind": "ModelChanged", "model": {"id": self.ids[slider]}, "attr": "value", "new": value}]},
        )
        await self.wait_for("ColumnDataChanged")
        return time.perf_counter() - start

    async def tell(self, name, *entries):
        event = {"type": "event", "name": name, "values": {"type": "map", "entries": entries}}
        await self.send(
            "PATCH-DOC", {"events": [{"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": event}]}
        )

    async def press(self, label):
        await self.tell("button_click", ["model", {"id": self.ids[label]}])


async def light_clients(port, with_mocks, has_joined, times):
    async def student(client, k):
        rng, slider = np.random.default_rng(k), "beta" if k % 3 == 2 else "star_mass_msun"
        await asyncio.sleep(rng.uniform(0, PERIOD_S))
        for _ in range(MOVES):
            times.append(await client.move(slider, rng.uniform(-2, 0.5) if slider == "beta" else rng.uniform(4.5, 6.5)))
            await asyncio.sleep(max(PERIOD_S - times[-1], 0))

    async def mocks(client):
        for _ in range(2):
            await client.press("Null mocks")
            await client.wait_for("mocks: done")

    clients = [
        await Client().connect(port, {"source": SOURCES[k // 3 % 3], "page": "mass" if k % 3 == 2 else "membership"})
        for k in range(LIGHT_CLIENTS)
    ]
    runners = [
        await Client().connect(port, {"source": "sim:ursa_minor", "page": "significance"})
        for _ in range(2 * with_mocks)
    ]
    has_joined.set()
    await asyncio.gather(*(student(client, k) for k, client in enumerate(clients)), *map(mocks, runners))
    for client in clients + runners:
        client.socket.close()


def megabytes(server):
    process = psutil.Process(server.pid)
    return sum(each.memory_info().rss for each in [process, *process.children()]) / 1e6


def lesson(browser, server, port, with_mocks):
    page, *watched = SLIDERS["m"]
    tabs, times, has_joined, peak = (
        [Tab(browser, f"http://localhost:{port}/serve?page={page}") for _ in range(TABS)],
        [],
        threading.Event(),
        0,
    )
    for tab in tabs:
        tab.column(*watched[1:])
    others = threading.Thread(target=asyncio.run, args=[light_clients(port, with_mocks, has_joined, times)])
    others.start()
    assert has_joined.wait(60)
    for _ in range(MOVES):
        for tab in tabs:
            times.append(tab.page.evaluate(PRESS, [*watched, "ArrowRight"]))
            tab.page.wait_for_timeout(1000 * PERIOD_S / TABS)
            peak = max(peak, megabytes(server))
    others.join()
    assert len(times) == MOVES * (TABS + LIGHT_CLIENTS) and not any(tab.errors for tab in tabs)
    for tab in tabs:
        tab.page.context.close()
    time.sleep(45)  # Bokeh ends a session 15 to 35 s after its tab closes
    name = "two also run 1000 mocks" if with_mocks else "sliders only"
    row(name, *(pretty(x) for x in np.quantile(times, [0.5, 0.95, 1])), f"{peak:.0f} MB", f"{megabytes(server):.0f} MB")


if __name__ == "__main__":
    port = free_port()
    with panel_serve("dsph_explorer/serve.py", port) as server, chromium() as browser:
        first = Tab(browser, f"http://localhost:{port}/serve")
        first.column("sky", "stars")
        first.page.context.close()
        row("", "median", "95%", "worst", "peak memory", f"after closing (one tab: {megabytes(server):.0f} MB)")
        for with_mocks in (False, True):
            lesson(browser, server, port, with_mocks)
