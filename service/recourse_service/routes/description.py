"""What the service says of itself. Only a caller with a key sees the deployment's features."""

from copy import deepcopy
from typing import Any

from recourse_bandit.deployment.deployment import Deployment
from recourse_bandit.learning.too_early import FEWEST_OUTCOMES
from recourse_bandit.schema.features import Feature
from recourse_bandit.schema.schema import Person
from recourse_service.http import Call, Json, open_to
from recourse_service.http.problems import Problem

public = open_to("anyone", "Operations")
signed_in = open_to("any key", "Advice")
_GENERIC_EXAMPLE = {"duration_months": 48, "amount": 9000, "housing": "rent", "age": 43}


def example_person(deployment: Deployment) -> dict[str, Any]:
    """Return a generated person, if possible one whom the model refuses."""
    model, original = deployment.model, deployment.scored.original
    if model.is_fast:
        rows = deployment.generate_people(200)
        approved = model.approves(rows)
    else:  # the console must open although the model is slow or down
        rows = original.probe
        approved = original.to_levels(original.probe_scores) > deployment.scored.bar
    return deployment.schema.describe(Person(rows[approved.argmin()]))


def _feature_schema(feature: Feature) -> dict[str, Any]:
    kinds: list[dict[str, Any]] = [
        {"enum": feature.categories} if feature.is_category else {"type": "number"}
    ]
    if feature.may_be_blank:
        kinds.append({"type": "null"})
    return {"title": feature.label, "anyOf": kinds}


@public.get("/openapi.json", include_in_schema=False)
async def describe_api(call: Call) -> Json:
    document = deepcopy(call.app.openapi())
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    components["schemas"]["Problem"] = Problem.model_json_schema()
    question, example = components["schemas"]["Question"], _GENERIC_EXAMPLE
    if "authorization" in call.headers:
        await call.authenticate()
        schema, example = call.service.deployment.schema, example_person(call.service.deployment)
        question["properties"]["features"] |= {
            "properties": {feature.name: _feature_schema(feature) for feature in schema.features},
            "required": schema.names,
        }
    question["examples"] = [{"features": example, "subject_id": "applicant-1042"}]
    return Json(document)


@signed_in.get("/v1/deployment", response_model=dict[str, Any])
async def describe_deployment(call: Call) -> Json:
    """The features and their rules, a generated example, and the caller's own name and roles."""
    deployment = call.service.deployment
    return Json(
        {
            "version": deployment.version,
            "features": [
                {
                    **feature.settings.model_dump(),
                    "name": feature.name,
                    "label": feature.label,
                    "may_be_blank": feature.may_be_blank,
                    "zero_is_unknown": feature.zero_is_unknown,
                }
                for feature in deployment.schema.features
            ],
            "label": deployment.settings.data.label,
            "favourable": deployment.settings.data.favourable,
            "time_zone": call.service.settings.time_zone,
            "group_columns": call.service.active.group_columns,
            "advice": deployment.settings.advice.model_dump(),
            "control_share": deployment.settings.learning.control_share,
            "has_learned": call.service.active.learner.evidence()["outcomes"] >= FEWEST_OUTCOMES,
            "banner": call.service.settings.banner,
            "example": example_person(deployment),
            "caller": {"name": call.caller.name, "roles": sorted(call.caller.roles)},
        }
    )
