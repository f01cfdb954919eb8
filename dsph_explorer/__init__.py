"""Weigh dwarf spheroidal galaxies: membership, Jeans models and substructure."""
