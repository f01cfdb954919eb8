"""Tracers, gravity and anisotropy as formulae, and the Jeans solver that joins them."""
