"""The dependencies that a chart lists, and what its lock says about them."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from bot.fetch.versions import satisfies
from bot.git.tree import Tree, join
from bot.helm import values
from bot.helm.chart import repository_file
from bot.kube import documents
from bot.kube.objects import dig, mappings_at
from bot.model import made_up
from bot.model.chart_file import ChartFile
from bot.model.scenario import Scenario
from bot.plumbing.errors import BadInput

_MOST_DEPENDENCIES = 500
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")
_LISTS = ("requirements.yaml", "Chart.yaml")
_LOCKS = ("Chart.lock", "requirements.lock")
# What the digest in a lock covers, in the order in which Helm writes it.
_HASHED = ("name", "version", "repository", "condition", "tags", "enabled", "import-values", "alias")
_GO_ESCAPES = {ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&"}


class Dependency(NamedTuple):
    name: str
    version: str  # a constraint, or in a lock one version
    repository: str
    condition: str = ""

    @property
    def folder(self) -> str | None:
        """From the chart's own, for a `file://` dependency."""
        return self.repository.removeprefix("file://") if self.repository.startswith("file://") else None


def declared(files: Mapping[str, ChartFile]) -> list[Dependency]:
    """Those with a repository. One without has to be vendored, and Helm says so if it is not."""
    return _dependencies(_document(files, _LISTS))


def locked(files: Mapping[str, ChartFile]) -> list[Dependency] | None:
    """None if the chart has no lock."""
    return _dependencies(lock) if (lock := _document(files, _LOCKS)) else None


def is_stale(files: Mapping[str, ChartFile]) -> bool:
    """Whether the list has changed since the lock was written, which `helm dependency build` refuses."""
    about, lock = _document(files, _LISTS), _document(files, _LOCKS)
    wanted, pinned = _dependencies(about), _dependencies(lock)
    if not lock:
        return False
    # Helm also accepts Helm 2's digest for an old chart, and hashes the URL that `@name` has on its machine.
    if about.get("apiVersion") == "v2" and lock.get("digest") and all("://" in d.repository for d in wanted):
        return bool(lock["digest"] != _digest(about, lock))
    return not all(any(_pins(pin, dependency) for pin in pinned) for dependency in wanted)


def local_folders(tree: Tree, chart: str) -> list[str]:
    """The chart's folder, and those of its `file://` dependencies."""
    folders: set[str] = set()
    with suppress(BadInput):
        folders = {join(chart, each.folder) for each in declared_in(tree, chart) if each.folder is not None}
    return [chart, *sorted(folders - {chart})]


def turned_off(tree: Tree, scenario: Scenario) -> frozenset[str]:
    """The dependencies that the scenario's values switch off, whatever their own defaults may be."""
    paths = filter(tree.is_file, (join(scenario.chart, "values.yaml"), *scenario.values))
    given = values.merged(
        [
            *(values.of_file(tree.read(path)) for path in paths),
            values.of_set(scenario.set),
            made_up.layer(scenario.made_up),
        ]
    )
    listed = declared_in(tree, scenario.chart)
    # Helm takes the first of a condition's paths that is set, and the dependency itself may set any.
    on = {each.name for each in listed if dig(given, *each.condition.split(",")[0].split(".")) is not False}
    return frozenset(each.name for each in listed) - on


def declared_in(tree: Tree, chart: str) -> list[Dependency]:
    paths = {name: join(chart, name) for name in _LISTS}
    return declared({name: repository_file(tree, path) for name, path in paths.items() if tree.is_file(path)})


def _document(files: Mapping[str, ChartFile], names: tuple[str, ...]) -> dict[str, Any]:
    """The first of those files that lists dependencies."""
    for content in (files[name].read() for name in names if name in files):
        if b"dependencies" in content:
            # `version: 1.10` is no number.
            quoted = re.sub(rb"(\bversion: +)([\d.]+)(?=[\s,}]|$)", rb'\1"\2"', content)
            return documents.mapping(quoted) or documents.mapping(content)
    return {}


def _dependencies(document: dict[str, Any]) -> list[Dependency]:
    found = []
    for entry in mappings_at(document, "dependencies"):
        written = Dependency(*(str(entry.get(key) or "").strip() for key in Dependency._fields))
        if written.repository:
            if not _NAME.fullmatch(written.name):
                raise BadInput(f"{written.name!r} cannot be the name of a dependency")
            found.append(written._replace(repository=written.repository.rstrip("/")))
    if len(found) > _MOST_DEPENDENCIES:
        raise BadInput(f"the chart has more than {_MOST_DEPENDENCIES} dependencies")
    return found


def _pins(pin: Dependency, dependency: Dependency) -> bool:
    same_place = "://" not in dependency.repository or pin.repository == dependency.repository
    fits = pin.version == dependency.version or satisfies(pin.version, dependency.version)
    return pin.name == dependency.name and same_place and fits


def _digest(*documents: dict[str, Any]) -> str:
    def hashed(entry: dict[str, Any]) -> dict[str, Any]:
        ordered = json.loads(json.dumps(entry, sort_keys=True, default=str))
        return {key: ordered.get(key) or "" for key in _HASHED if ordered.get(key) or key == "repository"}

    lists = [list(map(hashed, mappings_at(document, "dependencies"))) for document in documents]
    text = json.dumps(lists, separators=(",", ":"), ensure_ascii=False).translate(_GO_ESCAPES)
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
