"""All views and pages by name."""

from dsph_explorer.views import compare, data, joint, mass, membership, populations, posterior, substructure
from dsph_explorer.views.base import Page, View

# Each of these has `VIEWS`, and `pages()`.
AREAS = (membership, joint, mass, posterior, populations, compare, substructure, data)
VIEWS: dict[str, View] = {name: view for area in AREAS for name, view in area.VIEWS.items()}


def all_pages() -> dict[str, Page]:
    """Built on request, since a model that the user has just defined brings controls of its own."""
    return {name: page for area in AREAS for name, page in area.pages().items()}
