"""Tracers, gravity and anisotropy as formulae, and the Jeans solver that joins them."""

# Importing them enters their classes in the registry.
from dsph_explorer.models import halos, mond

__all__ = ["halos", "mond"]
