"""Many galaxies treated alike: from a folder of catalogues to one table."""
