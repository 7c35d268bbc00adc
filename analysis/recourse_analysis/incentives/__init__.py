"""Checks, fines and subsidies that make real change beat lying.

The model is that of Estornell, Chen, Das, Liu and Vorobeychik (2023), "Incentivizing Recourse
through Auditing in Strategic Classification". The algorithms are our own derivation.
"""

from recourse_analysis.incentives.applicants import Applicants
from recourse_analysis.incentives.equilibrium import (
    Equilibrium,
    Regime,
    Tally,
    budget_to_end_lying,
    solve,
)
from recourse_analysis.incentives.fines import best_fine, fine_to_end_lying
from recourse_analysis.incentives.split import Split, best_split
from recourse_analysis.incentives.subsidies import Exponential, Hyperbolic

__all__ = [
    "Applicants",
    "Equilibrium",
    "Exponential",
    "Hyperbolic",
    "Regime",
    "Split",
    "Tally",
    "best_fine",
    "best_split",
    "budget_to_end_lying",
    "fine_to_end_lying",
    "solve",
]
