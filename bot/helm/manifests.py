"""From Helm's text to objects, and from its errors to template lines."""

import re
from collections.abc import Iterable, Iterator, Mapping

from bot.helm import hooks, values
from bot.helm.inputs import Inputs
from bot.kube import documents
from bot.kube.objects import Body, Resource, dig, mapping_at, mappings_at, texts_at
from bot.model.findings import Location
from bot.model.names import RANDOM
from bot.model.snapshot import Failure
from bot.plumbing.errors import BadInput

_PLACE = re.compile(r"(?<![\w./-])[\w.-]+/((?:charts/[\w.-]+/)*templates/[^\s:()\"]+)(?::(\d+))?")
_CRD = re.compile(r"crds/.*\.(ya?ml|json)")


def bodies(text: str | bytes) -> list[Body]:
    """The objects in a manifest, lists opened. BadInput for what no API server would take for one."""
    found = []
    todo = documents.load_all(text)[::-1]
    while todo:
        body = todo.pop()
        if body == {}:
            continue
        if not isinstance(body, dict):
            raise BadInput("a document is not a mapping")
        if str(body.get("kind")).endswith("List") and "items" in body:
            todo.extend(mappings_at(body, "items")[::-1])
            continue
        for key in ("apiVersion", "kind"):
            if not isinstance(body.get(key), str):
                raise BadInput(f"a document has no {key}")
        metadata = mapping_at(body, "metadata")
        if not metadata.get("name") and metadata.get("generateName"):
            metadata["name"] = f"{metadata['generateName']}{RANDOM}"
        found.append(body)
    return found


def unnamed_hook(objects: Iterable[Resource], is_upgrade: bool) -> Failure | None:
    """Helm deletes a hook by the name in its manifest. A dry run runs no hook, so it does not fail."""
    action = "upgrade" if is_upgrade else "install"
    for hook in (each for each in objects if each.role == "hook" and each.ref.name.endswith(RANDOM)):
        runs = not hooks.events(hook).isdisjoint((f"pre-{action}", f"post-{action}"))
        if runs and any(hooks.is_deleted(hook, when) for when in ("before-hook-creation", "hook-succeeded")):
            what = f"the {hook.ref.kind} hook {hook.ref.name.removesuffix(RANDOM)} has only a generateName"
            place = Location(hook.source) if hook.source else None
            return Failure(f"resource name may not be empty: {what}, and Helm needs a name", place)
    return None


def crd_files(contents: Mapping[str, bytes], given: Body, folder: str = "") -> Iterator[str]:
    """The files under crds/, in the chart and in the subcharts that its values switch on."""
    inside = [name.removeprefix(folder) for name in sorted(contents) if name.startswith(folder)]
    yield from (folder + name for name in inside if _CRD.fullmatch(name))
    subcharts = sorted(
        {name.split("/")[1] for name in inside if name.startswith("charts/") and "/crds/" in name}
    )
    if not subcharts:
        return
    merged = values.merged([values.of_file(contents.get(f"{folder}values.yaml", b"")), given])
    about = [
        documents.mapping(contents.get(folder + name, b"")) for name in ("Chart.yaml", "requirements.yaml")
    ]
    declared = [entry for keys in about for entry in mappings_at(keys, "dependencies")]
    for inner in (f"{folder}charts/{subchart}/" for subchart in subcharts):
        name = documents.mapping(contents.get(f"{inner}Chart.yaml", b"")).get("name")
        defaults = values.of_file(contents.get(f"{inner}values.yaml", b""))
        for entry in [entry for entry in declared if entry.get("name") == name] or [{}]:
            alias = str(entry.get("alias") or name)
            if _enabled(entry, values.merged([{alias: defaults}, merged])):
                yield from crd_files(contents, mapping_at(merged, alias), inner)
                break


def _enabled(dependency: Body, merged: Body) -> bool:
    for condition in str(dependency.get("condition") or "").split(","):
        if isinstance(switch := dig(merged, *condition.strip().split(".")), bool):
            return switch
    tags = [dig(merged, "tags", tag) for tag in texts_at(dependency, "tags")]
    return True in tags or False not in tags


def source(inputs: Inputs, name: str) -> str | None:
    file = inputs.files.get(name)
    return file.path if file else None


def _in_order(error: str, indent: str = "") -> str:
    """Helm lists what a values schema refuses in another order each time, at every depth."""
    item = rf"^{indent}- .*\n(?:{indent} .*\n)*"

    def ordered(found: re.Match[str]) -> str:
        return "".join(sorted(_in_order(one, indent + "  ") for one in re.findall(item, found[0], re.M)))

    return re.sub(f"(?:{item})+", ordered, error, flags=re.M)


def failure(inputs: Inputs, error: str) -> Failure:
    """Placed at the innermost template line. Lines within `tpl` count from its own text, so stop there."""
    if "specifications of the schema" in error:
        error = _in_order(error + "\n").rstrip("\n")
    layers = [file.path or "the release's values" for file in inputs.values]
    for index, file in enumerate(layers):
        error = re.sub(rf"(?<![\w/.-])values-{index}\.yaml", file.replace("\\", r"\\"), error)
    for name, line in reversed(
        _PLACE.findall(re.split("error calling tpl|execution error at \\(\\)", error)[0])
    ):
        path = source(inputs, name)
        if path and line:
            lines = inputs.files[name].read().decode(errors="replace").split("\n")
            return Failure(
                error, Location(path, int(line)), "".join(lines[int(line) - 1 : int(line)]).strip()
            )
    paths = [source(inputs, name) for name, _ in _PLACE.findall(error)]
    paths += [file.path for file in inputs.values if file.path and file.path in error]
    paths += [source(inputs, name) for name in ("Chart.yaml", "values.yaml") if name in error]
    return Failure(error, next((Location(path) for path in paths if path), None))
