"""REST framework views that take and return Values.

A handler's annotations are its whole contract: they decode the request and write the schema.

    class DrainView(ValueView):
        @endpoint(status=202)
        def post(self, request: Request, name: str, body: DrainRequest) -> NodeDetail: ...
"""

from cluster.rest.errors import ErrorReply, refusal
from cluster.rest.signature import Input
from cluster.rest.views import ValueView, endpoint

__all__ = ["ErrorReply", "Input", "ValueView", "endpoint", "refusal"]
