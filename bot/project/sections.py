"""The `charts` and `clusters` sections of the config, read against a tree."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

from bot.git.tree import Tree, join
from bot.kube.fields import FieldPath
from bot.model.scenario import Scenario
from bot.model.steps import STEPS
from bot.plumbing import limits
from bot.plumbing.phrases import hint, nearest, quoted
from bot.project import clusters, discovery, schema
from bot.project.discovery import Found
from bot.project.environments import environments
from bot.project.manifests import scan
from bot.project.reading import Document
from bot.project.references import references
from bot.project.validation import MOST_PROBLEMS

_PATHS = ("path", "discover", "values", "cluster", "chart")

Entry = dict[str, Any]


def slashed(entry: Entry) -> Entry:
    """Paths as they are copied on Windows."""

    def forward(value: Any) -> Any:
        return value.replace("\\", "/") if isinstance(value, str) else [*map(forward, value)]

    return {key: forward(value) if key in _PATHS else value for key, value in entry.items()}


@dataclass
class _Section(ABC):
    """Invalid keys are skipped, to find the other errors."""

    noun: ClassVar[str]

    tree: Tree
    document: Document
    lenient: bool
    seen: set[tuple[str, str]] = field(default_factory=set)

    @abstractmethod
    def _matching(self, at: FieldPath, pattern: str) -> list[str]: ...

    @cached_property
    def _listed(self) -> list[tuple[FieldPath, Entry]]:
        entries = self._entries((f"{self.noun}s",), self.document.value.get(f"{self.noun}s", ()))
        return [(at, entry) for at, entry in entries if "path" in entry]

    def _entries(self, at: FieldPath, listed: Any) -> list[tuple[FieldPath, Entry]]:
        return [
            ((*at, index), slashed({key: entry[key] for key in entry if self._usable((*at, index), key)}))
            for index, entry in enumerate(listed)
            if isinstance(entry, dict)
        ]

    def _usable(self, at: FieldPath, key: str) -> bool:
        return key == "scenarios" or self.document.is_sound(*at, key)

    @cached_property
    def excluded(self) -> set[str]:
        found: set[str] = set()
        for at, entry in (pair for pair in self._listed if pair[1]["path"].startswith("!")):
            for key in entry.keys() - {"path"}:
                self.document.object_to((*at, key), f"a {self.noun} that is left out has no settings")
            found.update(self._matching(at, join(entry["path"][1:]).removesuffix("/Chart.yaml")))
        return found

    def _settled(self, at: FieldPath, entry: Entry, outer: Scenario) -> Scenario:
        """The settings of a chart or a scenario, over those that it inherits."""
        own: Entry = {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in entry.items()
            if key in (*schema.SETTINGS, "set", "toggles")
        }
        own |= {key: own[key].removeprefix("v") for key in ("helm", "kube") if key in own}
        if "steps" in own:
            own["steps"] = tuple(step for step in STEPS if step in own["steps"])
        if "cluster" in own:
            own["fixtures"] = tuple(dict.fromkeys(self._fixtures(at, own.pop("cluster"), outer.chart)))
        return replace(outer, **own)

    def _fixtures(self, at: FieldPath, patterns: list[str], chart: str) -> Iterator[str]:
        for index, pattern in enumerate(patterns):
            paths = [
                one for one in discovery.matches(self.tree, chart, pattern) if not self.tree.is_folder(one)
            ]
            if not paths:
                self._missing((*at, "cluster", index), chart, pattern)
            yield from paths

    def _missing(self, at: FieldPath, chart: str, name: str) -> None:
        if self.lenient or len(self.document.problems) > MOST_PROBLEMS:
            return
        path, prefix = join(chart, name), "" if chart == "." else f"{chart}/"
        cause = f"no file {'matches' if '*' in name else 'at'} {quoted(path)}"
        if path.startswith(("/", "../")):
            cause = f"{quoted(name)} is outside the repository"
        elif self.tree.is_folder(path):
            cause = f"{quoted(path)} is a folder; name its files"
        elif discovery.matches(self.tree, ".", name):
            cause += f"; paths under a {self.noun} are relative to it"
        else:
            beside = [one.removeprefix(prefix) for one in self.tree.paths() if one.startswith(prefix)]
            if "*" in name:
                beside = [join(posixpath.dirname(one), posixpath.basename(name)) for one in beside]
            near = nearest(name, set(beside[: limits.SCENARIOS]) - {name})
            cause += f"; did you mean {quoted(near)}?" if near else ""
        self._absent(at, cause)

    def _absent(self, at: FieldPath, cause: str) -> None:
        if not self.lenient:
            self.document.object_to(at, cause)


class Charts(_Section):
    noun = "chart"

    @cached_property
    def _known(self) -> list[str]:
        return discovery.charts(self.tree)

    def scenarios(self) -> Iterator[Scenario]:
        for at, chart, entry in self._charts():
            defaults = Scenario(chart, discovery.DEFAULT, discovery.release_name(self.tree, chart))
            for scenario in self._scenarios(at, entry, self._settled(at, entry, defaults)):
                if (chart, scenario.name) in self.seen:
                    cause = f"{chart} is listed twice with the scenario {quoted(scenario.name)}"
                    self.document.object_to(at, cause)
                self.seen.add((chart, scenario.name))
                yield scenario

    def _charts(self) -> list[tuple[FieldPath, str, Entry]]:
        if "charts" not in self.document.value:
            return [((), chart, {}) for chart in self._known]
        named = []
        matched: dict[str, tuple[FieldPath, str, Entry]] = {}
        entries = [(at, entry) for at, entry in self._listed if not entry["path"].startswith("!")]
        if self._listed and not entries:
            matched = {chart: ((), chart, {}) for chart in self._known}
        for at, entry in entries:
            path = join(entry["path"]).removesuffix("/Chart.yaml")
            if discovery.exists(self.tree, join(path, "Chart.yaml")):
                if discovery.is_library(self.tree, path):
                    self._absent((*at, "path"), f"{path} is a library chart, which cannot be released")
                else:
                    named.append((at, path, entry))
                continue
            matched |= {chart: (at, chart, entry) for chart in self._matching(at, path)}
        for chart in self.excluded.union(chart for _, chart, _ in named):
            matched.pop(chart, None)
        return [*matched.values(), *named]

    def _matching(self, at: FieldPath, pattern: str) -> list[str]:
        found = sorted(set(discovery.matches(self.tree, ".", pattern)).intersection(self._known))
        if not found:
            self._absent((*at, "path"), f"no chart at {quoted(pattern)}{hint(pattern, self._known)}")
        return found

    def _scenarios(self, at: FieldPath, chart_entry: Entry, defaults: Scenario) -> list[Scenario]:
        chart = defaults.chart
        conventional = discovery.scenarios(self.tree, chart)
        if not at and chart in references(self.tree).deployed_charts:
            return [replace(defaults, **one._asdict()) for one in conventional]
        if "scenarios" not in chart_entry:
            usual = [replace(defaults, **one._asdict()) for one in conventional] or [defaults]
            return [*usual, *self._environments(defaults, usual)]
        files = {one.name: one for one in conventional}
        chosen: dict[str, Scenario | None] = {}
        named: set[str] = set()
        entries = self._entries((*at, "scenarios"), chart_entry["scenarios"])
        for here, entry in sorted(entries, key=lambda pair: "discover" not in pair[1]):
            settled = self._settled(here, entry, defaults)
            values = self._values(here, entry, chart)
            if "discover" in entry:
                if values is not None:
                    for one in self._discovered(here, entry, chart):
                        files[one.name] = one
                        one = one._replace(values=(*one.values, *(values or ())))
                        chosen[one.name] = replace(settled, **one._asdict())
                continue
            name = entry.get("name") or discovery.name_of([discovery.DEFAULT, *entry.get("values", ())][-1])
            if name in named and self.document.is_sound(*here):
                self.document.object_to((*here, "name"), f"a second scenario named {quoted(name)}")
            named.add(name)
            one = files.get(name, Found(name))
            if "values" in entry:
                one = Found(name, values or ())
            chosen[name] = None if values is None else replace(settled, **one._asdict())
        return [scenario for scenario in chosen.values() if scenario]

    def _environments(self, defaults: Scenario, usual: list[Scenario]) -> Iterator[Scenario]:
        """Less the files that the other scenarios read already, as through a link."""
        found = environments(self.tree, defaults.chart)
        paths = (path for one in usual for path in one.values) if found else ()
        read = {self.tree.resolve(path) for path in paths if self.tree.is_file(path)}
        for name, values, _ in found:
            if self.tree.resolve(values[-1]) not in read:
                is_taken = any(one.name == name for one in usual)
                yield replace(
                    defaults, name=values[-1] if is_taken else name, values=values, is_environment=True
                )

    def _discovered(self, at: FieldPath, entry: Entry, chart: str) -> list[Found]:
        if "name" in entry:
            self.document.object_to((*at, "name"), "discovered scenarios are named after their files")
        found = discovery.scenarios(self.tree, chart, [entry["discover"]])
        if not found:
            self._missing((*at, "discover"), chart, entry["discover"])
        return found

    def _values(self, at: FieldPath, entry: Entry, chart: str) -> tuple[str, ...] | None:
        """None if a file is not there."""
        paths = [join(chart, name) for name in entry.get("values", ())]
        there = [discovery.exists(self.tree, path) and not self.tree.is_folder(path) for path in paths]
        for index, name in enumerate(entry.get("values", ())):
            if not there[index]:
                self._missing((*at, "values", index), chart, name)
        return tuple(paths) if all(there) else None


class Clusters(_Section):
    noun = "cluster"

    def scenarios(self) -> Iterator[Scenario]:
        found, manifests = self._clusters(), scan(self.tree)
        names = clusters.names_of(found)
        known = {name: "kustomize" for manifest in manifests.values() for name in manifest.plugins}
        for folder, (at, entry) in found.items():
            root_manifests = (
                clusters.root_manifests_of(self.tree, folder, entry.get("deployer"))
                if at
                else clusters.clusters(self.tree)[folder]
            )
            secrets = clusters.cluster_secrets(self.tree, folder)
            scenario = Scenario(
                folder,
                entry.get("name") or names[folder],
                "",
                root_manifests=root_manifests,
                cluster_secrets=secrets,
            )
            settled = self._settled(
                at, {key: one for key, one in entry.items() if key != "deployer"}, scenario
            )
            yield replace(settled, plugins=tuple(sorted((known | entry.get("plugins", {})).items())))

    def _clusters(self) -> dict[str, tuple[FieldPath, Entry]]:
        entries = [(at, entry) for at, entry in self._listed if not entry["path"].startswith("!")]
        found: dict[str, tuple[FieldPath, Entry]] = {}
        if "clusters" not in self.document.value or (self._listed and not entries):
            # Whoever lists charts alone has said what to check, and overlays are mostly the charts' own.
            left_out = set(
                clusters.overlays(self.tree) if "charts" in self.document.value and not self._listed else ()
            )
            found = {folder: ((), {}) for folder in clusters.clusters(self.tree) if folder not in left_out}
        named: dict[str, tuple[FieldPath, Entry]] = {}
        for at, entry in entries:
            path = join(entry["path"])
            if path in named:
                self.document.object_to((*at, "path"), f"{path} is listed twice")
            folders = dict.fromkeys(self._matching(at, path), (at, entry))
            found |= folders
            named |= folders if path in folders else {}
        return {folder: one for folder, one in found.items() if folder not in self.excluded} | named

    def _matching(self, at: FieldPath, pattern: str) -> list[str]:
        folders = [one for one in discovery.matches(self.tree, ".", pattern) if self.tree.is_folder(one)]
        found = [folder for folder in folders if not self.tree.is_file(join(folder, "Chart.yaml"))]
        if folders and not found:
            self._absent((*at, "path"), f"{folders[0]} is a chart; list it under `charts`")
        elif not found:
            known = hint(pattern, clusters.clusters(self.tree))
            self._absent((*at, "path"), f"no folder at {quoted(pattern)}{known}")
        return found
