"""Which files of a repository lead to which others, as far as that shows without building anything."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from bot.git.tree import Tree, above, join, parent
from bot.helm.dependencies.declared import local_folders
from bot.kube import documents
from bot.kube.objects import dig, mappings_at, text_at, texts_at
from bot.kustomize.inputs import FILE_NAMES, kustomization_file
from bot.plumbing.errors import BadInput
from bot.project import discovery
from bot.project.manifests import fixed_start, from_root, is_deployed, kustomization_files, manifest_at, scan

_INCLUDES = ("resources", "bases", "components", "generators", "transformers")
_PATH_IN_TEMPLATE = re.compile(r"""\b(?:path|chart)["']?: *["']?((?:\./)?[\w][\w./-]*(?:\{\{)?)""")


class References:
    def __init__(self, tree: Tree) -> None:
        self._tree, self.manifests = tree, dict(scan(tree))
        self.kustomizations: dict[str, Any] = {}
        self.includes: dict[str, list[str]] = {}  # from each kustomization file
        self.includers: dict[str, list[str]] = defaultdict(list)
        self.patches: set[str] = set()
        self.applies: dict[str, set[str]] = {}
        # What a kustomization includes is deployed, whatever its folder is called.
        for path in _closure(kustomization_files(tree), self._read):
            if not is_deployed(path) and (manifest := manifest_at(tree, path)):
                self.manifests[path] = manifest
        for path, manifest in self.manifests.items():
            if manifest.applies:
                self.applies.setdefault(path, set()).update(manifest.applies)
        self.applied = {folder for folders in self.applies.values() for folder in folders}

    def _read(self, path: str) -> list[str]:
        """Notes a kustomization, and gives the files that it includes."""
        if path.rpartition("/")[2] not in FILE_NAMES:
            return []
        with suppress(BadInput):
            self._add(path, documents.parsed(self._tree.read(path)))
        self.kustomizations.setdefault(path, {})
        return self.includes.get(path, [])

    def _add(self, path: str, body: Any) -> None:
        tree, folder = self._tree, parent(path)
        targets = (join(folder, entry) for key in _INCLUDES for entry in texts_at(body, key))
        self.kustomizations[path] = body
        self.includes[path] = [kustomization_file(tree, target) or target for target in targets]
        for target in self.includes[path]:
            self.includers[target].append(path)
        patches = [*mappings_at(body, "patches"), *mappings_at(body, "patchesJson6902")]
        patches += [
            {"patch" if "\n" in one else "path": one} for one in texts_at(body, "patchesStrategicMerge")
        ]
        for patch in patches:
            file = join(folder, text_at(patch, "path"))
            text = tree.text(file) if patch.get("path") and tree.is_file(file) else text_at(patch, "patch")
            self.patches.add(file)
            if "path" in text and (paths := set(_paths_set(text))):
                self.applies.setdefault(path, set()).update(filter(tree.is_folder, paths))

    def including(self, path: str) -> list[str]:
        """The file, and every kustomization file that leads to it."""
        return _closure([path], lambda one: self.includers.get(one, ()))

    def included(self, path: str) -> list[str]:
        return _closure([path], lambda one: self.includes.get(one, ()))

    def reached(self, paths: Iterable[str]) -> set[str]:
        """The files and folders that those lead to, through kustomizations and through what they apply."""
        return set(_closure((one for path in paths for one in self._next(path)), self._next))

    def _next(self, place: str) -> list[str]:
        return [
            *self.includes.get(place, ()),
            *sorted(self.applies.get(place, ())),
            *self._inside.get(place, ()),
        ]

    @cached_property
    def _inside(self) -> dict[str, list[str]]:
        """The files that lead on from each folder that is applied."""
        found = defaultdict(list)
        for path in {**self.kustomizations, **self.applies}:
            for folder in self.applied.intersection(above(path)) - {"."}:
                found[folder].append(path)
        return found

    def is_applied(self, path: str) -> bool:
        """Files in one folder that each name it, or one above it, do not rule one another out."""
        own = set(self.applies.get(path, ())) - self._applied_from_outside
        return not self.applied.intersection(above(path)) <= {".", *own}

    @cached_property
    def _applied_from_outside(self) -> set[str]:
        return {one for path, folders in self.applies.items() for one in folders.difference(above(path))}

    @cached_property
    def named_by_charts(self) -> dict[str, set[str]]:
        """The folders for which charts may render a Kustomization, release or Application, by chart."""
        found, tree = defaultdict(set), self._tree
        for chart in discovery.charts(tree):
            for path in (join(chart, "values.yaml"), *tree.below(join(chart, "templates"))):
                with suppress(BadInput):
                    for named in _PATH_IN_TEMPLATE.findall(tree.text(path)):
                        found[fixed_start(from_root(named))].add(chart)
        return {
            folder: charts for folder, charts in found.items() if folder != "." and tree.is_folder(folder)
        }

    @cached_property
    def deployed_charts(self) -> set[str]:
        """Those that a release, an Application, a kustomization or another chart in the repository names."""
        tree, charts = self._tree, discovery.charts(self._tree)
        named = {chart for manifest in self.manifests.values() for chart in manifest.charts}
        named |= {folder for folder, by in self.named_by_charts.items() if by - {folder}}
        named |= {folder for chart in charts for folder in local_folders(tree, chart)[1:]}
        for path, body in self.kustomizations.items():
            home = join(parent(path), text_at(body, "helmGlobals", "chartHome") or "charts")
            named.update(join(home, text_at(entry, "name")) for entry in mappings_at(body, "helmCharts"))
        by_argo = {
            folder for one in self.manifests.values() if one.has_applications for folder in one.applies
        }
        return {
            one
            for one in charts
            if one in named or not by_argo.isdisjoint({one, *above(one)} - {"."} or {"."})
        }


def references(tree: Tree) -> References:
    return tree.memo("references", lambda: References(tree))


def _paths_set(patch: str) -> Iterator[str]:
    """The paths that a patch gives to a Kustomization or an Application."""
    with suppress(BadInput):
        for body in documents.load_all(patch):
            operations = mappings_at({"all": body}, "all")
            paths = [
                one.get("value")
                for one in operations
                if re.fullmatch(r"/spec(/source(s/\d+)?)?/path", str(one.get("path")))
            ]
            paths += [dig(body, "spec", "path"), dig(body, "spec", "source", "path")]
            yield from (fixed_start(from_root(path)) for path in paths if path)


def _closure(starts: Iterable[str], following: Callable[[str], Iterable[str]]) -> list[str]:
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for one in found:
        new = [other for other in dict.fromkeys(following(one)) if other not in seen]
        seen.update(new)
        found += new
    return found
