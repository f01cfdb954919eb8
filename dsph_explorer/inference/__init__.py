"""Priors, posteriors and the samplers that make them. Nothing here knows about galaxies."""
