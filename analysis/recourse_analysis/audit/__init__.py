"""The recourse audit: who among the refused could be approved, and at what cost."""

from recourse_analysis.audit.auditor import Auditor
from recourse_analysis.audit.flipsets import Flipset
from recourse_analysis.audit.report import audit_page
from recourse_analysis.audit.result import Audit
from recourse_analysis.audit.run import audit

__all__ = ["Audit", "Auditor", "Flipset", "audit", "audit_page"]
