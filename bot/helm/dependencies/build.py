"""A chart's files with its dependencies in place. Helm takes no part, so it never sees a credential."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from bot.fetch.archives import Archives, Wanted
from bot.fetch.versions import example, is_constraint, satisfies
from bot.git.tree import Tree, join
from bot.helm.chart import chart_files, helmignore, unpacked
from bot.helm.dependencies.declared import Dependency, declared, is_stale, locked
from bot.kube import documents
from bot.model.chart_file import ChartFile, loose_file
from bot.plumbing import limits
from bot.plumbing.errors import BadInput, OutOfReach

Files = dict[str, ChartFile]

_VENDORED = re.compile(r"charts/[^/_.][^/]*(\.tgz|/Chart\.yaml)")


class _Vendored(NamedTuple):
    entry: str  # an archive or a folder, from the chart's top
    name: str
    version: str
    is_left_over: bool  # an archive that git ignores: a commit is checked without it, and must get the same

    def serves(self, dependency: Dependency) -> bool:
        """Whether `helm dependency build` would leave the same there. It never replaces a folder."""
        if self.name != dependency.name or not self.entry.endswith(".tgz"):
            return self.name == dependency.name
        return dependency.folder is None and satisfies(self.version, dependency.version)


@dataclass(frozen=True)
class Build:
    tree: Tree
    chart: str
    archives: Archives
    off: Collection[str] = ()  # not fetched: Helm demands that these be there, and then drops them unread

    def as_helm(self) -> Files:
        """As it is if all dependencies are vendored, at any version; else after `helm dependency build`."""
        files = chart_files(self.tree, self.chart)
        wanted = declared(files)
        vendored = list(self._vendored(files, wanted))
        committed = {copy.name for copy in vendored if not copy.is_left_over}
        if all(dependency.name in committed for dependency in wanted):
            return _without(files, [copy for copy in vendored if copy.is_left_over])
        if is_stale(files):
            raise _fault(
                "the lock file is out of sync with the chart's dependencies, so `helm dependency build` "
                "fails; run `helm dependency update` and commit the lock"
            )
        wanted = locked(files) or wanted
        missing = [each for each in wanted if not any(copy.serves(each) for copy in vendored)]
        self._refuse_hidden(missing)
        outdated = [copy for copy in vendored if not any(map(copy.serves, wanted))]
        return self._with(_without(files, outdated), missing)

    def as_flux(self) -> Files:
        """The lock overrides Chart.yaml, and a vendored subchart passes on its name alone."""
        files = chart_files(self.tree, self.chart)
        listed, pinned = declared(files), locked(files)
        wanted = listed if pinned is None else pinned
        vendored = list(self._vendored(files, listed + wanted))
        present = {copy.name for copy in vendored if not copy.is_left_over}
        files = _without(files, [copy for copy in vendored if copy.is_left_over])
        # Flux renders without a dependency that the lock lacks, where Helm's command would refuse to.
        for dependency in listed:
            if dependency.name not in present | {each.name for each in wanted}:
                files |= _empty(dependency)
        return self._with(files, [each for each in wanted if each.name not in present])

    def _vendored(self, files: Files, wanted: list[Dependency]) -> Iterator[_Vendored]:
        """The copies of those dependencies under charts/."""
        names = {dependency.name for dependency in wanted}
        for entry in filter(_VENDORED.fullmatch, files if names else ()):
            name, version = _identity(entry, files[entry], names)
            if name in names:
                path = self.tree.resolve(join(self.chart, entry))
                is_left_over = entry.endswith(".tgz") and not self.tree.tracks(path)
                yield _Vendored(entry.removesuffix("/Chart.yaml"), name, version, is_left_over)

    def _refuse_hidden(self, missing: list[Dependency]) -> None:
        is_ignored = helmignore(self.tree, self.chart)
        for dependency in missing:
            archive = f"charts/{dependency.name}-{example(dependency.version)}.tgz"
            if is_ignored("charts", True) or is_ignored(archive, False):
                raise _fault(
                    f"dependency {dependency.name}: .helmignore hides its archive in charts/, so Helm "
                    "reports it missing; to ignore only the chart's own packages, write /*.tgz"
                )

    def _with(self, files: Files, missing: list[Dependency]) -> Files:
        added: Files = {}
        refused: list[OutOfReach] = []
        for dependency in missing:
            try:
                added |= self._files_of(dependency, added)
            except BadInput as shared:  # with other charts that want the same, so it must not be changed
                cause = f"dependency {dependency.name}: {shared}"
                if not isinstance(shared, OutOfReach):
                    raise _fault(cause) from None
                refused.append(OutOfReach(cause, shared.remedy, shared.hosts))
            if len(added) > limits.FOLDER_FILES:
                raise BadInput(f"the dependencies hold more than {limits.FOLDER_FILES:,} files")
        if refused:
            raise OutOfReach(
                str(refused[0]), refused[0].remedy, tuple(host for one in refused for host in one.hosts)
            )
        return files | added

    def _files_of(self, dependency: Dependency, added: Files) -> Files:
        if dependency.name in self.off:
            return _empty(dependency)
        if dependency.folder is not None:
            inner = self._local(join(self.chart, dependency.folder), dependency.version)
            folder = f"charts/{dependency.name}"
            # Two charts of one name, under aliases.
            if (taken := added.get(f"{folder}/Chart.yaml")) and taken.digest != inner["Chart.yaml"].digest:
                folder += f"-{inner['Chart.yaml'].digest[:8]}"
            return {f"{folder}/{name}": file for name, file in inner.items()}
        if dependency.version and not is_constraint(dependency.version):
            raise BadInput(f"{dependency.version} is not a version or a range of versions")
        version, archive = self.archives.get(Wanted(dependency.repository, *dependency[:2]))
        return {f"charts/{dependency.name}-{version}.tgz": archive}

    def _local(self, source: str, constraint: str) -> Files:
        """As it stands: neither Helm nor Flux fetches its own dependencies."""
        if self.tree.resolve(source) == self.tree.resolve(self.chart):
            raise BadInput(f"{source} depends on itself")
        files = chart_files(self.tree, source) if self.tree.is_file(join(source, "Chart.yaml")) else {}
        if "Chart.yaml" not in files:
            raise BadInput(f"there is no chart at {source}; correct its `repository`")
        version = str(documents.mapping(files["Chart.yaml"].read()).get("version"))
        if constraint and not satisfies(version, constraint):
            advice = "update the dependency's version, and the lock if there is one"
            raise BadInput(f"{source} is at version {version}, not {constraint}; {advice}")
        return files


def _fault(cause: str) -> BadInput:
    error = BadInput(cause)
    error.of_dependency = True
    return error


def _without(files: Mapping[str, ChartFile], archives: list[_Vendored]) -> Files:
    entries = {copy.entry for copy in archives}
    return {name: file for name, file in files.items() if name not in entries}


def _empty(dependency: Dependency) -> Files:
    about = {"apiVersion": "v2", "name": dependency.name, "version": example(dependency.version)}
    return {f"charts/{dependency.name}/Chart.yaml": loose_file(json.dumps(about).encode())}


def _identity(entry: str, file: ChartFile, names: set[str]) -> tuple[str, str]:
    """A vendored chart's name and version. An archive is opened only if its file name does not tell."""
    packaged = re.fullmatch(r"charts/(.+?)-(v?\d+\.\d+\.\d+.*)\.tgz", entry)
    if packaged and packaged[1] in names:
        return packaged[1], packaged[2]
    if entry.endswith(".tgz"):
        about = documents.mapping(
            unpacked({entry: file}).get(f"{entry.removesuffix('.tgz')}.unpacked/Chart.yaml", b"")
        )
    else:
        about = documents.mapping(file.read())
    return str(about.get("name")), str(about.get("version"))
