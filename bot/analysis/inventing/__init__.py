"""Values for a chart that nobody gave: from its authors' examples, its use of them, and where they land."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

from bot.analysis.inventing.examples import Examples
from bot.helm import values
from bot.kube import documents, fields, kinds
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, mapping_at, texts_at
from bot.kube.validation.schemas import schema_at
from bot.model.made_up import marker, placed
from bot.templates import expressions
from bot.templates.flows import ANY
from bot.templates.landing import Landings
from bot.templates.pieces import Piece, Templates
from bot.templates.reads import Reads, of_templates
from bot.templates.switches import CONTEXT, Choice

Schemas = Callable[[FieldPath], Body | None]  # of a value, and of what is below it

_DEEPEST = 7
_MOST_FIELDS = 24
_MOST_CHOICES = 6
_TYPES = {"string": str, "array": list, "object": dict, "boolean": bool, "integer": int, "number": int}
_FORMATS = {"quantity": "1", "byte": "ZXhhbXBsZQ==", "int-or-string": 1}
_POD = ("spec", "template", "spec")
# Where a key of a custom resource, or one in the wrong place, mostly has its namesake.
_USUAL_PLACES = ((*_POD, "containers", 0), _POD, ("metadata",))
_NUMBER = re.compile(r"(^p|P)ort$|Seconds$|[rR]eplicas$|Count$")
_OF_TEXTS = re.compile(r"(?i)(labels|annotations|selector)$")
_INDEX = re.compile(r"\$(i|j|n|_|idx|\w*[iI]ndex)")


class Inventor:
    """`files` are the chart's values.yaml, its schema and its unit tests."""

    def __init__(self, templates: Templates, files: Mapping[str, bytes]) -> None:
        self.reads, self.landings = of_templates(templates), Landings(templates)
        self.defaults = values.of_file(files.get("values.yaml", b""))
        self._examples = Examples(files)
        self.choices = cache(self._choices)

    def _choices(self, path: FieldPath) -> list[Choice]:
        """None is empty, and the likeliest comes first."""
        use = self.reads.named(tuple(ANY if isinstance(key, int) else key for key in path)) or Reads()
        schema, wanted = self._examples.schema(path), self._type(path)
        words = [Choice(one) for one in _listed(schema, "enum") if one]
        if wanted is bool or (not wanted and not words and _is_only_tested(use, path)):
            return [Choice(True)]
        tested = [Choice(_two(one, path), "tested", [one]) for one in self._examples.tested(path) if one]
        shown = [*_listed(schema, "examples"), *self._examples.commented(path)]
        shapes = [_two(one, path) for one in shown] + list(self._shapes(path, use, wanted))
        # Charts often write one kind of nothing for another, as `{}` for a list or `""` for what is copied.
        is_copied = any(one.calls("toYaml") for one in use.actions)
        fitting = (list, dict) if wanted in (list, dict) else object if is_copied or not wanted else wanted
        kept = list({repr(one): one for one in shapes if one and isinstance(one, fitting)}.values())
        kept.sort(key=lambda one: wanted in (list, dict) and not isinstance(one, wanted))
        invented = [Choice(one, "invented", kept[at + 1 :][:_MOST_CHOICES]) for at, one in enumerate(kept)]
        return tested[:_MOST_CHOICES] + (words or invented[:_MOST_CHOICES])

    def _type(self, path: FieldPath) -> type | None:
        default, named = fields.get(self.defaults, path), self._examples.schema(path).get("type")
        if default is not None and default is not fields.MISSING:
            return int if isinstance(default, float) else type(default)
        names = named if isinstance(named, list) else [named]
        return next((_TYPES[name] for name in names if isinstance(name, str) and name in _TYPES), None)

    def _shapes(self, path: FieldPath, use: Reads, wanted: type | None) -> Iterator[Any]:
        is_deep = len(path) >= _DEEPEST
        if ANY in use.below and not is_deep:
            yield from self._ranged(path, use)
        elif not is_deep:
            read = [key for key in use.below if key not in CONTEXT][:_MOST_FIELDS]
            yield {key: one.value for key in read for one in self.choices((*path, key))[:1]}
        actions = sorted(use.actions, key=lambda one: (one.scope.name is not None, one.number))
        functions = {call.function for one in actions for call in expressions.calls(one.expression)}
        if self._examples.schema(path).keys() & {"properties", "items", "minimum"}:
            yield _fitting(lambda below: self._examples.schema(path + below), path)
        landed = [_fitting(schemas, path) for one in actions if (schemas := self._landing(one))][:1]
        texts = [marker(*path, number) for number in range(2)]
        wholes = [dict(zip(texts, texts[::-1], strict=True)), texts, [{"name": one} for one in texts]]
        scalars = [marker(*path), 3, "1.2.3"]
        if any(one.prints and not one.scope.name and self._is_document(one) for one in actions):
            manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": marker(*path)}}
            landed, scalars = [manifest], [documents.dump(manifest), *scalars]
        if "toYaml" in functions or "toJson" in functions or wanted in (list, dict):
            yield from (*landed, *wholes, {one: {"name": one} for one in texts}, *scalars)
        elif functions & {"indent", "nindent"}:  # a text that holds YAML
            yield from (*(documents.dump(one).strip() for one in (*landed, *wholes) if one), *scalars)
        else:
            is_number = functions & {"int", "int64", "add", "mul", "until"} or _NUMBER.search(str(path[-1]))
            yield from (*[3] * bool(is_number), *(one for one in landed if type(one) in (str, int, bool)))
            yield from (*scalars, *wholes)

    def _ranged(self, path: FieldPath, use: Reads) -> Iterator[Any]:
        """As a list and as a mapping. Only the second has a key that is worth a name."""
        keys = [marker(*path, number) for number in range(2)]
        ranges = [one for one in use.below[ANY].actions if one.keyword == "range"]
        is_list = ranges and all(
            not one.variables[1:] or _INDEX.fullmatch(one.variables[0]) for one in ranges
        )
        for pick in range(2):
            items = [one.value for at in range(2) for one in self.choices((*path, at))[pick : pick + 1]]
            both = [items, dict(zip(keys, items, strict=False))]
            yield from both if is_list else both[::-1]

    def _is_document(self, piece: Piece) -> bool:
        return self.landings.of(piece) == ("", ()) and not piece.scope.file.endswith("NOTES.txt")

    def _landing(self, piece: Piece) -> Schemas | None:
        """For an action that prints a value into a field of Kubernetes."""
        kind, path = self.landings.of(piece)
        versions = [one.api_version(one.versions[0]) for one in kinds.known() if one.kind == kind]
        places = [(version, kind, path) for version in versions]
        places += [("apps/v1", "Deployment", place + path[-1:]) for place in _USUAL_PLACES]
        if piece.prints and path:
            for version, name, at in places:
                if schema_at(version, name, kinds.NEWEST, at):
                    return partial(_below, version, name, at)
        return None


def _below(api_version: str, kind: str, path: FieldPath, below: FieldPath) -> Body | None:
    return schema_at(api_version, kind, kinds.NEWEST, path + below)


def _fitting(schemas: Schemas, seed: FieldPath, at: FieldPath = ()) -> Any:
    """A value that fits the schema. Its outermost list or mapping has two entries."""
    schema, inner = schemas(at) or {}, partial(_fitting, schemas, seed)
    kind, count = schema.get("type"), 1 if at else 2
    if choices := [one for one in _listed(schema, "enum") + _listed(schema, "examples") if one]:
        return choices[0]
    if len(at) < _DEEPEST and (kind == "array" or "items" in schema):
        return [inner((*at, index)) for index in range(count)]
    if len(at) < _DEEPEST and (kind == "object" or "properties" in schema):
        known = mapping_at(schema, "properties")
        plain = sorted(known, key=lambda key: (key != "name", *_cost(mapping_at(known, key))))
        keys = list(dict.fromkeys([*texts_at(schema, "required")[:4], *plain[: 1 if at[1:] else 2]]))
        return {key: inner((*at, key)) for key in keys or [marker(*seed, *at, n, n) for n in range(count)]}
    if kind in ("integer", "number"):
        return schema["minimum"] + 1 if isinstance(schema.get("minimum"), int) else 3
    return True if kind == "boolean" else _FORMATS.get(str(schema.get("format")), marker(*seed, *at))


def _cost(schema: Body) -> tuple[bool, ...]:
    """A text or a number is the least likely to mean something that a rule objects to."""
    return "enum" in schema, schema.get("type") != "string", schema.get("type") != "integer"


def _two(value: Any, path: FieldPath) -> Any:
    """One entry of one line hides a missing indent. The second is like the first, so it fits as well."""
    leaves = list(fields.leaves(value, lambda _: False))
    if len(leaves) != 1 or not leaves[0][0] or not isinstance(text := leaves[0][1], str):
        return value
    if isinstance(value, list):
        return [*value, *placed(value, leaves[0][0], f"{text}2")]
    return {**value, marker(*path): marker(*path, 0)} if _OF_TEXTS.search(str(path[-1])) else value


def _listed(schema: Body, key: str) -> list[Any]:
    found = schema.get(key)
    return found if isinstance(found, list) else []


def _is_only_tested(use: Reads, path: FieldPath) -> bool:
    """Whether a value that the chart leaves unset is a boolean: nothing but an `if` reads it."""
    return path[-1] == "enabled" or (
        not (use.below or use.is_whole)
        and bool(use.actions)
        and all(one.keyword.endswith("if") for one in use.actions)
    )
