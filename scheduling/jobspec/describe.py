"""The job specification as plain data, for an editor's completion."""

from cluster.durations import show_duration
from cluster.hcl.write import write_value
from cluster.value import Value
from scheduling.jobspec.schema import JOB, Child, Field, Part
from scheduling.jobspec.schema.fields import DURATION


class AttributeDescription(Value, frozen=True):
    name: str
    type: str
    choices: tuple[str, ...]
    default: str  # As HCL; empty if there is none, or if it depends on the type of job.
    required: bool


class BlockDescription(Value, frozen=True):
    name: str
    labels: tuple[str, ...] = ()
    attributes: tuple[AttributeDescription, ...] = ()
    blocks: tuple["BlockDescription", ...] = ()
    repeatable: bool = False
    open: bool = False  # It takes attributes of any name.


def describe() -> BlockDescription:
    """The `job` block."""
    return _block("job", JOB, repeatable=False)


def _block(name: str, part: Part, repeatable: bool) -> BlockDescription:
    fields = [field for field in part.fields if isinstance(field, Field)]
    children = [field for field in part.fields if isinstance(field, Child)]
    return BlockDescription(
        name=name,
        labels=tuple(label.lower() for label in part.labels),
        attributes=tuple(_attribute(field) for field in fields if not field.kind.as_block),
        blocks=(
            *(BlockDescription(field.name, open=True) for field in fields if field.kind.as_block),
            *(_block(child.name, child.schema, child.many or child.keyed) for child in children),
        ),
        repeatable=repeatable,
        open=bool(part.others),
    )


def _attribute(field: Field) -> AttributeDescription:
    default = field.default or field.absent
    if default and field.kind is DURATION:
        default = show_duration(default)
    written = write_value(default) if default else ""
    required = field.needed and field.key != "ID"
    return AttributeDescription(field.name, field.kind.name, field.choices, written, required)
