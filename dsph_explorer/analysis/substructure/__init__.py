"""Secondary objects inside a galaxy, after Pace et al. (2014)."""
