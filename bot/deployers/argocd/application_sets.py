"""Argo CD's ApplicationSet controller, for the `list` generator."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from bot.deployers.argocd.plain_source import BY_HAND
from bot.deployers.argocd.repositories import is_git, sources_of, value_files
from bot.deployers.argocd.rules import APPLICATION_SET, FINALIZER
from bot.deployers.context import Context
from bot.git.tree import join
from bot.helm import values
from bot.kube import documents, fields
from bot.kube.objects import Body, Ref, Resource, dig, is_application_set, mapping_at, mappings_at, text_at
from bot.kustomize.inputs import OutOfSight
from bot.kustomize.reach import reach
from bot.model.snapshot import Failure, Node, gravest
from bot.plumbing.errors import BadInput

_ACTION = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
_FIELD = re.compile(r'\$?((?:\.\w+)+)|index \$?((?:\.\w+)+|\.)((?: +"[^"]*")+)')
_DEFAULT = re.compile(r'default +"([^"\\]*)"')
_FUNCTIONS: dict[str, Callable[[str], str]] = {
    "lower": str.lower,
    "upper": str.upper,
    "trim": str.strip,
    "toString": str,
    "quote": json.dumps,
}


class ApplicationSets:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._waiting: list[Resource] = []

    def watches(self, ref: Ref) -> bool:
        return is_application_set(ref)

    def add(self, owners: Sequence[Resource]) -> None:
        self._waiting += owners

    def reconcile(self) -> list[Node]:
        owners, self._waiting = self._waiting, []
        return [self._apply(owner) for owner in owners]

    def _apply(self, owner: Resource) -> Node:
        spec = mapping_at(owner.body, "spec")
        objects: list[Resource] = []
        failures = []
        for generator in mappings_at(spec, "generators"):
            try:
                objects += [_application(owner, body) for body in _generated(spec, generator)]
            except OutOfSight as error:
                failures.append(Failure(str(error), remedy=BY_HAND))
            except BadInput as error:
                failures.append(Failure(str(error)))
        inputs = reach(self._context.tree, _folders(spec) if failures else ())
        return Node(APPLICATION_SET, owner, tuple(objects), failure=gravest(failures), inputs=inputs)


def _folders(spec: Body) -> set[str]:
    """Where the Applications that were not generated may read: each path up to its first blank or glob."""

    def stem(path: str) -> str:
        fixed, *rest = re.split(r"[{*?\[]", path, maxsplit=1)
        return join((fixed.rpartition("/")[0] if rest else fixed).lstrip("/") or ".")

    leaves = fields.leaves(spec.get("generators"))
    found = {stem(str(leaf)) for path, leaf in leaves if path[-1:] == ("path",)}
    sources = sources_of(mapping_at(spec, "template", "spec"))
    named = {stem(text_at(source, "path")) for source in sources if is_git(source) and source.get("path")}
    referred = (file.partition("/")[2] for one in sources for file in value_files(one) if file[:1] == "$")
    named.update(stem(f"{file}*") for file in referred)
    # A path that begins with a blank is one of those that the generator finds, if it finds any.
    return found | (named - {"."} if found else named)


def _generated(spec: Body, generator: Body) -> Iterator[Body]:
    if others := sorted(generator.keys() - {"list"}):
        what = "a generator's selector" if others == ["selector"] else f"the {others[0]} generator"
        raise OutOfSight(f"daytwo does not follow {what}")
    if spec.get("templatePatch"):
        raise OutOfSight("daytwo does not follow a templatePatch")
    listed = mapping_at(generator, "list")
    # What an API client writes out for a template that is not set must not replace anything.
    template = values.merged([spec.get("template"), _without_blanks(listed.get("template"))])
    further = documents.load(text_at(listed, "elementsYaml"))
    for element in (*mappings_at(listed, "elements"), *mappings_at({"all": further}, "all")):
        is_strict = "missingkey=error" in str(spec.get("goTemplateOptions"))
        fill = _go_action(element, is_strict) if spec.get("goTemplate") else _plain_action(element)
        yield _filled(template, fill)


def _without_blanks(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    return {name: kept for name, value in given.items() if (kept := _without_blanks(value))}


def _filled(node: Any, fill: Callable[[re.Match[str]], str]) -> Any:
    if isinstance(node, dict):
        return {_filled(name, fill): _filled(value, fill) for name, value in node.items()}
    if isinstance(node, list):
        return [_filled(item, fill) for item in node]
    return _ACTION.sub(fill, node) if isinstance(node, str) else node


def _plain_action(element: Body) -> Callable[[re.Match[str]], str]:
    known = {f"values.{name}": value for name, value in mapping_at(element, "values").items()} | element
    return lambda found: text_at(known, name) if (name := found[1].strip()) in known else found[0]


def _go_action(element: Body, is_strict: bool) -> Callable[[re.Match[str]], str]:
    """A field of the element, piped through `default` and a few functions of text."""

    def fill(found: re.Match[str]) -> str:
        first, *pipeline = (part.strip() for part in found[1].split("|"))
        too_hard = OutOfSight(f"daytwo does not evaluate {' '.join(found[0].split())[:80]}")
        if not (field := _FIELD.fullmatch(first)):
            raise too_hard
        path = [*filter(None, (field[1] or field[2]).split(".")), *re.findall(r'"([^"]*)"', field[3] or "")]
        value = dig(element, *path)
        if value is None and is_strict and field[1]:
            raise BadInput(f"an element of its list has no key {'.'.join(path)}")
        for call in pipeline:
            if default := _DEFAULT.fullmatch(call):
                value = value or default[1]
            elif call in _FUNCTIONS and isinstance(value, str | int):
                value = _FUNCTIONS[call](text_at(value))
            else:
                raise too_hard
        if isinstance(value, dict | list):
            raise too_hard
        return "<no value>" if value is None else text_at(value)

    return fill


def _application(owner: Resource, template: Body) -> Resource:
    metadata = mapping_at(template, "metadata") | {"namespace": owner.ref.namespace}
    if not metadata.get("finalizers") and not dig(
        owner.body, "spec", "syncPolicy", "preserveResourcesOnDeletion"
    ):
        metadata["finalizers"] = [FINALIZER]
    body = {"apiVersion": owner.api_version, "kind": "Application", "metadata": metadata}
    ref = owner.ref._replace(kind="Application", name=text_at(metadata, "name"))
    return Resource(
        ref, body | {"spec": mapping_at(template, "spec")}, source=owner.source, applier=owner.ref
    )
