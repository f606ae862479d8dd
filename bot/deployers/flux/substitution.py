"""A unit's `postBuild`: its variables, and what they make of an object (fluxcd/pkg, kustomize)."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from bot.deployers.flux import envsubst
from bot.deployers.flux.sops import is_encrypted
from bot.kube import documents, fields
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Ref, Resource, dig, is_secret, mapping_at, mappings_at, text_at
from bot.kustomize.build import Built
from bot.plumbing.errors import BadInput

_OPT_OUT = "kustomize.toolkit.fluxcd.io/substitute"
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_PLAIN = re.compile(r"(?<!\$)\$\{(\w+)\}")


class Variables(NamedTuple):
    values: tuple[tuple[str, str | None], ...]  # None: encrypted
    complete: bool  # whether every source could be read
    active: bool  # whether Flux substitutes at all


class Substituted(NamedTuple):
    body: Body
    undefined: tuple[str, ...] = ()
    unknown: frozenset[str] = frozenset()


def sources(unit: Resource) -> Iterator[Ref]:
    for entry in mappings_at(unit.body, "spec", "postBuild", "substituteFrom"):
        yield unit.ref._replace(group="", kind=str(entry.get("kind")), name=str(entry.get("name")))


def variables(unit: Resource, find: Callable[[Ref], Body | None]) -> Variables:
    """A later source overrides an earlier one, and `substitute` overrides them all."""
    values: dict[str, str | None] = {}
    complete = True
    for ref in sources(unit):
        body = find(ref)
        if body is None:
            complete = False
            continue
        data = mapping_at(fields.readable(body), "data")
        if is_secret(ref):
            data = data | mapping_at(body, "stringData")
        is_hidden = "sops" in body or any(map(is_encrypted, data.values()))  # as of an encrypted env file
        values |= {name: None if is_hidden else _one_line(value) for name, value in data.items()}
    settings = mapping_at(unit.body, "spec", "postBuild")
    values |= {name: _one_line(value) for name, value in mapping_at(settings, "substitute").items()}
    active = bool(values) or not complete or settings.get("substituteStrategy") == "Always"
    return Variables(tuple(values.items()), complete, active)


def _one_line(value: object) -> str:
    return text_at(value).replace("\n", "")


def substitute(built: Built, variables: Variables) -> Substituted:
    """Flux works on an object's YAML text, so a value can change a field's type, or break the YAML."""
    metadata = built.body.get("metadata")
    if "disabled" in (dig(metadata, "labels", _OPT_OUT), dig(metadata, "annotations", _OPT_OUT)):
        return Substituted(built.body)
    if not variables.active:
        return Substituted(built.body, tuple(dict.fromkeys(_PLAIN.findall(built.text))))
    for name, _ in variables.values:
        if not _NAME.fullmatch(name):
            raise BadInput(f"Flux refuses {name!r} as the name of a variable")
    if not built.text:
        return Substituted(built.body)
    try:
        template = envsubst.parse(built.text)
        text, undefined, unknown = envsubst.evaluate(template, dict(variables.values), variables.complete)
        body = documents.load(text)
    except BadInput as error:
        name = f"{built.body.get('kind')}/{dig(metadata, 'name')}"
        raise BadInput(f"substitution fails in {name}: {error}") from None
    return Substituted(body if isinstance(body, dict) else {}, tuple(undefined), frozenset(unknown))


def of_shell(body: Body, names: Collection[str]) -> Iterator[tuple[str, FieldPath]]:
    """Those of the variables that stand in the command of a container whose `env` defines them."""
    if names:
        for path, text in fields.leaves(body, enter=lambda _: False):
            at = next((at for at, key in enumerate(path) if key in ("command", "args")), None)
            if at is None or not isinstance(text, str):
                continue
            env = dig(fields.get(body, path[:at]), "env")
            listed = {one.get("name"): one for one in mappings_at({"env": env}, "env")}
            defined = env if isinstance(env, dict) else listed
            for name in dict.fromkeys(_PLAIN.findall(text)):
                if name in names and name in defined and name not in _PLAIN.findall(str(defined[name])):
                    yield name, path
