"""Mistakes in templates that the API server accepts."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from bot.checks import Change
from bot.checks.valid_objects.refused import lacks_values, name_of
from bot.deployers.flux.rules import HELM_CONTROLLER
from bot.deployers.helm import HELM
from bot.helm import hooks
from bot.kube import fields, kinds
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Ref, Resource, dig
from bot.kube.validation.repeated_keys import repeated_keys
from bot.model.findings import Occurrence
from bot.model.messages import variant
from bot.model.snapshot import Node, Snapshot
from bot.plumbing.memoize import by_content

_WORDS = {"<nil>": "text-nil", "<no value>": "text-no-value"}
_NIL_TEXT = re.compile("|".join(_WORDS))


class Mistakes:
    def __init__(self, change: Change) -> None:
        self._rehearsal = change.head
        self._base = change.base.get("install") if change.base else None

    def at(
        self, snapshot: Snapshot, refused: set[tuple[Ref, FieldPath]]
    ) -> Iterator[tuple[Resource, Occurrence]]:
        """A field that is refused already has its finding, which shows its value."""
        for node in snapshot.releases:
            if not node.release:
                continue
            # A CRD is large, and is copied rather than templated.
            rendered = [one for one in node.objects if one.ref.kind != "CustomResourceDefinition"]
            for resource in rendered:
                for found in self._in_object(resource, node):
                    if found.code != "nil" or (resource.ref, found.field) not in refused:
                        yield resource, found
            yield from _without_namespace(rendered, node, self._base)

    def _in_object(self, resource: Resource, node: Node) -> Iterator[Occurrence]:
        for path in dict.fromkeys(one.path for one in repeated_keys(resource.text)):
            if fields.get(resource.body, path) is not fields.MISSING:
                is_refused = node.deployer is HELM_CONTROLLER and resource.role == "manifest"
                found = Occurrence(
                    "key-twice", "warning", field=path, cause={"name": name_of(path)}, key="twice"
                )
                yield replace(found, code="key-refused", severity="error") if is_refused else found
        for path, text, is_whole in _nil_texts(resource.body):
            # A script or an alert's template may well test for these words.
            is_meant = not is_whole and _spells(node, text)
            if not is_meant and not lacks_values(node) and not self._was_set(resource, path):
                # A variant, because in a password field these words count as a secret and would be hidden.
                cause = {"name": name_of(path), "text": variant(_WORDS[text])}
                yield Occurrence("nil", "warning", field=path, cause=cause, key="nil")

    def _was_set(self, resource: Resource, path: FieldPath) -> bool:
        """Whether the change took a value away there, which `references` reports."""
        upgrade = self._rehearsal.get("upgrade")
        earlier = upgrade.previous.by_ref.get(resource.ref) if upgrade and upgrade.previous else None
        old = fields.get(fields.readable(earlier.body), path) if earlier else None
        is_plain = isinstance(old, str) and isinstance(fields.opened(old), str)
        return is_plain and old != "" and not _NIL_TEXT.search(str(old))


@by_content
def _nil_texts(body: Body) -> list[tuple[FieldPath, str, bool]]:
    readable = fields.readable(body)
    if not _NIL_TEXT.search(repr(readable)):
        return []
    return [
        (path, match[0], match[0] == value)
        for path, value in fields.leaves(readable, enter=lambda _: False)
        if isinstance(value, str) and (match := _NIL_TEXT.search(value))
    ]


def _without_namespace(
    resources: list[Resource], node: Node, base: Snapshot | None
) -> Iterator[tuple[Resource, Occurrence]]:
    """Subcharts have their own customs, so each chart is looked at alone."""
    charts = defaultdict(list)
    for resource in _namespaced(resources):
        source = re.search(r"^# Source: (.*)/templates/", resource.text, re.MULTILINE)
        charts[source[1] if source else (resource.source or "").rpartition("templates/")[0]].append(resource)
    found = Occurrence("no-namespace", "warning", field=("metadata",), key="namespace")
    for resource, usual, is_odd in (one for neighbours in charts.values() for one in _unnamed(neighbours)):
        # A controller always gives it the release's namespace; a person may pipe `helm template` to kubectl.
        if is_odd and (node.deployer is HELM or usual not in ("", resource.ref.namespace)):
            old = base.by_ref.get(resource.ref) if base else None
            is_old = bool(old and not dig(old.body, "metadata", "namespace"))
            yield resource, replace(found, cause={"kind": resource.ref.kind}, is_old=is_old or None)


def _unnamed(neighbours: list[Resource]) -> list[tuple[Resource, str, bool]]:
    """Those that name no namespace, each with the one that most others name, and whether it stands out."""
    named = [one for one in neighbours if dig(one.body, "metadata", "namespace")]
    unnamed = [one for one in neighbours if not dig(one.body, "metadata", "namespace")]
    [(usual, count)] = Counter(one.ref.namespace for one in named).most_common(1) or [("", 0)]
    are_few = count >= 2 * len(unnamed)
    # What has none of the chart's labels is passed through from the values, as `extraObjects` are.
    labels = {key for one in named for key in one.labels}
    return [(one, usual, are_few and bool(not labels or labels & one.labels.keys())) for one in unnamed]


def _namespaced(resources: list[Resource]) -> Iterator[Resource]:
    """Test hooks are left out, since only Helm itself runs them."""
    for resource in resources:
        kind = kinds.find(resource.ref.group, resource.ref.kind)
        if kind and kind.namespaced and not hooks.is_test(resource):
            yield resource


def _spells(node: Node, text: str) -> bool:
    """Whether the chart or its values have those words themselves."""
    texts = (*node.chart.contents.values(), *(given for _, given in node.chart.values)) if node.chart else ()
    return any(text.encode() in one for one in texts)
