"""Constraints, affinities and spreads: their checks, and which of them speak of devices."""

from collections.abc import Sequence

from cluster.hcl.patterns import MAX_PATTERN
from cluster.problems import did_you_mean
from cluster.resources.units import parse_amount
from scheduling.jobspec.documents import Document, Problems, problem_at
from scheduling.jobspec.operators import ORDERINGS, PATTERNS, check_value
from scheduling.jobspec.schema.placement import DISTINCT
from scheduling.jobspec.spec import JobType

MAX_RULES = 1000
MAX_SPREADS = 10  # In one job or group block. Each is counted again after every instance.
MAX_PATTERNS = 100  # Each may take 10 ms to compile.
_RULES = frozenset(("Constraints", "Affinities", "Spreads"))
_FIXED = {
    "node": ("unique.id", "unique.name", "datacenter", "class", "pool"),
    "device": ("vendor", "type", "model", "ids"),
}
_FIXED_REFERENCES = [f"${{{root}.{name}}}" for root, names in _FIXED.items() for name in names]
_OPEN_REFERENCES = ("${attr.", "${meta.", "${device.attr.")


def is_about_devices(rule: Document) -> bool:
    return "${device." in (rule.get("LTarget", "")[:9], rule.get("RTarget", "")[:9])


def devices_of(task: Document) -> list[Document]:
    return list(task["Resources"].get("Devices", ()))


def _holders_of_rules(job: Document) -> list[tuple[str, Document, Sequence[Document]]]:
    """Each with its level, and the tasks whose device requests lie beneath it."""
    every_task: list[Document] = []
    holders: list[tuple[str, Document, Sequence[Document]]] = [("job", job, every_task)]
    for group in job.get("TaskGroups", ()):
        every_task += (tasks := group.get("Tasks", ()))
        holders.append(("group", group, tasks))
        holders += [("fallback", fallback, ()) for fallback in group.get("Fallbacks", ())]
        for task in tasks:
            holders.append(("task", task, [task]))
            holders += [("device", device, [task]) for device in devices_of(task)]
    return [each for each in holders if not _RULES.isdisjoint(each[1])]


def check_constraints(job: Document) -> Problems:
    seen = 0
    patterns: set[str] = set()
    for level, holder, tasks in _holders_of_rules(job):
        rules = (*holder.get("Constraints", ()), *holder.get("Affinities", ()))
        seen += len(rules) + len(holder.get("Spreads", ()))
        if seen > MAX_RULES:
            message = f"the job has more than {MAX_RULES:,} constraints, affinities and spreads"
            yield problem_at(holder, "", message)
            return
        distinct = [rule for rule in rules if rule["Operand"] in DISTINCT]
        if len(distinct) + len(holder.get("Spreads", ())) > MAX_SPREADS:
            message = f"a {level} has at most {MAX_SPREADS} spreads and distinct constraints"
            yield problem_at(holder, "", message)
        patterns.update(rule.get("RTarget", "") for rule in rules if rule["Operand"] in PATTERNS)
        if len(patterns) > MAX_PATTERNS:
            yield problem_at(
                holder, "", f"the job has more than {MAX_PATTERNS} regular expressions"
            )
            return
        for rule in rules:
            yield from _check_rule(rule, level)
            if is_about_devices(rule) and not any(map(devices_of, tasks)):
                message = (
                    f"this rule is about a device, but no device is requested in this {level}; "
                    'it belongs in resources { device "nvidia/gpu" { … } }'
                )
                yield problem_at(rule, "", message)
        for spread in holder.get("Spreads", ()):
            yield from _check_spread(spread)
        for key, name in (("Spreads", "a spread"), ("Affinities", "an affinity")):
            if key in holder and level != "device" and JobType(job["Type"]).on_every_node:
                yield problem_at(holder, key, f"a {job['Type']} job cannot have {name} block")


def _check_rule(rule: Document, level: str) -> Problems:
    left, operand, right = rule.get("LTarget", ""), rule["Operand"], rule.get("RTarget", "")
    if rule.get("Weight") == 0:
        yield problem_at(rule, "Weight", "an affinity's weight cannot be 0")
    if operand in DISTINCT and (level not in ("job", "group") or is_about_devices(rule)):
        yield problem_at(rule, "Operand", f"{operand} is about nodes, in a job or a group")
    if operand == "distinct_hosts":
        if right not in ("", "true", "false"):
            yield problem_at(rule, "RTarget", "distinct_hosts takes true or false")
        return
    if not left:
        yield problem_at(rule, "", f'the "{operand}" operator needs "attribute"')
    yield from _check_reference(rule, "LTarget")
    if operand == "distinct_property":
        if right and not (right.isascii() and right.isdigit() and len(right) < 10 and int(right)):
            yield problem_at(rule, "RTarget", "distinct_property takes a count of at least 1")
    elif operand in ("is_set", "is_not_set"):
        if right:
            yield problem_at(rule, "RTarget", f'the "{operand}" operator takes no value')
    elif not right:
        yield problem_at(rule, "", f'the "{operand}" operator needs "value"')
    elif right.startswith("${"):
        yield from _check_reference(rule, "RTarget")
    elif len(right) > MAX_PATTERN and not operand.startswith("set_"):
        yield problem_at(rule, "RTarget", f"a value is at most {MAX_PATTERN:,} characters")
    else:
        try:
            check_value(operand, right)
        except ValueError as error:
            yield problem_at(rule, "RTarget", f'"{right[:60]}": {error}')
        if left == "${device.attr.memory}" and operand in ORDERINGS:
            try:
                parse_amount(right)  # No card would pass, and nothing would say why.
            except ValueError as error:
                yield problem_at(rule, "RTarget", str(error))


def _check_reference(rule: Document, key: str) -> Problems:
    """A reference that can never be filled in would fail every node, or with `!=` pass them all."""
    text = rule.get(key, "")
    if not text.startswith("${") or text in _FIXED_REFERENCES:
        return
    if not (text.startswith(_OPEN_REFERENCES) and text.find("}") == len(text) - 1):
        hint = (
            did_you_mean(text, _FIXED_REFERENCES) or "; use one ${node.…}, ${attr.…} or ${meta.…}"
        )
        yield problem_at(rule, key, f'"{text[:100]}" is not an attribute{hint}')


def _check_spread(spread: Document) -> Problems:
    yield from _check_reference(spread, "Attribute")
    if spread["Attribute"].startswith("${device."):
        yield problem_at(spread, "Attribute", "a spread is over an attribute of nodes")
    targets = spread.get("SpreadTarget", ())
    if len({target["Value"] for target in targets}) < len(targets):
        yield problem_at(spread, "SpreadTarget", "a spread names one target twice")
    if (total := sum(target.get("Percent", 0) for target in targets)) > 100:
        yield problem_at(spread, "SpreadTarget", f"the targets add up to {total} percent, over 100")
