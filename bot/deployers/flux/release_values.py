"""A HelmRelease's values: each of `valuesFrom` in order, then `values`."""

import re
from typing import Any, NamedTuple

from bot.deployers import named
from bot.deployers.context import Context
from bot.helm import values
from bot.kube import fields
from bot.kube.objects import Body, Ref, Resource, data_of, is_secret, mapping_at, mappings_at
from bot.model.request import ValuesLayer
from bot.model.unknown import placeholder
from bot.plumbing.errors import BadInput


class Values(NamedTuple):
    merged: Body
    layers: tuple[ValuesLayer, ...]
    unknown: tuple[str, ...]  # the objects that hold whole layers, and cannot be read


def values_of(owner: Resource, context: Context) -> Values:
    """BadInput where helm-controller would refuse them."""
    inline = mapping_at(owner.body, "spec", "values")
    merged: Body = {}
    layers, unknown = [], []
    earlier: Body = {}  # the whole layers so far
    for entry in mappings_at(owner.body, "spec", "valuesFrom"):
        ref = owner.ref._replace(group="", kind=str(entry.get("kind")), name=str(entry.get("name")))
        key, target = str(entry.get("valuesKey") or "values.yaml"), entry.get("targetPath")
        body = context.find(ref)
        if not body and entry.get("optional") and not _is_made(ref, context):
            continue
        data = _data(body, is_secret(ref)) if body else {}
        # An object that is empty, or that is not in sight, is filled or made by some controller.
        if data and key not in data:
            if entry.get("optional"):
                continue
            raise BadInput(f"valuesFrom: {ref} has no key {key}; it has {', '.join(sorted(data)[:8])}")
        is_hidden = not body or not data or "sops" in body or "ENC[AES" in str(data[key])
        text = None if is_hidden else str(data[key])
        if target:
            context.unknown.update([f"{ref.name}.{key}"] if text is None else [])
            value = (
                placeholder(f"{ref.name}.{key}") if text is None else _typed(text, bool(entry.get("literal")))
            )
            layer = values.with_value({}, str(target), value)
            # Flux edits the maps and lists of `values` in place, unless an earlier entry made them be copied.
            if _is_shared(layer, earlier, inline):
                inline = values.with_value(inline, str(target), value)
            merged = values.with_value(values.merged([merged, inline]), str(target), value)
        elif text is None:
            unknown.append(str(ref))
            continue
        else:
            layer = values.parsed(text.encode(errors="replace"), f"valuesFrom: {key} of {ref}")
            merged, earlier = values.merged([merged, layer]), values.merged([earlier, layer])
        part = "stringData" if key in mapping_at(body, "stringData") else "data"
        layers.append(ValuesLayer(layer, context.applied.get(ref), (part, key)))
    layers.append(ValuesLayer(mapping_at(owner.body, "spec", "values"), owner, ("spec", "values")))
    return Values(values.merged([merged, inline]), tuple(layers), tuple(unknown))


def _is_shared(layer: Body, earlier: Body, inline: Body) -> bool:
    """Whether the map that holds a layer's one value lies within a part that only `values` has."""
    [(key, below)] = layer.items()
    if not isinstance(inline.get(key), dict | list) or not isinstance(below, dict | list):
        return False
    if isinstance(earlier.get(key), dict) and isinstance(below, dict):
        return _is_shared(below, earlier[key], mapping_at(inline, key))
    return True


def _is_made(ref: Ref, context: Context) -> bool:
    """By the controller of an object in sight, such as an ExternalSecret."""
    return any(named.name_of(ref) in named.provides(one) for one in context.applied.values())


def _data(body: Body, secret: bool) -> Body:
    if "sops" in body or not secret:
        return data_of(body)
    return {key: fields.decoded(str(text)) for key, text in mapping_at(body, "data").items()} | mapping_at(
        body, "stringData"
    )


def _typed(text: str, literal: bool) -> Any:
    """As `--set` reads it, or `--set-string` if it is quoted."""
    if literal:
        return text
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    text = text.strip("'\"") if is_quoted else text
    first, *further = [text] if text.startswith("{") else re.split(r"(?<!\\),", text)
    if any(one and "=" not in one for one in further):
        raise BadInput("valuesFrom: a value for a targetPath has a comma; escape it, or set `literal: true`")
    return values.typed(first, is_quoted)
