"""What a scenario's renders depend on, and nothing else: a file that Helm cannot read is no input."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from bot.git.tree import Tree, join
from bot.helm.chart import chart_files, unpacked
from bot.helm.dependencies.declared import declared_in, local_folders
from bot.helm.program import Helm
from bot.kube import documents, fields, kinds
from bot.model.chart_file import ChartFile
from bot.model.usage import Usage, union
from bot.plumbing.cache import Cache, code_version, key
from bot.plumbing.errors import BadInput
from bot.plumbing.memoize import by_content
from bot.templates.usage import of_text

_LOADED = re.compile(
    r"(templates|charts|crds)/.*|(Chart|requirements)\.(yaml|lock)|values\.(yaml|schema\.json)"
)
_TEMPLATE = re.compile(r"(charts/[^/]+/)*templates/.*")
# `tpl` can run a value, and an annotation of Chart.yaml.
_RUN = re.compile(r"(charts/[^/]+/)*(templates/.*|(values|Chart)\.yaml|charts/[^/]+\.tgz)")
_FOR_PEOPLE = re.compile(r".*\.md(\.gotmpl)?|(ci|tests?|test-values|examples?)/.*|values[-.].+\.ya?ml")
_YAML = re.compile(r"(.*/)?(values|Chart)\.yaml|")  # and a release's own values, which have no name


@dataclass(frozen=True)
class Inputs:
    """A release's chart and values: all that Helm is given, whatever the step."""

    name: str
    kube: str
    helm: Helm
    files: Mapping[str, ChartFile]  # those that count
    values: tuple[ChartFile, ...]  # in layers, the last of which wins
    assignments: tuple[str, ...]  # for --set
    usage: Usage  # of the chart and of the values
    chart_digest: str
    stores: bool = False  # keep the values that Helm writes into the release's history
    reused: str = ""  # those of an earlier release, for `--reuse-values`

    @property
    def lookups(self) -> frozenset[tuple[str, str]]:
        """The API versions and kinds that `lookup` calls spell out."""
        return frozenset(
            (version, kind) for version, _, kind in (one.partition(" ") for one in self.usage.lookups)
        )

    @property
    def digest(self) -> str:
        values = [file.digest for file in self.values]
        reuse = [self.stores, self.reused] if self.stores or self.reused else []
        return key(
            self.helm.version, self.chart_digest, values, self.assignments, self.name, self.kube, *reuse
        )


class ReleaseSpec(NamedTuple):
    name: str
    files: Mapping[str, ChartFile]  # the chart's, with its dependencies
    values: tuple[ChartFile, ...] = ()
    assignments: tuple[str, ...] = ()
    readable: tuple[ChartFile, ...] = ()  # further text that `tpl` may get hold of, through `lookup`


def gather(spec: ReleaseSpec, kube: str | None, helm: Helm, cache: Cache) -> Inputs:
    kept, usage = counted(spec, cache)
    digest = key([(name, file.digest) for name, file in kept.items()])
    return Inputs(spec.name, kube or kinds.NEWEST, helm, kept, spec.values, spec.assignments, usage, digest)


def counted(spec: ReleaseSpec, cache: Cache) -> tuple[dict[str, ChartFile], Usage]:
    """The chart's files that Helm loads or that a template can read, and what they and the values call."""
    files = spec.files
    names = {name for name in files if _LOADED.fullmatch(name)}
    found = [_usage([(name, files[name]) for name in sorted(names) if _RUN.fullmatch(name)], cache)]
    found += [_usage([("", file)], cache) for file in spec.values + spec.readable]
    found.append(of_text("\n".join(spec.assignments), is_template=False))
    scanned: set[str] = set()
    # `tpl` may run whatever `.Files` reaches, and that may reach further.
    for usage in found:
        reached = (
            {name for name in files if name.startswith(tuple(usage.prefixes))} if usage.prefixes else set()
        )
        if new := (reached | (usage.files & files.keys())) - scanned:
            scanned |= new
            found.append(_usage([(name, files[name]) for name in sorted(new)], cache))
    return {name: files[name] for name in sorted(names | scanned)}, union(found)


def _usage(files: Sequence[tuple[str, ChartFile]], cache: Cache) -> Usage:
    """Cached, so that the templates of a chart that did not change are not even read."""

    def scan() -> list[list[str]]:
        return [sorted(part) for part in union(one for named in files for one in _scan(*named))]

    name = key("usage", code_version(), [(name, file.digest) for name, file in files])
    return Usage(*map(frozenset[Any], cache.remember(name, scan)))


def _scan(name: str, file: ChartFile) -> Iterator[Usage]:
    # A library's templates run in their caller's context, and so read its files.
    is_archive = name.endswith(".tgz") and _RUN.fullmatch(name)
    for inner, content in unpacked({name: file}).items() if is_archive else [(name, file.read())]:
        if b"{{" in content and not (is_archive and inner.endswith(".md")):
            yield _of_file(bool(_TEMPLATE.fullmatch(inner)), bool(_YAML.fullmatch(inner)), content)


@by_content
def _of_file(is_template: bool, is_values: bool, content: bytes) -> Usage:
    if is_values and not is_template:
        with suppress(BadInput):
            texts = (text for _, text in fields.leaves(documents.load_all(content), lambda _: False))
            return union(of_text(text, False) for text in texts if isinstance(text, str) and "{{" in text)
    return of_text(content.decode(errors="replace"), is_template)


def local_files(tree: Tree, chart: str, values: Sequence[ChartFile], cache: Cache) -> dict[str, str]:
    """The repository's files that a release of its chart reads, with their digests. Nothing is fetched."""
    files: dict[str, ChartFile] = {}
    try:
        for number, folder in enumerate(filter(tree.is_folder, local_folders(tree, chart))):
            prefix = f"charts/{number}/" if number else ""
            files |= {prefix + name: file for name, file in chart_files(tree, folder).items()}
        read = counted(ReleaseSpec("", files, tuple(values)), cache)[0]
        # A library chart reads its caller's files.
        is_whole = all(one.folder is not None for one in declared_in(tree, chart))
    except BadInput:
        return dict.fromkeys(local_folders(tree, chart), "")
    kept = (
        file for name, file in files.items() if name in read or not (is_whole or _FOR_PEOPLE.fullmatch(name))
    )
    return {tree.origin(file.path): file.digest for file in kept if file.path} | {
        join(chart, ".helmignore"): ""
    }
