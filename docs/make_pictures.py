"""Makes the README's animation from the running dashboard: python docs/make_pictures.py"""

import io
import sys
from pathlib import Path

from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/browser"))
from driving import Tab, chromium, free_port, running

SCENES = [
    ("source=sim:carina", "star_mass_msun", ["5e5", "1e5", "1e4", "1e6", "5e7"]),
    ("page=joint&source=sim:segue_1&simulated_stars=150", "binary_fraction", ["0", "0.5", "1"]),
    ("page=mass", "beta", ["0.4", "-0.3", "-1.5"]),
    ("page=posterior&source=sim:sculptor&simulated_halo=core", "prior_inner_slope", ["-0.3 to 1.6", "0.8 to 1.6"]),
    ("page=substructure&source=sim:ursa_minor", "search_v_secondary_kms", ["-267 to -237", "-252 to -237"]),
]

frames, port = [], free_port()
with running("-m", "dsph_explorer", "--no-browser", "--port", port, port=port), chromium() as browser:
    for query, slider, values in SCENES:
        tab = Tab(browser, f"http://localhost:{port}/?{query}")
        tab.settle()
        for value in values:
            tab.type(f"{slider} typed", value)
            tab.settle()
            tab.page.wait_for_timeout(500)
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
