"""The HTTP plumbing that all routes share."""

from recourse_service.http.guard import Call, open_to
from recourse_service.http.problems import Json, ProblemError

__all__ = ["Call", "Json", "ProblemError", "open_to"]
