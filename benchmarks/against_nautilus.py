"""The fast engines' answers beside those of nautilus at its defaults. Over an hour on one core."""

import numpy as np
from common import fornax, paper_sized, row

import dsph_explorer as de


def worst_shift(fast, slow, names):
    """The largest difference between medians, in units of the posterior's width."""
    pairs = [(fast.interval(name), slow.interval(name)) for name in names]
    return f"{max(abs(a.value - b.value) / np.ptp(b[::2]) * 2 for a, b in pairs):.2f}σ"


def compare(name, run, statistics):
    fast, slow = run(), run(engine="nautilus")
    values = ", ".join(f"{key} {getattr(fast, key):.2f} / {getattr(slow, key):.2f}" for key in statistics)
    shift = worst_shift(fast.posterior, slow.posterior, [key for key in fast.posterior.samples if key != "ln_ratio"])
    row(name, values, shift)


row("case", "fast / nautilus", "medians")
members = de.find_members(fornax(), star_mass_msun=55e4)
for gravity in ("cored", "nfw", "mond"):
    compare(f"Fornax, {gravity}", lambda g=gravity, **k: de.fit_jeans(members, g, **k), ["ln_evidence"])

statistics = ["ln_bayes", "ln_bayes_err", "d_kl", "d_kl_err", "total_membership"]
two, cold = paper_sized(), paper_sized(5, [de.Secondary(-100, 50, 120, 2, 1.5, 0.8)])
compare("two objects, Cut 2", lambda **k: de.detect(two, 2, **k), statistics)
compare("cold object, Cut 1", lambda **k: de.detect(cold, 1, **k), statistics)
compare("cold object, as a King profile", lambda **k: de.detect(cold, 1, shape="king", **k), statistics)
compare("cold object, with perspective", lambda **k: de.detect(cold, 1, perspective=True, **k), statistics)
compare("three components", lambda **k: de.detect_pair(two, [(260, -70), (-230, 220)], **k), statistics)
