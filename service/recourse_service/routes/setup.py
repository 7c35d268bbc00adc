"""Set up: the rules of advice, the plans that an edit would lead to, and saving it."""

from typing import Any

from pydantic import Field

from recourse_service.http import Call, Json, open_to
from recourse_service.setup.edits import Edits

admin = open_to("admin", "Set up")


class Draft(Edits):
    column: str | None = Field(default=None, description="Show first the plans that act on it.")


class Revision(Edits):
    revision: str = Field(
        description="From `GET /v1/setup`. If it has moved on, the answer is 409."
    )


@admin.get("/v1/setup", response_model=dict[str, Any])
async def describe_setup(call: Call) -> Json:
    """Each column with its role, limits, pace and wording, as the folder holds them."""
    return Json(await call.state.editor.describe())


@admin.post("/v1/setup/preview", response_model=dict[str, Any])
async def preview_setup(call: Call, draft: Draft) -> Json:
    """Advise a sample of refused people under edited rules. Nothing is saved or recorded."""
    return Json(await call.state.editor.preview(draft, draft.column))


@admin.post("/v1/setup", response_model=dict[str, Any])
async def save_setup(call: Call, edits: Revision) -> Json:
    """Save all the edits or none, log them, and serve the new version.

    `lapses` lists the open plans that the rules permitted until this edit.
    """
    return Json(await call.state.editor.save(edits, edits.revision, call.caller.name))
