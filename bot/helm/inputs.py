"""What a scenario's renders depend on, and nothing else: a file that Helm cannot read is no input."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from bot.helm.chart import unpacked
from bot.helm.program import Helm
from bot.kube import kinds
from bot.model.chart_file import ChartFile
from bot.plumbing.cache import Cache, Memo, code_version, key

_LOADED = re.compile(
    r"(templates|charts|crds)/.*|(Chart|requirements)\.(yaml|lock)|values\.(yaml|schema\.json)"
)
_RUN = re.compile(r"(charts/[^/]+/)*(templates/.*|values\.yaml|charts/[^/]+\.tgz)")
_ABOUT = re.compile(r"(charts/[^/]+/)*Chart\.yaml")  # `tpl` can run an annotation
_FILES = re.compile(
    rb"""Files(?<=[."`]Files)\b(?:\.(Get|GetBytes|Lines|Glob)\s+["`]([^"`\\']*)["`])?"""
    rb"|to(?:Yaml|\w*Json)\s+\$[\s|)}-]"  # the whole context, files included
)
_LOOKUP = re.compile(rb'lookup\s+"([\w./-]+)"\s+"(\w+)"')


class _Scan(NamedTuple):
    names: frozenset[str]
    prefixes: frozenset[str]  # an empty one: any file
    lookups: frozenset[tuple[str, str]]


@dataclass(frozen=True)
class Inputs:
    """A release's chart and values: all that Helm is given, whatever the step."""

    name: str
    kube: str
    helm: Helm
    files: Mapping[str, ChartFile]  # those that count
    values: tuple[ChartFile, ...]  # in layers, the last of which wins
    assignments: tuple[str, ...]  # for --set
    lookups: frozenset[tuple[str, str]]  # API versions and kinds that `lookup` calls spell out
    chart_digest: str
    stores: bool = False  # keep the values that Helm writes into the release's history
    reused: str = ""  # those of an earlier release, for `--reuse-values`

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


def gather(spec: ReleaseSpec, kube: str | None, helm: Helm, memo: Memo, cache: Cache) -> Inputs:
    files = spec.files

    def scan(name: str, file: ChartFile) -> _Scan:
        return memo(("scan", file.digest), partial(_scan_file, name, file))

    counted = {name for name in files if _LOADED.fullmatch(name)}
    run = {name: files[name] for name in sorted(counted) if _RUN.fullmatch(name)}
    todo = [_scan_all(run, scan, memo, cache)]
    todo += [scan("", file) for file in spec.values + spec.readable]
    todo += [scan(name, files[name]) for name in filter(_ABOUT.fullmatch, counted)]
    todo.append(_scan("\n".join(spec.assignments).encode()))
    lookups: set[tuple[str, str]] = set()
    scanned: set[str] = set()
    while todo:
        found = todo.pop()
        lookups |= found.lookups
        prefixes = tuple(found.prefixes)
        reached = {name for name in files if name.startswith(prefixes)} if prefixes else set()
        # `tpl` may run whatever `.Files` reaches, and that may reach further.
        for name in (reached | (found.names & files.keys())) - scanned:
            scanned.add(name)
            todo.append(scan(name, files[name]))
    kept = {name: files[name] for name in sorted(counted | scanned)}
    digest = key([(name, file.digest) for name, file in kept.items()])
    return Inputs(
        spec.name, kube or kinds.NEWEST, helm, kept, spec.values, spec.assignments, frozenset(lookups), digest
    )


def chart_text(contents: Mapping[str, bytes]) -> str:
    """All the text of a chart that may run as a template."""
    texts = [text for name, text in contents.items() if _RUN.fullmatch(name) or not _LOADED.fullmatch(name)]
    texts += [text for name, text in contents.items() if _ABOUT.fullmatch(name) and b"{{" in text]
    return b"\n".join(texts).decode(errors="replace")


def values_text(inputs: Inputs) -> str:
    """That of the release's values, which `tpl` may run."""
    return "\n".join([*(file.read().decode(errors="replace") for file in inputs.values), *inputs.assignments])


def _scan_all(
    files: Mapping[str, ChartFile], scan: Callable[[str, ChartFile], _Scan], memo: Memo, cache: Cache
) -> _Scan:
    """Cached, so that the templates of a chart that did not change are not even read."""
    stem = key("scan", code_version(), [(name, file.digest) for name, file in files.items()])

    def merged() -> list[list[Any]]:
        scans = [scan(name, file) for name, file in files.items()]
        return [sorted({item for found in scans for item in found[part]}) for part in range(3)]

    names, prefixes, lookups = memo(stem, partial(cache.remember, stem, merged))
    return _Scan(frozenset(names), frozenset(prefixes), frozenset(map(tuple, lookups)))


def _scan_file(name: str, file: ChartFile) -> _Scan:
    if name.endswith(".tgz") and _RUN.fullmatch(name):
        # A library's templates run in their caller's context, and so read its files.
        inside = unpacked({name: file}).items()
        return _scan(b"\n".join(text for at, text in inside if _RUN.fullmatch(at) or _ABOUT.fullmatch(at)))
    return _scan(file.read())


def _scan(text: bytes) -> _Scan:
    names, prefixes = set(), set()
    for method, argument in _FILES.findall(text):
        literal = argument.decode(errors="replace")
        if method in (b"", b"Glob"):
            prefixes.add(re.split(r"[*?\[{]", literal)[0])
        else:
            names.add(literal)
    lookups = frozenset((version.decode(), kind.decode()) for version, kind in _LOOKUP.findall(text))
    return _Scan(frozenset(names), frozenset(prefixes), lookups)
