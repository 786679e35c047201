"""HTTP: static files, and Django for the rest."""

from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from servestatic import ServeStaticASGI

from accounts.sockets import Application
from bayplan.web.bridge import Bridge
from scheduling.nomad.v1.blocking import with_blocking_queries


def http_application() -> Application:
    views = with_blocking_queries(Bridge())
    # Each app's `static` folder is served where it is. What is in `assets` is named by content.
    files = ServeStaticASGI(
        None, autorefresh=True, allow_all_origins=False, immutable_file_test="/assets/"
    )
    for app in reversed(list(apps.get_app_configs())):
        files.add_files(Path(app.path, "static"), settings.STATIC_URL)

    async def route(scope: Any, receive: Any, send: Any) -> None:
        serve = files if scope["path"].startswith(settings.STATIC_URL) else views
        await serve(scope, receive, send)

    return route
