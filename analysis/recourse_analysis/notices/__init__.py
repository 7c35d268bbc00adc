"""Decision notices: why a person was refused, and what could change that."""

from recourse_analysis.notices.notice import USUAL_WAYS, Notice, NoticeWriter
from recourse_analysis.notices.template import copy_template

__all__ = ["USUAL_WAYS", "Notice", "NoticeWriter", "copy_template"]
