"""The FastAPI application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.metadata import version
from pkgutil import iter_modules
from typing import Any

from fastapi import APIRouter, FastAPI

from recourse_bandit.deployment.deployment import Deployment
from recourse_service import routes
from recourse_service.cds_hooks.cors import CdsCors
from recourse_service.http.guard import GuardedRoute, Throttle
from recourse_service.http.observe import Observe
from recourse_service.http.problems import handle_errors
from recourse_service.runtime.background import in_background
from recourse_service.runtime.reload import Reloader, rehearse
from recourse_service.runtime.service import open_service
from recourse_service.setup.editor import Editor
from recourse_service.storage.api_keys import Keys

_BUSIEST = "decisions"  # routes are tried in order


def routers() -> list[APIRouter]:
    """Gather the routers of every module in `routes`."""
    names = sorted((each.name for each in iter_modules(routes.__path__)), key=_BUSIEST.__ne__)
    modules = [import_module(f"{routes.__name__}.{name}") for name in names]
    found = [each for one in modules for each in vars(one).values() if isinstance(each, APIRouter)]
    if not all(issubclass(router.route_class, GuardedRoute) for router in found):
        raise TypeError("Make every router with `open_to`, which says who may use it.")
    return found


def create_app(
    deployment: Deployment, store: str | None = None, admin_key: str | None = None
) -> FastAPI:
    """Serve a deployment on its own store or the one at the URL `store`."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Any]]:
        rehearse(deployment)
        async with open_service(deployment, store) as service:
            reloader = Reloader(service)
            async with in_background(service, reloader):
                keys = Keys(service.ledger, admin_key)
                yield {
                    "service": service,
                    "keys": keys,
                    "reloader": reloader,
                    "editor": Editor(service, reloader),
                    "evaluating": asyncio.Lock(),  # one pass over the log at a time
                    "throttle": Throttle(),
                    "lanes": {},
                }

    app = FastAPI(
        title="recourse-bandit",
        summary="Advice for people a model has refused, which learns from late outcomes.",
        version=version("recourse-bandit"),
        lifespan=lifespan,
        openapi_url=None,  # see routes/description.py; FastAPI's own pages would need a CDN
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # paths hold subject ids
    )
    for router in routers():
        app.include_router(router)
    handle_errors(app)
    app.add_middleware(CdsCors)
    app.add_middleware(Observe)
    return app
