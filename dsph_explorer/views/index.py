"""All views and pages by name."""

from dsph_explorer.views import data, mass, membership, substructure
from dsph_explorer.views.base import Page, View

VIEWS: dict[str, View] = membership.VIEWS | mass.VIEWS | substructure.VIEWS | data.VIEWS
# Tabs, and the pages under each.
TABS = {
    "Membership": ["membership"],
    "Methods": ["methods"],
    "Mass": ["mass"],
    "Posterior": ["posterior"],
    "Compare": ["compare"],
    "Substructure": list(substructure.PAGES),
    "Data": ["data"],
}


def all_pages() -> dict[str, Page]:
    """Built on request, since a model that the user has just defined brings controls of its own."""
    return membership.PAGES | mass.pages() | substructure.PAGES | data.PAGES
