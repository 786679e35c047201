"""What the OpenAPI schema needs beyond the views."""

from typing import Any

from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.settings import spectacular_settings

from cluster.rest.schema import describe
from scheduling.api.values.live import ClientFrame, ServerFrame


def add_frames(result: dict[str, Any], generator: SchemaGenerator, **_: Any) -> dict[str, Any]:
    """Describe the socket's frames as components, so that clients can generate their types."""
    frames = {
        "ServerFrame": describe(ServerFrame, generator.registry),
        "ClientFrame": describe(ClientFrame, generator.registry, incoming=True),
    }
    result["components"] = generator.registry.build(spectacular_settings.APPEND_COMPONENTS)
    result["components"]["schemas"] |= frames
    return result
