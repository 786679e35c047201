"""How an action refuses, beside `InvalidInput` and Django's `PermissionDenied`."""

from django.core.exceptions import ObjectDoesNotExist


class NotFound(ObjectDoesNotExist):
    pass


class Conflict(Exception):
    """The request is well formed, but the cluster's state stands in its way."""

    def __init__(self, *messages: str) -> None:
        super().__init__("\n".join(messages))
        self.messages = messages
