"""Holds a value against a built-in type, and against the rules for that type."""

from typing import Any

from bot.kube import formats
from bot.kube.fields import FieldPath
from bot.kube.objects import Body
from bot.kube.validation import constraints, others, pods, schemas, workloads
from bot.kube.validation.constraints import Constraint
from bot.kube.validation.refusal import Rule
from bot.kube.validation.walk import Walk, is_placeholder

RULES: dict[str, Rule] = pods.RULES | workloads.RULES | others.RULES

_FREE = Constraint()


class BuiltIn(Walk):
    """The server decodes these into Go's types, where null is the same as absent."""

    def __init__(self, kube: str, rules: dict[str, Rule] = RULES) -> None:
        super().__init__(schemas.is_shipped(kube))
        self.kube, self.rules = kube, rules

    def record(self, value: Any, name: str, path: FieldPath) -> None:
        if type(value) is not dict:
            self.has_type(value, {"type": "object"}, path)
            return
        fields, demands, doubts = schemas.fields_of(name, self.kube), constraints.of_type(name), self.doubts
        for key, item in value.items():
            if key not in fields:
                self.unknown(key, fields, path)
            elif item is not None:
                self.value(item, fields[key], demands.fields.get(key, _FREE), (*path, key))
        for key in demands.required:
            if value.get(key) in (None, "", []) and not self.is_refused((*path, key)):
                self.missing(key, path)
        if self.doubts == doubts:
            rule = self.rules.get(name)
            for refusal in (*demands.among_fields(value), *(rule(value) if rule else ())):
                self.found.append(refusal._replace(path=(*path, *refusal.path)))

    def value(self, value: Any, schema: Body, demand: Constraint, path: FieldPath) -> None:
        if "$ref" in schema:
            self.record(value, schema["$ref"], path)
        elif type(value) is list and schema.get("format") == "byte" and not value:
            self.doubts += 1
            self.refuse(path, "must be text, not a list", "server-side")  # Go takes a list of bytes
        elif not schema or not self.has_type(value, schema, path):
            return
        elif "items" in schema:
            self._list(value, schema, demand, path)
        elif "additionalProperties" in schema:
            self._map(value, schema["additionalProperties"], demand, path)
        elif demand is not _FREE or "enum" in schema or "format" in schema:
            self._scalar(value, schema, demand, path)

    def _list(self, items: list[Any], schema: Body, demand: Constraint, path: FieldPath) -> None:
        each, keys = schema["items"], schema.get("x-kubernetes-list-map-keys", ())
        for index, item in enumerate(items):
            if item is None:
                # Go makes an empty item of it.
                self.doubts += 1
                item = {} if "$ref" in each else "" if each.get("type") == "string" else None
            if item is not None:
                self.value(item, each, demand, (*path, index))
        if len(items) > 1 and (keys or "x-kubernetes-list-type" in schema):
            fields = schemas.fields_of(each["$ref"], self.kube) if "$ref" in each else {}
            self.repeats(items, keys, fields, path, "server-side" if self.exact else "maybe")

    def _map(self, value: Body, each: Body, demand: Constraint, path: FieldPath) -> None:
        for key, item in value.items():
            if demand.keys and not demand.keys.fits(key):
                self.doubts += 1
                if not is_placeholder(key):
                    self.refuse((*path, key), f"has a key that {demand.keys.cause}")
            if item is not None:
                self.value(item, each, demand, (*path, key))

    def _scalar(self, value: Any, schema: Body, demand: Constraint, path: FieldPath) -> None:
        form = formats.OF_SCHEMA.get(schema.get("format", ""))
        if not (form or demand.values or demand.filled or "enum" in schema):
            return
        unmet = form if form and not form.fits(value) else None
        if not unmet and value != "" and demand.values and not demand.values.fits(value):
            unmet = demand.values
        if is_placeholder(value):
            self.doubts += 1
        elif unmet:
            self.doubts += 1
            self.refuse(path, unmet.cause)
        elif value == "" and demand.filled:
            self.refuse(path, "may not be empty")
        elif value != "" and "enum" in schema:
            self.choice(value, schema["enum"], path)
