"""The recourse audit: who among the refused could be approved, and at what cost."""

from recourse_analysis.audit.auditor import Auditor
from recourse_analysis.audit.flipsets import Flipset

__all__ = ["Auditor", "Flipset"]
