"""Holds a custom resource against the schema in its CRD, in the order in which the API server does."""

import operator
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from bot.kube import string_formats
from bot.kube.cel import patterns
from bot.kube.cel.budget import Budget, Spent
from bot.kube.cel.values import Failure
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, dig, mapping_at, mappings_at
from bot.kube.validation import schemas
from bot.kube.validation.refusal import UNKNOWN, Refusal, Refusals, When, most_severe
from bot.kube.validation.walk import UNKNOWN_VALUE, Walk, is_placeholder
from bot.plumbing.phrases import some

# By keyword: the types that it applies to, and when and how it is broken.
_BOUNDS = {
    "minimum": ((int, float), operator.lt, "must be at least {}"),
    "maximum": ((int, float), operator.gt, "must be at most {}"),
    "exclusiveMinimum": ((int, float), operator.le, "must be above {}"),
    "exclusiveMaximum": ((int, float), operator.ge, "must be below {}"),
    "multipleOf": ((int,), lambda value, unit: unit >= 1 and value % int(unit), "must be a multiple of {}"),
    "minLength": ((str,), operator.lt, "must have at least {} characters"),
    "maxLength": ((str,), operator.gt, "must have at most {} characters"),
    "minItems": ((list,), operator.lt, "must have at least {} items"),
    "maxItems": ((list,), operator.gt, "must have at most {} items"),
    "minProperties": ((dict,), operator.lt, "must have at least {} fields"),
    "maxProperties": ((dict,), operator.gt, "must have at most {} fields"),
}
_TYPED = {"type", "x-kubernetes-int-or-string"}
_OBJECT_FIELDS = ("apiVersion", "kind", "metadata")
_OPEN = "x-kubernetes-preserve-unknown-fields"
_RULES = "x-kubernetes-validations"
_TOO_COSTLY = Refusal(
    (), "could not be held against all of its CRD, which takes too much work", "unevaluated"
)


def refusals(body: Body, old: Body | None, schema: Body, crd: Body | None, kube: str) -> list[Refusal]:
    """`schema` is one that daytwo ships if there is no `crd`."""
    # What a webhook makes of an object of another version is not known.
    is_converted = dig(crd, "spec", "conversion", "strategy") == "Webhook"
    has_transitions = not is_converted or dig(old, "apiVersion") == body["apiVersion"]
    budget = Budget()

    def judged(sent: Body) -> list[Refusal]:
        walk = Custom(bool(crd), budget, ratchets=schemas.is_at_least(kube, "1.30"))
        walk.resource(sent, old, schema)
        broken = walk.broken_rules(has_transitions) if schemas.is_at_least(kube, "1.25") else ()
        return [*most_severe(walk.found), *broken]

    found = judged(body)
    if old and any(one.when == "always" for one in found):
        with suppress(Spent, RecursionError):
            applied = Custom(bool(crd), budget).without_emptied(body, old, schema)
            if applied != body and all(one.when != "always" for one in judged(applied)):
                return [one._replace(when="client-side") if one.when == "always" else one for one in found]
    return found


class Custom(Walk):
    """A CRD may be as malformed as any other object, so none of its keywords is trusted to have a type."""

    def __init__(self, exact: bool, budget: Budget, ratchets: bool = False) -> None:
        super().__init__(exact)
        self.budget, self.ratchets = budget, ratchets
        self.ruled: list[tuple[Any, Any, Body, FieldPath, bool]] = []
        self.of_repeats: When = "always"
        self.faults = 0

    def refuse(self, path: FieldPath, cause: str, when: When = "always") -> None:
        self.budget.spend(20 + len(path))
        self.faults += when == "always"
        super().refuse(path, cause, when)

    def resource(self, body: Body, old: Body | None, schema: Body) -> None:
        if dig(schema, "properties", "status") == {} and (old or "status" in body):
            # The server keeps the status that a controller wrote, whatever is sent.
            body, old = body | {"status": UNKNOWN_VALUE}, old and old | {"status": UNKNOWN_VALUE}
        try:
            earlier = Custom(self.exact, self.budget)
            before = earlier.stored(old, schema, ()) if old else None
            if any(refusal.cause.startswith("repeats") for refusal in earlier.found):
                self.of_repeats = "server-side"  # the server lets an object that has repeats keep any
            self.value(self.stored(body, schema, ()), before, schema, ())
        except (Spent, RecursionError):
            self.found.append(_TOO_COSTLY)

    def broken_rules(self, has_transitions: bool) -> Refusals:
        if not self.ruled:
            return
        from bot.kube.validation import rules  # few runs need the interpreter

        try:
            for value, old, schema, path, is_excused in self.ruled:
                before = old if has_transitions or old is None else UNKNOWN_VALUE
                ruled = rules.Ruled(value, before, schema, path, is_excused)
                yield from rules.refusals(ruled, self.budget, partial(self._certainty, path))
        except (Spent, RecursionError):
            yield _TOO_COSTLY

    def _certainty(self, path: FieldPath, rule: str) -> When:
        """Another version of a shipped schema may know more fields, and more choices than a rule names."""
        if self.exact:
            return "always"
        is_newer = any(one.path[:-1] == path and one.cause.startswith(UNKNOWN) for one in self.found)
        return "maybe" if is_newer or "'" in rule else "always"

    def stored(self, value: Any, schema: Any, path: FieldPath) -> Any:
        """With defaults, and without the unknown fields and the nulls that the server drops."""
        if not isinstance(schema, dict) or not schema:
            return value
        self.budget.spend(2 + len(mapping_at(schema, "properties")) // 4)
        if value is None and "default" in schema and not schema.get("nullable"):
            value = schema["default"]
            self.budget.spend(len(repr(value)) // 16)
        if isinstance(value, dict) and schema.get("type", "object") == "object":
            return self._stored_object(value, schema, path)
        if not isinstance(value, list):
            return value
        each = mapping_at(schema, "items") | ({_OPEN: True} if schema.get(_OPEN) else {})
        items = [self.stored(item, each, (*path, index)) for index, item in enumerate(value)]
        if schema.get("x-kubernetes-list-type") in ("map", "set"):
            self.repeats(items, self._keys(schema, items), {}, path, self.of_repeats)
        return items

    def _stored_object(self, value: Body, schema: Body, path: FieldPath) -> Body:
        fields, others = mapping_at(schema, "properties"), schema.get("additionalProperties")
        implied = _OBJECT_FIELDS if not path or schema.get("x-kubernetes-embedded-resource") else ()
        defaults = {key: own["default"] for key, own in fields.items() if dig(own, "default") is not None}
        self.budget.spend(len(value) + (len(repr(defaults)) // 16 if defaults else 0))
        kept = {}
        for key, item in (defaults | value).items():
            own = fields.get(key, others)
            if key in implied or (key not in fields and not others):
                if key in implied or schema.get(_OPEN) or "type" not in schema or is_placeholder(key):
                    kept[key] = item
                else:
                    self._unknown(key, fields, path)
            elif item is not None or not isinstance(own, dict) or own.get("nullable") or "default" in own:
                kept[key] = self.stored(item, own, (*path, key))
            elif own.keys() & _TYPED:
                self.refuse((*path, key), "may not be null", "server-side")
        return kept

    def _unknown(self, key: str, fields: Body, path: FieldPath) -> None:
        self.unknown(key, fields, path)
        # No later version would add a field that differs from another only in case.
        if not self.exact and key.lower() in map(str.lower, fields):
            self.found[-1] = self.found[-1]._replace(when="always")

    def value(self, value: Any, old: Any, schema: Any, path: FieldPath, is_excused: bool = False) -> None:
        if not isinstance(schema, dict) or not schema or (value is None and schema.get("nullable")):
            return
        self.budget.spend(5)
        if is_placeholder(value):
            self.doubts += 1
            return
        faults = self.faults
        # Ratcheting: an update may leave a value as it is, even if the schema refuses it by now.
        if not is_excused and self.ratchets and path and old is not None:
            is_excused = self._is_same(value, old, schema)
        if not is_excused:
            if type(value) is list and schema.get("type") == "string" and "format" in schema:
                # The server's own check of types lets this pass.
                self.refuse(path, "must be text, not a list", "server-side")
                return
            if not self.has_type(value, schema, path) or value is None:
                return
            self._keywords(value, schema, path)
        for key, item, before, own in self._children(value, old, schema):
            self.value(item, before, own, (*path, key), is_excused)
        # Like the server, which runs no rule on what breaks the schema.
        if _RULES in schema and value is not None and self.faults == faults:
            self.ruled.append((value, old, schema, path, is_excused))

    def without_emptied(self, value: Any, old: Any, schema: Any) -> Any:
        """A server-side apply removes a set or a keyed list from which it takes the last item."""
        kept = {}
        for key, item, before, own in self._children(value, old, schema):
            if not (before and item == [] and dig(own, "x-kubernetes-list-type") in ("map", "set")):
                kept[key] = self.without_emptied(item, before, own)
        return kept if isinstance(value, dict) else list(kept.values()) if isinstance(value, list) else value

    def _keys(self, schema: Body, items: list[Any]) -> list[str]:
        keys = _texts(schema.get("x-kubernetes-list-map-keys"))
        self.budget.spend(len(items) * len(keys))
        return keys

    def _children(self, value: Any, old: Any, schema: Any) -> Iterator[tuple[Any, Any, Any, Any]]:
        """Each with its key, old self and schema. In a list without keys, no item has an old self."""
        lost = UNKNOWN_VALUE if is_placeholder(old) else None
        if isinstance(value, dict):
            self.budget.spend(len(value))
            fields, others = mapping_at(schema, "properties"), dig(schema, "additionalProperties")
            yield from (
                (key, item, lost or dig(old, key), fields.get(key, others)) for key, item in value.items()
            )
        elif isinstance(value, list):
            olds = old if isinstance(old, list) else []
            keys = self._keys(mapping_at(schema), value + olds)
            earlier = {repr([dig(item, key) for key in keys]): item for item in olds if keys}
            lost = UNKNOWN_VALUE if any(map(is_placeholder, (*earlier, *olds))) else lost
            for index, item in enumerate(value):
                name = repr([dig(item, key) for key in keys])
                before = UNKNOWN_VALUE if earlier and is_placeholder(name) else earlier.get(name, lost)
                yield index, item, before if keys else None, dig(schema, "items")

    def _is_same(self, value: Any, old: Any, schema: Any) -> bool:
        """Or may be the same, where there is a placeholder."""
        self.budget.spend(2)
        if is_placeholder(value) or is_placeholder(old):
            return True
        if not isinstance(value, dict | list) or type(value) is not type(old) or len(value) != len(old):
            return bool(value == old)
        if isinstance(value, list) and (None in value or not dig(schema, "x-kubernetes-list-map-keys")):
            return all(self._is_same(*pair, None) for pair in zip(value, old, strict=True))
        return all(self._is_same(*child[1:]) for child in self._children(value, old, schema))

    def _keywords(self, value: Any, schema: Body, path: FieldPath) -> None:
        if isinstance(schema.get("enum"), list) and not isinstance(value, dict | list):
            self.budget.spend(len(schema["enum"]) // 4)
            self.choice(value, schema["enum"], path)
        for keyword in filter(schema.__contains__, _BOUNDS):
            types, exceeds, cause = _BOUNDS[keyword]
            bound = schema.get(keyword[9:].lower()) if schema[keyword] is True else schema[keyword]
            applies = type(value) in types and type(bound) in (int, float)
            if applies and exceeds(value if int in types else len(value), bound):
                self.refuse(path, cause.format(bound))
        if isinstance(value, dict):
            self._required(value, schema, path)
        elif isinstance(value, str):
            self._text(value, schema, path)
        elif schema.get("format") == "int32" and type(value) is int and not -(1 << 31) <= value < 1 << 31:
            self.refuse(path, "must fit in 32 bits")
        if not schema.keys().isdisjoint(("allOf", "anyOf", "oneOf", "not")):
            self._alternatives(value, schema, path)

    def _required(self, value: Body, schema: Body, path: FieldPath) -> None:
        embedded = _OBJECT_FIELDS[:2] if schema.get("x-kubernetes-embedded-resource") else ()
        for key in filter(value.__contains__, embedded):
            self.has_type(value[key], {"type": "string"}, (*path, key))
        for key in (*_texts(schema.get("required")), *embedded):
            self.budget.spend(1 if key in value else 1 + len(value))
            if is_placeholder(value.get(key)) or (key not in value and any(map(is_placeholder, value))):
                self.doubts += 1
            elif key not in value:
                self.faults += 1
                self.missing(key, path)

    def _text(self, text: str, schema: Body, path: FieldPath) -> None:
        pattern, form = schema.get("pattern"), schema.get("format")
        if isinstance(pattern, str):
            try:
                if not patterns.matches(self.budget, text, pattern):
                    self.refuse(path, f"must match {pattern[:200]}", "always" if self.exact else "maybe")
            except (Failure, UnicodeError):
                self.doubts += 1
        if isinstance(form, str):
            self.budget.spend(20 + len(text) // 16)
            if not string_formats.fits(form, text):
                self.refuse(path, f"must have the format {form[:40]}")

    def _alternatives(self, value: Any, schema: Body, path: FieldPath) -> None:
        def tried(branch: Body) -> Custom:
            self.budget.spend(5)
            walk = Custom(self.exact, self.budget)
            walk.value(value, None, branch, path)
            self.doubts += bool(walk.doubts and not walk.found)
            return walk

        for branch in mappings_at(schema, "allOf"):
            for refusal in tried(branch).found:
                self.refuse(*refusal)
        for keyword, wanted in (("anyOf", "at least one"), ("oneOf", "exactly one")):
            branches = mappings_at(schema, keyword)
            passed = [walk for walk in map(tried, branches) if not walk.found]
            is_several = keyword == "oneOf" and sum(not walk.doubts for walk in passed) > 1
            if branches and (not passed or is_several):
                self.refuse(path, f"must have {wanted} of {_described(branches)}")
        if (
            isinstance(schema.get("not"), dict)
            and not (walk := tried(schema["not"])).found
            and not walk.doubts
        ):
            self.refuse(
                path, f"may not have {_described([schema['not']], 'the form that its schema forbids')}"
            )


def _described(branches: list[Body], otherwise: str = "the forms that its schema lists") -> str:
    names = [" with ".join(_texts(branch.get("required"))) for branch in branches]
    is_told = all(names) and not any(any(mapping_at(branch, "properties").values()) for branch in branches)
    return some(names, 8)[:300] if is_told else otherwise


def _texts(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
