"""Galaxies and their stars: known, read from a file, downloaded or simulated."""
