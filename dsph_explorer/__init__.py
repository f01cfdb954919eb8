"""Weigh dwarf spheroidal galaxies: membership, Jeans models and substructure.

The public names are listed in ``__init__.pyi``. They load on first use, so that a script that only solves the Jeans
equation never imports Panel.
"""

import lazy_loader

__version__ = "0.2.1"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
