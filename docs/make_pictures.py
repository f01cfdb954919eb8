"""Makes the README's animation from the running dashboard: python docs/make_pictures.py"""

import io
import sys
from pathlib import Path

from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/browser"))
from driving import Tab, chromium, free_port, running

SCENES = [
    ("source=sim:carina", "star_mass_msun", "tree", ["5e5", "1e5", "1e4", "1e5", "1e6", "5e6", "5e7"]),
    ("page=mass", "beta", "jeans", ["0.5", "0.2", "-0.2", "-0.6", "-1.5"]),
    (
        "page=substructure&source=sim:ursa_minor",
        "search_v_secondary_kms",
        "centre",
        ["-267 to -237", "-256 to -237", "-250 to -237"],
    ),
]

frames, port = [], free_port()
with running("-m", "dsph_explorer", "--no-browser", "--port", port, port=port), chromium() as browser:
    for query, slider, plot, values in SCENES:
        tab = Tab(browser, f"http://localhost:{port}/?{query}")
        tab.until("plot => named(plot) && viewOf(plot)?.has_finished()", plot)
        for value in values:
            tab.type(f"{slider} typed", value)
            tab.page.wait_for_timeout(1500)
            frames.append(
                Image.open(io.BytesIO(tab.page.screenshot())).convert("RGB").quantize(96, Image.Quantize.FASTOCTREE)
            )
durations = [2000] + [800] * (len(frames) - 1)
frames[0].save(
    Path(__file__).with_name("dashboard.gif"),
    save_all=True,
    append_images=frames[1:],
    duration=durations,
    loop=0,
    optimize=True,
)
