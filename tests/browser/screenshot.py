"""Pictures of pages at 1366 × 650: `python tests/browser/screenshot.py FOLDER QUERY...`.

Each query is what follows the "?" of an address, such as "page=mass&source=sim:sculptor". After a "#" come the labels
of buttons to press first, apart by "#".
"""

import re
import sys
from pathlib import Path

from driving import Tab, chromium, free_port, running

if __name__ == "__main__":
    folder, port = Path(sys.argv[1]), free_port()
    folder.mkdir(parents=True, exist_ok=True)
    with running("-m", "dsph_explorer", "--no-browser", "--port", port, port=port), chromium() as browser:
        for request in sys.argv[2:]:
            query, *labels = request.split("#")
            tab = Tab(browser, f"http://localhost:{port}/?{query}")
            tab.page.on("console", lambda line: line.type == "error" and print(line.text))
            tab.settle()
            for label in labels:
                tab.click(label)
                tab.settle()
            path = folder / (re.sub(r"\W+", "_", request) + ".png")
            tab.page.screenshot(path=path)
            print(path, *tab.errors)
            tab.page.context.close()
