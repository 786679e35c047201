"""What helps to write a job or a client: the job syntax, starter jobs and the API's own schema."""

from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularSwaggerSplitView
from rest_framework.exceptions import NotAuthenticated, NotFound
from rest_framework.request import Request

from accounts.permissions import IsViewer
from cluster.rest import ValueView, endpoint
from scheduling import jobspec
from scheduling.api.values.planning import Starter, StarterList


class JobSyntaxView(ValueView):
    @endpoint()
    def get(self, request: Request) -> jobspec.BlockDescription:
        """Describe every block and attribute of a job file, for an editor's completion."""
        return jobspec.describe()


class StartersView(ValueView):
    @endpoint()
    def get(self, request: Request) -> StarterList:
        """List example jobs to start from."""
        starters = []
        for path in sorted(settings.EXAMPLES_DIR.glob("starters/*.nomad.hcl")):
            source = path.read_text(encoding="utf-8")
            title = source.partition("\n")[0].lstrip("# ")
            starters.append(Starter(path.name.removesuffix(".nomad.hcl"), title, source))
        return StarterList(starters)


class DocsView(SpectacularSwaggerSplitView):
    permission_classes = (IsViewer,)
    metadata_class = None

    def handle_exception(self, exc: Exception) -> Any:
        if isinstance(exc, NotAuthenticated):
            return redirect_to_login(self.request.path)
        return super().handle_exception(exc)


@extend_schema(exclude=True)
class UnknownView(ValueView):
    permission_classes = (IsViewer,)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        hint = " Paths have no trailing slash." if request.path.endswith("/") else ""
        raise NotFound(f"There is no such endpoint; /api/docs lists them.{hint}")
