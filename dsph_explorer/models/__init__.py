"""Tracers, gravities and anisotropies as formulae, and the Jeans solver that joins them.

Each of the three is a `parameters.Component`: a frozen dataclass that declares its parameters. A method that a
subclass leaves undocumented is the one that its base class describes.
"""

# Importing them enters their classes in the registry.
from dsph_explorer.models import halos, mond

__all__ = ["halos", "mond"]
