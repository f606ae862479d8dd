"""The changed files that no scenario read, and the policy files that cannot be used."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from bot.checks import Overview, PolicyFiles
from bot.checks.coverage import roots
from bot.checks.coverage.roots import Found
from bot.git.tree import above, is_within, join, parent
from bot.model.findings import Location, Occurrence, Severity, Share
from bot.project import discovery
from bot.project.clusters import clusters
from bot.project.config import excluded
from bot.project.deployable import is_reached, looks_deployable
from bot.project.environments import is_values_file
from bot.project.manifests import is_deployed

_CHART_FILE = re.compile(r"chart\.ya?ml(\.\w+)?", re.IGNORECASE)


class Files:
    """Each changed file was read by a node, or deploys nothing, or is reported here."""

    def __init__(self, overview: Overview) -> None:
        self._overview, self._tree = overview, overview.head.tree
        notes = [note for side in (overview.base, overview.head) if side for note in side.notes.values()]
        read = {path for note in notes for path in note["read"]}
        self._changed = sorted(roots.changed(overview))
        self._read = {path for path in self._changed if is_reached(self._tree, path, read)}
        # What only the base read was dropped from a build, and is unread from now on.
        still = self._still_read = {path for note in overview.head.notes.values() for path in note["read"]}
        self._unread = [path for path in self._changed if not is_reached(self._tree, path, still)]

    @cached_property
    def gaps(self) -> list[tuple[str | None, Occurrence]]:
        """Each with its root's folder, if it has one."""
        found = [*self._submodules(), *self._without_chart_file(), *self._unlisted()]
        explained = [folder for folder, _ in found if folder]
        if self._overview.is_whole:
            for path in self._unread:
                if (
                    not is_within(path, explained)
                    and "." not in explained
                    and (gap := self._unread_file(path))
                ):
                    found.append((None, gap))
        return found

    def share(self) -> Share:
        unchecked: set[str] = set()
        for pair in self._overview.pairs:
            if note := self._overview.head.notes.get(pair.head) if pair.head else None:
                is_rendered = "install" in note["steps"] or (pair.head and pair.head.must_fail)
                unchecked.update(note["unchecked"], () if is_rendered else note["own"])
        places = {folder or gap.cause["path"] for folder, gap in self.gaps}
        unread = {path for path in self._changed if is_reached(self._tree, path, places)}
        checked = [path for path in self._read - unread if not is_reached(self._tree, path, unchecked)]
        return Share(len(self._read | unread), len(checked))

    def _unread_file(self, path: str) -> Occurrence | None:
        tree, listed = self._tree, {one.chart for one in self._overview.head.project.scenarios}
        root = next(
            (one for one in above(path) if tree.is_file(join(one, "Chart.yaml")) or one in clusters(tree)),
            None,
        )
        if root and root not in listed and not self._is_deployed(root):
            return None  # the config leaves it out on purpose, or it is a library
        if looks_deployable(tree, path):
            return replace(_gap("unread", "warning", f"unread {path}", path), rule="unread")
        is_values = ("values" in path or "env" in path) and is_deployed(path) and is_values_file(tree, path)
        return _gap("unread-values", "warning", f"values {path}", path) if is_values else None

    def _submodules(self) -> Iterator[tuple[None, Occurrence]]:
        base, tree = self._overview.base, self._tree
        touched = [
            one.head.chart
            for one in self._overview.pairs
            if one.head and roots.is_touched(self._overview, one)
        ]
        parts = [join(chart, part) for chart in touched for part in ("charts", "templates")]
        for path in tree.submodules():
            is_empty = not tree.names(path) or bool(base and not base.tree.names(path))
            if (is_part := is_within(path, parts) and is_empty) or path in self._changed:
                yield (
                    None,
                    _gap("submodule", "error" if is_part and base else "warning", f"submodule {path}", path),
                )

    def _without_chart_file(self) -> Iterator[tuple[str, Occurrence]]:
        """Folders with templates, whose Chart.yaml the change took away or that have one by another name."""
        tree, pairs = self._tree, self._overview.pairs
        folders = {
            old.chart: join(old.chart, "templates")
            for old, new, _ in pairs
            if old and not new and not old.root_manifests
        }
        if self._changed:
            for path in tree.paths():
                if not path.endswith("/Chart.yaml") and _CHART_FILE.fullmatch(path.rpartition("/")[2]):
                    folders[parent(path)] = path
        for folder, at in folders.items():
            is_lost = tree.below(join(folder, "templates")) and not tree.is_file(join(folder, "Chart.yaml"))
            if is_lost and self._is_changed(folder):
                yield folder, _gap("no-chart-file", "error", "no Chart.yaml", folder, at)

    def _unlisted(self) -> Iterator[tuple[str, Occurrence]]:
        """Changed roots that no scenario has and no node deploys, unless the config leaves them out."""
        overview, tree = self._overview, self._tree
        if not overview.base:
            return
        # One that has only moved is reported with its scenarios, as an error.
        known = {one.chart for side in (overview.base, overview.head) for one in side.project.scenarios}
        known |= {pair.stays_at or "" for pair in overview.pairs}
        changed = [
            one
            for one in (*discovery.charts(tree), *clusters(tree))
            if one not in known and self._is_changed(one)
        ]
        left_out = excluded(tree, overview.config) if overview.config and changed else ()
        for folder in (one for one in changed if one not in left_out):
            if folder in clusters(tree):
                yield folder, _gap("unlisted-cluster", "warning", "cluster", folder)
            elif not self._is_deployed(folder):
                is_new = not overview.base.tree.is_file(at := join(folder, "Chart.yaml"))
                yield folder, _gap("unlisted", "warning", "new chart", folder, at, is_new=is_new)

    def _is_changed(self, folder: str) -> bool:
        return any(folder in above(path) for path in self._changed)

    def _is_deployed(self, chart: str) -> bool:
        return is_reached(self._tree, join(chart, "Chart.yaml"), self._still_read)


def _gap(code: str, severity: Severity, identity: str, path: str, at: str = "", **facts: Any) -> Occurrence:
    cause, location = {"path": path, **facts}, Location(at or path)
    return Occurrence(
        code, severity, cause=cause, location=location, identity=(identity,), unchecked=path, is_old=False
    )


def of_policies(files: PolicyFiles) -> Found:
    for path, is_empty in files.idle:
        code = "empty-policy" if is_empty else "unread-policy"
        yield (
            None,
            Occurrence(
                code, "warning", cause={"path": path}, location=Location(path), gap=True, identity=(path,)
            ),
        )
    problems: tuple[tuple[str, Severity, str, str, str], ...] = (
        ("broken-policies", "error", "policies", "the edited policies", files.broken),
        ("broken-target", "warning", "target policies", "the target's policies", files.broken_at_target),
    )
    for code, severity, identity, what, text in problems:
        if text:
            evidence = {"lines": text.splitlines()}
            yield (
                None,
                Occurrence(code, severity, evidence=evidence, gap=True, identity=(identity,), unchecked=what),
            )
