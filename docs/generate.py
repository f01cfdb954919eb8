"""The pages of the site that follow from the code: the API reference, the settings, and the gallery."""

import inspect
from pathlib import Path

import dsph_explorer as de
from dsph_explorer.plots import paper
from dsph_explorer.views.index import VIEWS

# Each public name stands under the first topic whose module it comes from.
TOPICS = {
    "Simulation": ("data.simulation", "data.planting", "models.orbits"),
    "Stars and galaxies": ("data",),
    "Models": ("models",),
    "Membership": ("analysis.membership", "analysis.dispersion"),
    "Mass": ("analysis.mass", "inference"),
    "Substructure": ("analysis.substructure",),
    "Populations and surveys": ("analysis",),
    "Interaction": ("",),
}
# A section's explorer, and the views of it that are drawn.
GALLERY = {
    "The caustics": ({"stars": "carina"}, "tree plateau velocity_diagram profile"),
    "An ultra-faint dwarf": ({"stars": "segue_1", "simulated_stars": 200}, "sigma_posterior joint_sky star_spectra"),
    "Jeans models": ({"stars": "fornax", "reveal": True, "beta": -1}, "jeans kurtosis density_band mass_band"),
    "Two populations": ({"stars": "sculptor", "two_populations": True}, "metallicities two_masses"),
    "Substructure": ({"stars": "ursa_minor"}, "centre sigma_map"),
    "The census": ({"stars": "draco"}, "census_plot census_j"),
}


def reference() -> str:
    entries = {topic: [] for topic in TOPICS}
    for name in de.__all__:
        thing = getattr(de, name)
        if inspect.isclass(thing) or inspect.isfunction(thing):
            module = thing.__module__.removeprefix("dsph_explorer.")
            topic = next(topic for topic, modules in TOPICS.items() if module.startswith(modules))
            kind, options = ("class", "\n   :members:") if inspect.isclass(thing) else ("function", "")
            entries[topic].append(f".. auto{kind}:: dsph_explorer.{name}{options}\n")
    sections = (f"{topic}\n{'-' * len(topic)}\n\n" + "\n".join(found) for topic, found in entries.items())
    return "API reference\n=============\n\n" + "\n".join(sections)


def settings() -> str:
    rows = (
        f"| `{name}` | `{each.default!r}` | {each.about or each.label} |"
        for name, each in de.Explorer().declared.items()
    )
    head = "# Settings\n\nEach is an attribute of an `Explorer`, and a part of the address. `None` means automatic.\n"
    return "\n".join([head, "| name | default | meaning |", "|---|---|---|", *rows, ""])


def gallery(folder: Path) -> str:
    lines = [
        "# Gallery\n\nThe stars are simulated; the census adds published values. `de.panel` gives each plot live.\n"
    ]
    for title, (choices, names) in GALLERY.items():
        snapshot = de.Explorer(**choices).snapshot()
        lines.append(f"## {title}\n")
        for name in names.split():
            chart = VIEWS[name].draw(snapshot)
            (folder / f"{name}.png").write_bytes(paper.render(chart, "png"))
            lines.append(f"### `{name}`\n\n{VIEWS[name].about}\n\n![{chart.title}]({name}.png)\n")
    return "\n".join(lines)


def write_all(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name, text in {"reference.rst": reference(), "settings.md": settings(), "gallery.md": gallery(folder)}.items():
        (folder / name).write_text(text, encoding="utf-8")
