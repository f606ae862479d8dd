"""The kinds of object that a cluster serves, and the life of each API version. The facts are in kinds.txt."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from bot.kube.objects import Body, Ref, dig, group_of, mapping_at, mappings_at, texts_at

NEWEST = "1.34"
KUBERNETES = "Kubernetes"
CRD = "CustomResourceDefinition"
INITIAL_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")


class Kind(NamedTuple):
    group: str
    kind: str
    plural: str
    namespaced: bool
    short_names: tuple[str, ...]
    versions: tuple[str, ...]  # the preferred one first

    def api_version(self, version: str) -> str:
        return f"{self.group}/{version}" if self.group else version


class Lifetime(NamedTuple):
    """The releases of `project` at which one version of a kind came and went; empty where there is none."""

    project: str
    introduced: str = ""  # "off" if no release serves it by default
    deprecated: str = ""
    removed: str = ""

    def is_served(self, release: str) -> bool:
        if self.introduced == "off" or reached(release, self.removed):
            return False
        return not self.introduced or reached(release, self.introduced)


def reached(release: str, milestone: str) -> bool:
    """Whether a release, such as `1.31` or `v1.31.2+rke2`, is the milestone or later."""
    then = major_minor(milestone)
    return bool(then) and major_minor(release) >= then


def major_minor(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:2]]


@cache
def known() -> tuple[Kind, ...]:
    return tuple(kind for kind, _ in _table().values())


def find(group: str, kind: str) -> Kind | None:
    return _table().get((group, kind), (None,))[0]


def lifetimes(group: str, kind: str) -> Mapping[str, Lifetime]:
    """By version, the newest first."""
    return _table().get((group, kind), (None, {}))[1]


@cache
def served(kube: str) -> tuple[Kind, ...]:
    """The built-in kinds, each with the versions that a default server of that Kubernetes version serves."""
    found = []
    for kind, lives in _table().values():
        versions = [
            name for name, life in lives.items() if life.project == KUBERNETES and life.is_served(kube)
        ]
        if versions:
            found.append(kind._replace(versions=tuple(versions)))
    return tuple(found)


def of_crd(body: Body) -> Kind | None:
    """The kind that a CustomResourceDefinition defines, with the versions that it serves."""
    if body.get("kind") != CRD:
        return None
    group, names = dig(body, "spec", "group"), dig(body, "spec", "names")
    kind, plural = dig(names, "kind"), dig(names, "plural")
    if not all(name and isinstance(name, str) for name in (group, kind, plural)):
        return None
    versions = [name for name, version in crd_versions(body).items() if version.get("served")]
    return Kind(
        group,
        kind,
        plural,
        dig(body, "spec", "scope") != "Cluster",
        tuple(texts_at(names, "shortNames")),
        tuple(sorted(versions, key=maturity, reverse=True)),
    )


def crd_versions(body: Body) -> dict[str, Body]:
    """A CRD's versions by name. A v1beta1 CRD may name a single version, and give one schema for all."""
    listed = mappings_at(body, "spec", "versions") or [{"name": dig(body, "spec", "version"), "served": True}]
    shared = mapping_at(body, "spec", "validation")
    return {
        str(version["name"]): version
        | {"schema": dig(version.get("schema") or shared, "openAPIV3Schema") or {}}
        for version in listed
        if version.get("name")
    }


def maturity(version: str) -> tuple[int, int, int]:
    """Orders versions as the API server prefers them: stable over beta over alpha, then by number."""
    match = re.fullmatch(r"v(\d{1,9})(?:(alpha|beta)(\d{1,9}))?", version)
    if not match:
        return 0, 0, 0
    return {"alpha": 1, "beta": 2, None: 3}[match[2]], int(match[1]), int(match[3] or 0)


def ref_of(
    body: Body, namespace: str, crds: Mapping[tuple[str, str], Kind] = MappingProxyType({}), cluster: str = ""
) -> Ref:
    """An object's identity once applied to `namespace`. An unknown kind is taken to be namespaced."""
    key = group_of(str(body.get("apiVersion") or "")), str(body.get("kind") or "")
    kind = crds.get(key) or find(*key)
    namespace = "" if kind and not kind.namespaced else dig(body, "metadata", "namespace") or namespace
    return Ref(*key, str(namespace), str(dig(body, "metadata", "name") or ""), cluster)


@cache
def _table() -> dict[tuple[str, str], tuple[Kind, dict[str, Lifetime]]]:
    table = {}
    project = group = ""
    usual: list[str] = []
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        match line.partition("#")[0].split():
            case ["project", *words]:
                project = " ".join(words)
            case ["group", name, *usual]:
                group = "" if name == "core" else name
            case [names, scope, *own]:
                name, _, plural = names.partition(":")
                scope, _, short = scope.partition(":")
                versions = [version.split(":") for version in own or usual]
                lives = {version: Lifetime(project, *releases) for version, *releases in versions}
                short_names = tuple(short.split(",")) if short else ()
                kind = Kind(group, name, plural or _plural(name), scope != "cluster", short_names, (*lives,))
                table[group, name] = kind, lives
    return table


def _plural(kind: str) -> str:
    name = kind.lower()
    if name.endswith("y") and name[-2] not in "aeiou":
        return name[:-1] + "ies"
    return name + ("es" if name.endswith("s") else "s")


@cache
def is_built_in(group: str) -> bool:
    return any(kind.group == group for kind in served(NEWEST))
