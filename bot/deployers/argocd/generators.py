"""The parameters that an ApplicationSet's generators give (Argo CD's applicationset/generators).

With `goTemplate` they are nested, and otherwise flat texts whose keys have dots.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from bot.deployers.argocd.projects import OWN_CLUSTER
from bot.deployers.argocd.repositories import repositories_of
from bot.deployers.argocd.templating import Templating
from bot.deployers.building import BY_HAND
from bot.git.tree import Tree, above, parent
from bot.helm import values
from bot.helm.release import plain_objects
from bot.kube import documents, fields, workloads
from bot.kube.objects import (
    Body,
    Resource,
    data_of,
    dig,
    is_secret,
    mapping_at,
    mappings_at,
    text_at,
    texts_at,
)
from bot.model.unknown import placeholder
from bot.plumbing.errors import BadInput, OutOfReach, Skipped
from bot.project.manifests import CLUSTER_LABEL, fixed_start

MADE_UP = "daytwo-made-up"  # a parameter that marks a cluster which only a `merge` names
_OF_CLUSTER = re.compile(r"""metadata\.(labels|annotations)(?:\.| +\\*")([\w./-]+)""")
_MOST_APPLICATIONS = 5000


class Generators:
    def __init__(self, owner: Resource, templating: Templating) -> None:
        self._owner, self._templating, self._context = owner, templating, templating.context
        self.inputs: set[str] = set()
        self.has_stand_in = False

    def parameters(self, generator: Body) -> list[Body]:
        kinds: dict[str, Callable[[Body], list[Body]]] = {
            "list": self._list,
            "clusters": self._clusters,
            "git": self._git,
            "matrix": self._matrix,
            "merge": self._merge,
        }
        kind = kind_of(generator)
        if kind not in kinds:
            raise OutOfReach(f"its {kind} generator asks a live service", BY_HAND)
        found, selector = kinds[kind](mapping_at(generator, kind)), mapping_at(generator, "selector")
        if len(found) > _MOST_APPLICATIONS:
            raise OutOfReach(f"it generates more than {_MOST_APPLICATIONS:,} Applications", BY_HAND)
        return [one for one in found if not selector or workloads.selects(selector, _flat(one))]

    def _list(self, settings: Body) -> list[Body]:
        further = documents.load(text_at(settings, "elementsYaml"))
        elements = mappings_at(settings, "elements")
        if not self._templating.is_go:
            for element in elements:
                for name, value in element.items():
                    if not isinstance(value, dict if name == "values" else str):
                        raise BadInput(f"without goTemplate, `{name}` of a list's element must be text")
        return [self._spelt(one) for one in (*elements, *mappings_at({"all": further}, "all"))]

    def _clusters(self, settings: Body) -> list[Body]:
        selector, known = mapping_at(settings, "selector"), list(self._known_clusters())
        if not known:
            self.has_stand_in = True
            found = [self._stand_in(selector)]
        else:
            found = [one for one in known if workloads.selects(selector, one["metadata"]["labels"])]
            if not any(selector.values()) and all(one["server"] != OWN_CLUSTER["server"] for one in known):
                found.append(_cluster(OWN_CLUSTER, {}))
        listed = self._with_values(settings, [self._spelt(one) for one in found])
        return [{"clusters": listed}] if settings.get("flatList") else listed

    def _known_clusters(self) -> Iterator[Body]:
        context = self._context
        written = plain_objects(
            {path: context.tree.read(path) for path in context.scenario.cluster_secrets}, ""
        )
        bodies = {one.ref.name: one.body for one in written if is_secret(one.ref)}
        bodies |= {
            ref.name: body for ref, body in context.snapshot.before.by_kind.get(("", "Secret"), {}).items()
        }
        bodies |= {ref.name: one.body for ref, one in context.applied.items() if is_secret(ref)}
        for body in bodies.values():
            if dig(body, "metadata", "labels", CLUSTER_LABEL) == "cluster" and "sops" not in body:
                yield _cluster(data_of(fields.readable(body)), mapping_at(body, "metadata"))

    def _stand_in(self, selector: Body) -> Body:
        """It has the labels that the selector wants. Any other that a template reads is unknown."""
        metadata: dict[str, Body] = {"labels": {}, "annotations": {}}
        for part, name in _OF_CLUSTER.findall(repr(self._owner.body.get("spec"))):
            self._context.unknown.add(variable := re.sub(r"[^\w.-]", "-", f"{part}.{name}"))
            metadata[part][name] = placeholder(variable)
        for rule in mappings_at(selector, "matchExpressions"):
            if rule.get("operator") == "In":
                metadata["labels"][str(rule.get("key"))] = [*texts_at(rule, "values"), ""][0]
        metadata["labels"] |= mapping_at(selector, "matchLabels")
        return _cluster(OWN_CLUSTER, metadata)

    def _git(self, settings: Body) -> list[Body]:
        repositories = repositories_of(self._context)
        source = {"repoURL": settings.get("repoURL"), "targetRevision": settings.get("revision")}
        if _matches(self._context.tree, settings):
            repositories.note_match(text_at(settings, "repoURL"))
        if not (tree := repositories.tree(source, self._owner.ref)):
            raise Skipped
        found = []
        for path in _matches(tree, settings):
            if settings.get("directories"):
                found.append(self._at(settings, path, {}))
                continue
            self.inputs.update([path] if tree is self._context.tree else [])
            file = {
                "filename": posixpath.basename(path),
                "filenameNormalized": _normalized(posixpath.basename(path)),
            }
            found += [
                self._spelt(one) | self._at(settings, parent(path), file) for one in _contents(tree, path)
            ]
        return self._with_values(settings, found)

    def _at(self, settings: Body, folder: str, file: Body) -> Body:
        name, prefix = posixpath.basename(folder), text_at(settings, "pathParamPrefix")
        parts = {"basename": name, "basenameNormalized": _normalized(name), **file}
        if self._templating.is_go:
            path = {"path": parts | {"path": folder, "segments": folder.split("/")}}
            return {prefix: path} if prefix else path
        flat = {"path": folder, **_flat({"path": parts})} | {
            f"path[{at}]": one for at, one in enumerate(folder.split("/"))
        }
        return {f"{prefix}.{key}".lstrip("."): value for key, value in flat.items()}

    def _matrix(self, settings: Body) -> list[Body]:
        inner = mappings_at(settings, "generators")
        if len(inner) != 2:
            raise BadInput(f"a matrix takes two generators, not {len(inner)}")
        firsts = self.parameters(inner[0])
        # The second one's `values` are filled in later, when its own parameters are known too.
        kind = kind_of(inner[1])
        own = {
            key: value for key, value in mapping_at(inner[1], kind).items() if key in ("values", "template")
        }
        rest = inner[1] | {
            kind: {key: one for key, one in mapping_at(inner[1], kind).items() if key not in own}
        }
        seconds = self._templating.filled(rest, firsts)
        found = [
            self._combined(one, first)
            for first, second in zip(firsts, seconds, strict=True)
            for one in self.parameters(second)
        ]
        return self._with_values(own, found)

    def _combined(self, second: Body, first: Body) -> Body:
        clashes = sorted(key for key in first.keys() & second.keys() if first[key] != second[key])
        if clashes and not self._templating.is_go:
            raise BadInput(
                f"both generators of its matrix give `{clashes[0]}`; use goTemplate or pathParamPrefix"
            )
        return values.merged([second, first])

    def _merge(self, settings: Body) -> list[Body]:
        keys, inner = texts_at(settings, "mergeKeys"), mappings_at(settings, "generators")
        if not keys or len(inner) < 2:
            raise BadInput("a merge takes mergeKeys and at least two generators")
        had_stand_in, self.has_stand_in = self.has_stand_in, False
        firsts = self.parameters(inner[0])
        # With no cluster in sight, those that the other generators name are all that is known of any.
        stand_in = (
            firsts[:1] if self.has_stand_in and set(keys) <= {"name", "nameNormalized", "server"} else []
        )
        self.has_stand_in |= had_stand_in
        merged = {repr([_flat(one).get(key) for key in keys]): one for one in firsts}
        others = [self.parameters(generator) for generator in inner[1:]]
        for given in (firsts, *others):
            if len({repr([_flat(one).get(key) for key in keys]) for one in given}) < len(given):
                raise BadInput(f"a generator of its merge gives the same {', '.join(keys)} twice")
        for one in (one for given in others for one in given):
            name = repr(wanted := [_flat(one).get(key) for key in keys])
            if name not in merged and stand_in and wanted[0]:
                word = _normalized(wanted[0])
                merged[name] = stand_in[0] | {
                    "name": word,
                    "nameNormalized": word,
                    "server": f"https://{word}",
                    MADE_UP: "yes",
                }
            if name in merged:
                merged[name] = values.merged([merged[name], one])
        return list(merged.values())

    def _with_values(self, settings: Body, found: list[Body]) -> list[Body]:
        given = self._templating.filled(mapping_at(settings, "values"), found)
        return [
            values.merged([one, self._spelt({"values": own})]) if own else one
            for one, own in zip(found, given, strict=True)
        ]

    def _spelt(self, parameters: Body) -> Body:
        return parameters if self._templating.is_go else _flat(parameters)


def kind_of(generator: Body) -> str:
    return next((key for key in generator if key != "selector"), "empty")


def _flat(parameters: Body) -> dict[str, Any]:
    leaves = fields.leaves(parameters, enter=lambda _: False)
    return {".".join(map(str, path)): text_at(leaf) for path, leaf in leaves}


def _normalized(name: str) -> str:
    return re.sub(r"[^-a-z0-9.]", "-", name.lower())[:253].strip("-.")


def _cluster(data: Body, metadata: Body) -> Body:
    """Never its `config`, which holds the credentials."""
    about = {key: text_at(data, key) for key in ("name", "server", "project")}
    marks = {
        part: {key: str(one) for key, one in mapping_at(metadata, part).items()}
        for part in ("labels", "annotations")
    }
    return about | {"nameNormalized": _normalized(about["name"]), "metadata": marks}


def _matches(tree: Tree, settings: Body) -> list[str]:
    """A `*` stays within a folder's name in `directories`, and crosses folders in `files`."""
    is_folders = bool(settings.get("directories"))
    entries = mappings_at(settings, "directories" if is_folders else "files")

    def of(pattern: str) -> Iterator[str]:
        paths = tree.below(
            parent(fixed_start(pattern)) if fixed_start(pattern) == pattern else fixed_start(pattern)
        )
        if not is_folders:
            return (path for path in paths if fnmatchcase(path, pattern))
        folders = {folder for path in paths for folder in above(path) if "/." not in f"/{folder}"}
        return (one for one in folders if one.count("/") == pattern.count("/") and fnmatchcase(one, pattern))

    wanted, left_out = (
        {
            path
            for entry in entries
            if bool(entry.get("exclude")) == excludes
            for path in of(text_at(entry, "path"))
        }
        for excludes in (False, True)
    )
    return sorted(wanted - left_out)


def _contents(tree: Tree, path: str) -> list[Body]:
    try:
        content = documents.load(tree.read(path)) or {}
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    listed = content if isinstance(content, list) else [content]
    if not all(isinstance(one, dict) for one in listed):
        raise BadInput(f"{path} holds neither a mapping nor a list of them")
    return listed
