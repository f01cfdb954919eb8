"""A class follows the lab of docs/teaching.md on one `panel serve` on loopback. About five minutes.

`python benchmarks/classroom.py [STUDENTS]`. Each student has a seed of their own, and all arrive within 10 s. They load
the page and speak its protocol as a browser does, but draw nothing, since their laptops would do that.
"""

import asyncio
import io
import json
import re
import sys
import tempfile
import time
import zipfile
from collections import defaultdict
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import psutil
from common import pretty, row
from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/browser"))
from driving import free_port, panel_serve

ARRIVAL_S, THINK_S, PING_S, PATIENCE_S = 10.0, 3.0, 2.0, 200.0
PAGE, SLIDER, DURING_MOCKS = (
    "a populated page",
    "a slider or a prior, to the first picture",
    "the same, while mocks run",
)
BUTTON, MOCKS, DOWNLOAD = "a button, to the first picture", "everyone's mocks", "everyone's download"
REFINED = "the wait for the refined search, before the mocks"


class Student:
    """One tab. `parts` holds what it would draw, without the arrays."""

    def __init__(self, seed, times, pace):
        self.seed, self.times, self.pace, self.rng = seed, times, pace, np.random.default_rng(seed)
        self.parts, self.serials, self.heard, self.errors = {}, count(1), 0, set()
        self.has_news, self.model_id, self.pieces, self.file = asyncio.Event(), None, [], None

    async def arrive(self, port):
        await asyncio.sleep(self.pace * self.rng.uniform(0, ARRIVAL_S))
        start, address = time.perf_counter(), f"localhost:{port}/serve"
        page = await AsyncHTTPClient().fetch(f"http://{address}?source=mystery&seed={self.seed}", request_timeout=99)
        token = re.search(r'"token":\s*"([^"]+)"', page.body.decode())[1]
        request = HTTPRequest(f"ws://{address}/ws", headers={"Origin": f"http://localhost:{port}"}, request_timeout=99)
        self.socket = await websocket_connect(request, subprotocols=["bokeh", token])
        await self.socket.read_message()  # the server's greeting
        self.tasks = [asyncio.create_task(self.listen())]
        self.write("PULL-DOC-REQ", {})
        await self.until(lambda: self.model_id)
        self.say(do="hello", tab=f"student {self.seed}")
        self.tasks.append(asyncio.create_task(self.ping()))
        await self.until(self.is_populated)
        self.times[PAGE, "on arriving"].append(time.perf_counter() - start)

    def write(self, kind, content):
        for fragment in ({"msgid": str(time.monotonic_ns()), "msgtype": kind}, {}, content):
            self.socket.write_message(json.dumps(fragment))

    def say(self, **message):
        entries = [["model", {"id": self.model_id}], ["data", json.dumps(message | {"from": "student"})]]
        event = {"type": "event", "name": "data_event", "values": {"type": "map", "entries": entries}}
        self.write("PATCH-DOC", {"events": [{"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": event}]})

    async def ping(self):
        while True:
            await asyncio.sleep(PING_S)
            self.say(do="ping")

    async def listen(self):
        while (message := await self.socket.read_message()) is not None:
            if isinstance(message, bytes):
                length = int.from_bytes(message[:4], "little")
                self.take(json.loads(message[4 : 4 + length]), message[4 + length :])
            elif not self.model_id and (found := re.search(r'ReactiveESM",\s*"id":\s*"([^"]+)"', message)):
                self.model_id = found[1]
            self.has_news.set()

    def take(self, head, content):
        if head.get("is") == "file":
            self.pieces.append(content)
            self.file = b"".join(self.pieces) if head["is_last"] else None
            self.say(do="more")
        elif "parts" in head:
            self.parts = {key: part for key, part in self.parts.items() if key not in head["gone"]} | head["parts"]
            self.heard = head["heard"].get("student", 0)
            self.errors |= set(re.findall('class="error">([^<]*)', self.parts.get("banner", "")))

    async def until(self, is_met):
        async with asyncio.timeout(PATIENCE_S):
            while not is_met():
                self.has_news.clear()
                await self.has_news.wait()

    def is_populated(self):
        return "answer" in self.parts and any(key.startswith("control/") for key in self.parts)

    async def do(self, timed_as, **message):
        """One input, timed until the picture that answers it; then a pause for thought."""
        start, serial = time.perf_counter(), next(self.serials)
        self.say(**message, serial=serial)
        await self.until(lambda: self.heard >= serial)
        if timed_as:
            self.times[timed_as].append(time.perf_counter() - start)
            await asyncio.sleep(self.pace * THINK_S * self.rng.uniform(0.5, 1.5))

    async def turn(self, page, **settings):
        await self.do((PAGE, page), do="set", settings={"page": page, **settings})

    async def move(self, name, low, high, times=1, kind=SLIDER):
        """To random places between these shares of the slider; of a range, its upper end."""
        for _ in range(times):
            slider = self.parts[f"control/{name}"]
            start, end = slider["position"][0] if np.ndim(slider["position"]) else slider["low"], slider["high"]
            steps = round(self.rng.uniform(low, high) * (end - start) / slider["step"])
            position = start + steps * slider["step"]
            position = [start, position] if np.ndim(slider["position"]) else position
            await self.do((kind, name), do="slide", name=name, position=position)

    async def explore(self):
        await self.turn("membership", source="sim:carina")
        await self.move("star_mass_msun", 0.3, 0.8, 4)
        await self.turn("methods")
        await self.move("foreground_fraction", 0.3, 0.9, 3)
        await self.turn("joint", source="sim:segue_1")
        await self.move("binary_fraction", 0.1, 0.9, 2)
        await self.turn("mass", source="sim:carina")
        await self.move("rho_msun_pc3", 0.3, 0.7, 2)
        await self.do(None, do="press", label="Pin curves")
        await self.move("beta", 0.3, 0.9, 2)
        await self.turn("posterior", source="mystery")
        await self.move("prior_beta", 0.6, 0.95, 3)
        await self.turn("substructure", source="sim:ursa_minor")
        for label in ("Plant at the centre", "Unplant"):
            await self.do((BUTTON, label), do="press", label=label)
        await self.move("search_sigma_secondary_kms", 0.3, 0.7, 2)
        await self.turn("significance")
        start = time.perf_counter()
        await self.until(lambda: self.parts["is_finished"])
        self.times[REFINED, ""].append(time.perf_counter() - start)

    async def run_mocks(self, start):
        await self.do(None, do="press", label="Null mocks")
        await self.until(lambda: "mocks: done" in json.dumps(self.parts.get("card/confidence")))
        self.times[MOCKS, ""].append(time.perf_counter() - start)

    async def pass_the_time(self, everyone_is_done):
        await self.turn("membership")
        while not everyone_is_done():
            await self.move("star_mass_msun", 0.3, 0.8, kind=DURING_MOCKS)

    async def return_to_mystery(self):
        await asyncio.sleep(self.pace * self.rng.uniform(0, ARRIVAL_S))
        await self.turn("posterior", source="mystery")

    async def download(self):
        start = time.perf_counter()
        await self.do(None, do="download")
        await self.until(lambda: self.file)
        self.times[DOWNLOAD, ""].append(time.perf_counter() - start)
        assert "posterior" in json.loads(zipfile.ZipFile(io.BytesIO(self.file)).read("results.json"))


def megabytes(server):
    """Of the server and its workers. Where the system can tell, a library that they share counts once."""
    usages = [each.memory_full_info() for each in (server, *server.children(recursive=True))]
    return sum(getattr(usage, "pss", usage.rss) for usage in usages) / 1e6


async def watch_memory(server, readings):
    while True:
        with suppress(psutil.NoSuchProcess):
            readings.append(await asyncio.to_thread(megabytes, server))
        await asyncio.sleep(2)


async def lab(port, server, size, pace=1.0):
    """The times by what was timed, the peak memory in MB, and the errors that the pages showed."""
    AsyncHTTPClient.configure(None, max_clients=size)
    times, memory = defaultdict(list), []
    students = [Student(seed, times, pace) for seed in range(1, size + 1)]
    watcher = asyncio.create_task(watch_memory(psutil.Process(server.pid), memory))

    async def arrive_and_explore(student):
        await student.arrive(port)
        await student.explore()

    async def mocks_then_sliders(student, start):
        await student.run_mocks(start)
        await student.pass_the_time(lambda: len(times[MOCKS, ""]) == size)

    await asyncio.gather(*map(arrive_and_explore, students))
    # Everyone presses Null mocks at the same moment, and later Download.
    start = time.perf_counter()
    await asyncio.gather(*(mocks_then_sliders(student, start) for student in students))
    await asyncio.gather(*(student.return_to_mystery() for student in students))
    await asyncio.gather(*(student.download() for student in students))
    for task in (watcher, *(task for student in students for task in student.tasks)):
        task.cancel()
    return times, max(memory), set().union(*(student.errors for student in students))


def run(size, pace):
    port = free_port()
    with tempfile.TemporaryFile("w+") as log:
        with panel_serve("dsph_explorer/serve.py", port, log=log) as server:
            times, peak_mb, errors = asyncio.run(lab(port, server, size, pace))
        log.seek(0)
        return times, peak_mb, [*errors, *re.findall(r"^\w*Error.*", log.read(), re.MULTILINE)]


if __name__ == "__main__":
    run(1, pace=0)  # compiles the kernels, as `dsph-explorer warm` would have. The class gets a fresh server.
    times, peak_mb, errors = run(int(sys.argv[1]) if sys.argv[1:] else 30, pace=1)
    row("what", "count", "median", "95%", "worst")
    row(*["---"] * 5)
    for kind in (PAGE, SLIDER, DURING_MOCKS, BUTTON, REFINED, MOCKS, DOWNLOAD):
        details = {detail: values for (each, detail), values in times.items() if each == kind}
        lines = {f"**{kind}**": [value for values in details.values() for value in values]}
        for name, values in (lines | (details if len(details) > 1 else {})).items() if details else ():
            row(name, len(values), *map(pretty, np.quantile(values, [0.5, 0.95, 1])))
    print(f"\nThe server and its workers held at most {peak_mb:.0f} MB. Errors: {'; '.join(errors) or 'none'}.")
