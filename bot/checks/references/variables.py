"""Which of the `${VAR}` that a unit does not define are mistakes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import cache

from bot.deployers.flux import model
from bot.deployers.flux.model import Undefined
from bot.deployers.flux.strictness import is_strict
from bot.kube import fields
from bot.kube.fields import FieldPath
from bot.kube.objects import Resource, mapping_at
from bot.model.findings import Occurrence, Severity
from bot.model.messages import variant
from bot.model.snapshot import Snapshot

# Where a program may expand the variable itself.
_READ_AT_RUN_TIME = {"command", "args", "env", "values", "data", "stringData", "versions"}
_EFFECTS = {True: "fails-unit", False: "turns-empty", None: "fails-or-turns-empty"}


def undefined(snapshot: Snapshot, flux: str | None = None) -> Iterator[tuple[Resource, Occurrence]]:
    entries = model.undefined(snapshot)
    defined = {name for unit in snapshot.objects for name in _defined(unit)} if entries else set()
    strict_in = cache(lambda cluster: is_strict(snapshot, cluster, flux))
    for resource, entry in entries:
        variable = f"${{{entry.variable}}}"
        places = [
            path
            for path, text in _places(entry)
            if entry.emptied or _is_meant_for_flux(path, text, entry.variable in defined)
        ]
        if not resource.applier or not (places or entry.emptied):
            continue
        nearest = get_close_matches(entry.variable, _defined(snapshot.by_ref[resource.applier]), 1, 0.5)
        strict = strict_in(resource.applier.cluster) if entry.emptied else False
        cause = {"variable": entry.variable, "name": resource.applier.name, "emptied": entry.emptied}
        cause["effect"] = variant(_EFFECTS[strict] if entry.emptied else "stays")
        field, evidence = places[0] if places else (), {"nearest": nearest}
        severity: Severity = "error" if strict else "warning"
        found = Occurrence("undefined", severity, field=field, cause=cause, evidence=evidence, key=variable)
        yield resource, replace(found, rule=f"undefined {entry.variable}")


def of_shell(snapshot: Snapshot) -> Iterator[tuple[Resource, Occurrence]]:
    """Where a source of variables cannot be read, so that `undefined` has nothing to say."""
    for resource, name, path in model.of_shell(snapshot):
        yield resource, Occurrence("shell", "warning", field=path, cause={"variable": name}, key=name)


def _defined(unit: Resource) -> list[str]:
    return list(mapping_at(unit.body, "spec", "postBuild", "substitute"))


def _places(entry: Undefined) -> Iterator[tuple[FieldPath, str]]:
    mention = re.compile(rf"(?<!\$)\$\{{#?{entry.variable}\b")
    for path, text in fields.leaves(entry.written, enter=lambda _: False):
        if isinstance(text, str) and mention.search(text):
            yield path, text


def _is_meant_for_flux(path: FieldPath, text: str, defined_elsewhere: bool) -> bool:
    """In a unit with no variables at all, most such text belongs to a script or a dashboard."""
    if "\n" in text or "command" in path or "args" in path or not re.search(r"\$\{[A-Za-z]", text):
        return False
    return defined_elsewhere or _READ_AT_RUN_TIME.isdisjoint(path)
