"""Randomised thresholds that treat similar people similarly.

The idea is that of Zuo and Khalili (2025), "Individual Fairness in Strategic Classification".
The density caps and the linear program are our own derivation, not the paper's equations.
"""

from recourse_analysis.thresholds.assessment import (
    Assessment,
    assess_fixed,
    assess_plan,
    best_fixed_threshold,
)
from recourse_analysis.thresholds.bounds import Bounds
from recourse_analysis.thresholds.distribution import Distribution
from recourse_analysis.thresholds.parity import Parity
from recourse_analysis.thresholds.planner import Plan, plan_thresholds
from recourse_analysis.thresholds.response import Response
from recourse_analysis.thresholds.sample import Sample

__all__ = [
    "Assessment",
    "Bounds",
    "Distribution",
    "Parity",
    "Plan",
    "Response",
    "Sample",
    "assess_fixed",
    "assess_plan",
    "best_fixed_threshold",
    "plan_thresholds",
]
