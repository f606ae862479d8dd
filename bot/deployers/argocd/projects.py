"""What an AppProject forbids its Applications (Argo CD's app_project_types.go)."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from bot.deployers.argocd import rules
from bot.deployers.argocd.repositories import sources_of
from bot.kube import kinds
from bot.kube.objects import Body, Resource, mapping_at, mappings_at, text_at, texts_at
from bot.model.deployer import Objection
from bot.model.snapshot import Node, Snapshot

OWN_CLUSTER = {"name": "in-cluster", "server": "https://kubernetes.default.svc"}


def forbidden(snapshot: Snapshot, node: Node, project: Body) -> Iterator[Objection]:
    assert node.owner
    application, spec = node.owner, mapping_at(node.spec, "spec")
    name = f"AppProject/{text_at(project, 'metadata', 'name')}"
    project, cluster = mapping_at(project, "spec"), _cluster(snapshot, application)
    for index, source in enumerate(sources_of(spec)):
        url = text_at(source, "repoURL")
        if not snapshot.is_unknown(url) and not _permits_source(project, url):
            at = ("spec", "sources", index) if spec.get("sources") else ("spec", "source")
            text = f"{name} does not permit the repository of this Application"
            yield Objection(application, (*at, "repoURL"), text, f"Add it to the `sourceRepos` of {name}.")
    own = text_at(spec, "destination", "namespace")
    for one in (application, *node.objects):
        namespace = own if one is application else one.ref.namespace
        is_known = one is application or kinds.find(one.ref.group, one.ref.kind)
        is_judged = one is application or (is_known and namespace not in ("", own))
        if is_judged and not snapshot.is_unknown(namespace) and not _permits(project, cluster, namespace):
            text = (
                f"{name} does not permit the destination, namespace {namespace or '(none)'} of that cluster"
            )
            field = ("spec", "destination", "namespace") if one is application else ("metadata", "namespace")
            yield Objection(
                one,
                field,
                text,
                f"Permit it in the `destinations` of {name}, where a `!` entry beats any other.",
            )
        if one is not application and (listing := _refusing_list(project, one, bool(is_known))):
            text = f"{name} does not permit the kind {one.ref.kind}"
            yield Objection(one, ("kind",), text, f"Permit it in the `{listing}` of {name}.")


def _cluster(snapshot: Snapshot, application: Resource) -> dict[str, str]:
    """Its name and its server, as far as they are known. A generator's cluster may be a stand-in."""
    if "'clusters'" in repr(snapshot.node_of(application).spec):
        return {}
    if rules.target_cluster(application) == application.ref.cluster:
        return OWN_CLUSTER
    given = {key: text_at(application.body, "spec", "destination", key) for key in OWN_CLUSTER}
    return {key: one for key, one in given.items() if one and not snapshot.is_unknown(one)}


def _matches(pattern: str, text: str) -> bool:
    return fnmatchcase(text, pattern.removeprefix("!")) != pattern.startswith("!")


def _matches_address(pattern: str, url: str) -> bool:
    """A `*` stops at a slash, unless it stands alone or is doubled."""
    glob = pattern.removeprefix("!")
    fits = fnmatchcase(url, glob) and (glob == "*" or "**" in glob or glob.count("/") == url.count("/"))
    return fits != pattern.startswith("!")


def _permits(project: Body, cluster: dict[str, str], namespace: str) -> bool:
    is_permitted = False
    for entry in mappings_at(project, "destinations"):
        patterns = {key: text_at(entry, key) for key in OWN_CLUSTER if entry.get(key)}
        is_there = any(key not in cluster or _matches(one, cluster[key]) for key, one in patterns.items())
        wanted = text_at(entry, "namespace")
        is_in = _matches(wanted, namespace)
        if is_there and is_in:
            is_permitted = True
        elif (is_in and any(one[0] == "!" for one in patterns.values())) or (is_there and wanted[:1] == "!"):
            return False
    return is_permitted


def _permits_source(project: Body, url: str) -> bool:
    def plain(address: str) -> str:
        return re.sub(
            r"^(!?)(?:ssh://)?(\w+@[\w.-]+):(?!\d)", r"\1ssh://\2/", address.lower().strip()
        ).removesuffix(".git")

    verdicts = [(one, _matches_address(plain(one), plain(url))) for one in texts_at(project, "sourceRepos")]
    return any(fits for _, fits in verdicts) and all(fits for one, fits in verdicts if one[:1] == "!")


def _refusing_list(project: Body, one: Resource, is_known: bool) -> str | None:
    """A custom kind may have either scope, unless its CRD has shown that it has no namespace."""

    def is_listed(key: str) -> bool:
        return any(
            fnmatchcase(one.ref.group, text_at(entry, "group"))
            and fnmatchcase(one.ref.kind, text_at(entry, "kind"))
            and fnmatchcase(one.ref.name, text_at(entry, "name") or "*")
            for entry in mappings_at(project, key)
        )

    def refusing(scope: str) -> str | None:
        allowed, denied = f"{scope}ResourceWhitelist", f"{scope}ResourceBlacklist"
        is_open = scope == "namespace" and not project.get(allowed)
        return denied if is_listed(denied) else None if is_open or is_listed(allowed) else allowed

    if not one.ref.namespace:
        return refusing("cluster")
    return refusing("namespace") if is_known or refusing("cluster") else None
