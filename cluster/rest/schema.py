"""OpenAPI for Values. It needs OpenAPI 3.1, whose schemas are plain JSON Schema."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ComponentRegistry, ResolvedComponent
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from msgspec import inspect

from cluster.rest.errors import ErrorReply
from cluster.rest.signature import Input, Signature

_COMPONENTS = "#/components/schemas/"
_REFERENCE = re.compile(rf'(?<="{_COMPONENTS})[^"]+')


class ValueSchema(AutoSchema):
    @property
    def signature(self) -> Signature:
        signature: Signature = getattr(self.view, self.method.lower()).signature
        return signature

    def get_operation_id(self) -> str:
        return f"{self.method.lower()}{type(self.view).__name__.removesuffix('View')}"

    def get_override_parameters(self) -> list[Any]:
        parameters = [
            OpenApiParameter(name, str, OpenApiParameter.HEADER, description=meaning)
            for name, meaning in self.signature.headers.items()
        ]
        if self.signature.query:
            for field in msgspec.structs.fields(self.signature.query):
                schema = describe(field.type, self.registry, incoming=True)
                parameters.append(OpenApiParameter(field.name, schema, required=field.required))
        return parameters

    def get_request_serializer(self) -> Any:
        body = self.signature.body
        return body and {"application/json": describe(body, self.registry, incoming=True)}

    def get_response_serializers(self) -> Any:
        error = OpenApiResponse(describe(ErrorReply, self.registry), "The request was refused.")
        responses: dict[Any, Any] = {"4XX": error, "503": error}
        for status, reply in self.signature.replies.items():
            if reply is None:
                responses[status] = OpenApiResponse(description="Done.")
            else:
                media_type = self.signature.media_type if status < 300 else "application/json"
                responses[status, media_type] = describe(reply, self.registry)
        return responses


def describe(annotation: Any, registry: ComponentRegistry, *, incoming: bool = False) -> Any:
    """The schema of a type, with the Values in it registered as components.

    A field with a default may be left out of a request, but is always in a reply. So a Value
    that can travel both ways has two components: `Policy` and `PolicyInput`.
    """
    [schema], components = msgspec.json.schema_components(
        [annotation], ref_template=_COMPONENTS + "{name}"
    )
    structs = {struct.cls.__name__: struct for struct in _structs(inspect.type_info(annotation))}
    names = {name: name for name in components}
    for name, component in components.items():
        if not (struct := structs.get(name)) or struct.array_like:
            continue
        if incoming and not issubclass(struct.cls, Input):
            names[name] = f"{name}Input"
        elif not incoming and not struct.cls.__struct_config__.omit_defaults:
            component["required"] = list(component["properties"])

    def renamed(part: Any) -> Any:
        return json.loads(_REFERENCE.sub(lambda found: names[found[0]], json.dumps(part)))

    for name, component in components.items():
        resolved = ResolvedComponent(  # type: ignore[no-untyped-call]
            names[name], ResolvedComponent.SCHEMA, renamed(component), names[name]
        )
        if resolved not in registry:
            registry.register(resolved)
        elif registry[resolved].schema != resolved.schema:
            raise TypeError(f"Two different types in the API are named {name}.")
    return renamed(schema)


def _structs(root: inspect.Type) -> Iterator[inspect.StructType]:
    """Every Value that can be reached from a type."""
    pending: list[Any] = [root]
    seen = set()
    while pending:
        part = pending.pop()
        if isinstance(part, tuple):
            pending.extend(part)
        elif isinstance(part, inspect.Type | inspect.Field) and id(part) not in seen:
            seen.add(id(part))
            pending.extend(msgspec.structs.astuple(part))
            if isinstance(part, inspect.StructType):
                yield part
