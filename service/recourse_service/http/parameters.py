"""Parameters that several routes take."""

from typing import Annotated

from fastapi import Query, Request

from recourse_bandit.errors import InvalidInputError

_LONGEST_KEY = 255

Limit = Annotated[int, Query(ge=1, le=1000)]
Cursor = Annotated[str | None, Query(pattern=r"^[0-9a-z./]{1,200}$")]

# Described and read by hand: FastAPI's own reading of a header is dear for the busiest route.
IDEMPOTENCY_KEY = {
    "parameters": [
        {
            "name": "Idempotency-Key",
            "in": "header",
            "description": "Makes a retry safe: it gets the first answer, from any replica.",
            "schema": {"type": "string", "maxLength": _LONGEST_KEY},
        }
    ]
}


def idempotency_key(request: Request) -> str | None:
    key = request.headers.get("idempotency-key")
    if key and len(key) > _LONGEST_KEY:
        raise InvalidInputError(
            f"Idempotency-Key is longer than {_LONGEST_KEY} characters.", "Idempotency-Key"
        )
    return key or None
