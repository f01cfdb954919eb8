"""Seeded galaxies in equilibrium, observed as a survey would observe them, with the truth attached."""

from dsph_explorer.data.simulation.galaxies import HALOS, SimulatedPopulation, default_model
from dsph_explorer.data.simulation.mystery import mystery_answers, mystery_galaxy
from dsph_explorer.data.simulation.spec import SimulationSpec, simulate
from dsph_explorer.data.simulation.surveys import SimulatedSurvey, default_survey, is_ultra_faint

__all__ = [
    "HALOS",
    "SimulatedPopulation",
    "SimulatedSurvey",
    "SimulationSpec",
    "default_model",
    "default_survey",
    "is_ultra_faint",
    "mystery_answers",
    "mystery_galaxy",
    "simulate",
]
