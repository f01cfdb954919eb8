"""The joint model's page."""

from dsph_explorer.views.base import Page, View

VIEWS: dict[str, View] = {}


def pages() -> dict[str, Page]:
    return {}
