"""From the tables that astronomers hold to a `Catalog`."""
