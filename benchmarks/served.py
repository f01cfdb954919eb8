"""The app that the browser benchmarks serve: the dashboard on Fornax, or with ?stars=26000 on that many."""

import panel as pn
from common import fornax

import dsph_explorer as de

which = pn.state.session_args.get("stars", [b"fornax"])[0].decode()
make = fornax if which == "fornax" else lambda: de.simulate("fornax", 7, n_stars=int(which))
de.dashboard(pn.state.as_cached(which, make)).servable()
