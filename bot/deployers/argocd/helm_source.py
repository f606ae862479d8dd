"""What an Application's Helm source asks Helm for."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from bot.deployers.argocd.repositories import folder_of, is_git, value_files
from bot.deployers.argocd.rules import target_namespace
from bot.git.tree import Tree, join
from bot.helm import values
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, Resource, mapping_at, mappings_at, text_at
from bot.model.chart_file import ChartFile
from bot.model.request import ChartSource, ReleaseRequest, ValuesLayer
from bot.plumbing.errors import BadInput, OutOfReach
from bot.plumbing.phrases import shown

# The commit differs between the two sides, and is no part of the change.
_REVISION = "c0ffee0123456789c0ffee0123456789c0ffee01"
_GLOB = re.compile(r"\*\*/|\*|\?|\[[^\]\\\[]+\]")
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}
_MOST_WILDCARDS = 6

Files = Tree | Mapping[str, ChartFile] | None  # a repository, a packaged chart, or one that is not fetched


def packaged_chart(source: Body) -> ChartSource:
    """In a chart repository or a registry. An oci:// address is pulled as it is written, without `chart`."""
    url, chart = text_at(source, "repoURL").rstrip("/"), text_at(source, "chart")
    version = text_at(source, "targetRevision") or "*"
    if "://" not in url:
        return ChartSource(f"oci://{url}/{chart}", "", version)
    return ChartSource(url, "" if url.startswith("oci://") else chart, version)


def expanded(given: str, owner: Resource, source: Body) -> str:
    """With Argo CD's build environment put in. Any other variable is empty, and `$$` is a dollar sign."""
    known = {
        "NAME": owner.ref.name,
        "NAMESPACE": target_namespace(owner),
        "PROJECT_NAME": text_at(owner.body, "spec", "project"),
        "REVISION": _REVISION,
        "REVISION_SHORT": _REVISION[:7],
        "REVISION_SHORT_8": _REVISION[:8],
        "SOURCE_REPO_URL": text_at(source, "repoURL"),
        "SOURCE_PATH": text_at(source, "path"),
        "SOURCE_TARGET_REVISION": text_at(source, "targetRevision"),
    }
    variables = {f"ARGOCD_APP_{name}": value for name, value in known.items()} | {"$": "$"}
    return re.sub(r"\$(?:\{(\w+)\}|(\w+|\$))", lambda found: variables.get(found[1] or found[2], ""), given)


@dataclass(frozen=True)
class HelmSource:
    owner: Resource
    source: Body
    at: FieldPath  # of the source in the Application
    files: Callable[[str | None], Files]  # those of the source with that `ref`, or its own for None
    own: Tree

    def request(self, chart: ChartSource) -> ReleaseRequest:
        """BadInput where Argo CD would refuse it."""
        helm = mapping_at(self.source, "helm")
        # A URL or a plugin's scheme, such as secrets://. Its login and query may hold a token.
        unknown = [shown(one) for one in value_files(self.source) if "://" in one]
        layers = [*self._file_layers(bool(helm.get("ignoreMissingValueFiles"))), self._inline(helm)]
        merged = values.merged(layer.values for layer in layers)
        assignments: dict[str, str] = {}
        for name, value, is_text, place in self._parameters(helm):
            assignments.pop(name, None)
            if is_text:
                merged = values.with_value(merged, name, value)
            else:
                is_list = value.startswith("{") and value.endswith("}")
                assignments[name] = f"{name}=" + (value if is_list else re.sub(r"(?<!\\),", r"\\,", value))
            layers.append(ValuesLayer(values.with_value({}, name, value), self.owner, place))
        return ReleaseRequest(
            text_at(helm, "releaseName") or self.owner.ref.name,
            text_at(helm, "namespace") or target_namespace(self.owner),
            chart,
            merged,
            tuple(assignments.values()),
            unknown=tuple(unknown),
            without_schema=("install", "upgrade") if helm.get("skipSchemaValidation") else (),
            layers=tuple(layers),
            version_at=(self.owner, (*self.at, "targetRevision" if chart.url else "path")),
        )

    def _inline(self, helm: Body) -> ValuesLayer:
        if given := mapping_at(helm, "valuesObject"):
            return ValuesLayer(given, self.owner, (*self.at, "helm", "valuesObject"))
        if not isinstance(helm.get("values"), str | None):
            raise BadInput("helm.values must be text; a mapping belongs under valuesObject")
        given = values.parsed(text_at(helm, "values").encode(), "helm.values")
        return ValuesLayer(given, self.owner, (*self.at, "helm", "values"))

    def _parameters(self, helm: Body) -> Iterator[tuple[str, str, bool, FieldPath]]:
        """Each with its name, its value, whether that stays text, and its place."""
        for index, entry in enumerate(mappings_at(helm, "parameters")):
            value = expanded(text_at(entry, "value"), self.owner, self.source)
            place = (*self.at, "helm", "parameters", index, "value")
            yield text_at(entry, "name"), value, entry.get("forceString") is True, place
        for index, entry in enumerate(mappings_at(helm, "fileParameters")):
            for _, _, read in self._found(text_at(entry, "path"), may_be_missing=False):
                place = (*self.at, "helm", "fileParameters", index, "path")
                yield text_at(entry, "name"), read().decode(errors="replace"), True, place

    def _file_layers(self, may_be_missing: bool) -> Iterator[ValuesLayer]:
        listed = [(at, entry) for at, entry in enumerate(value_files(self.source)) if "://" not in entry]
        found = [(at, entry, one) for at, entry in listed for one in self._found(entry, may_be_missing)]
        # A file that is named keeps its own place in the order, even if a glob matches it too.
        taken = {path for _, entry, (path, _, _) in found if not _GLOB.search(entry)}
        for at, entry, (path, is_here, read) in found:
            if not _GLOB.search(entry) or path not in taken:
                taken.add(path)
                given, place = values.parsed(read(), path), (*self.at, "helm", "valueFiles", at)
                yield ValuesLayer(given, file=path) if is_here else ValuesLayer(given, self.owner, place)

    def _found(self, entry: str, may_be_missing: bool) -> list[tuple[str, bool, Callable[[], bytes]]]:
        """Each file's path, whether that is in this repository, and how to read it."""
        first, _, rest = entry.partition("/")
        is_referred = first.startswith("$") and not first.startswith(("$ARGOCD_", "${"))
        files = self.files(first[1:] if is_referred else None)
        start = folder_of(self.source) if is_git(self.source) and not is_referred and first else "."
        path = join(start, expanded(rest if is_referred else entry, self.owner, self.source).lstrip("/"))
        if files is None:
            return []
        paths = _matching(files, path)
        if not paths and not may_be_missing:
            raise BadInput(f"the values file {path} does not exist")
        if isinstance(files, Tree):
            return [(one, files is self.own, partial(files.read, one)) for one in paths]
        return [(one, False, files[one].read) for one in paths]


def _matching(files: Tree | Mapping[str, ChartFile], path: str) -> list[str]:
    literals, wildcards = _GLOB.split(path), _GLOB.findall(path)
    if not wildcards:
        return [path] if (files.is_file(path) if isinstance(files, Tree) else path in files) else []
    if len(wildcards) > _MOST_WILDCARDS:
        raise OutOfReach(f"{path} has more than {_MOST_WILDCARDS} wildcards", "List the files.")
    parts = [_WILDCARDS.get(one) or one.replace("[!", "[^") for one in wildcards]
    try:
        pattern = re.compile("".join(re.escape(a) + b for a, b in zip(literals, [*parts, ""], strict=True)))
    except re.error:
        raise BadInput(f"{path} is not a valid glob") from None
    names = files.below(literals[0].rpartition("/")[0] or ".") if isinstance(files, Tree) else files
    return sorted(filter(pattern.fullmatch, names))
