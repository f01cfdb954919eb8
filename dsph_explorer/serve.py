"""The file for `panel serve`: each browser tab runs it once, and so gets a dashboard of its own."""

import dsph_explorer as de

de.dashboard().servable(title="dsph_explorer")
