"""One run of the real kustomize, set up as Flux sets it up (fluxcd/pkg, kustomize)."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache as once
from pathlib import Path
from typing import Any, NamedTuple

from bot.git.tree import Tree, join, parent
from bot.kube import documents, kinds
from bot.kube.objects import Body, dig, mappings_at, text_at, texts_at
from bot.kube.redaction import Redactor
from bot.kustomize.inputs import FILE_NAMES, BuildInputs, OutOfSight
from bot.plumbing import faults, limits, programs
from bot.plumbing.cache import Cache, key
from bot.plumbing.errors import BadInput

# The fields of a Flux Kustomization that go into its kustomization.yaml, besides `components`.
SETTINGS = ("targetNamespace", "namePrefix", "nameSuffix", "patches", "images", "buildMetadata")
NO_SCHEMA, EMPTY_SCHEMA = ".no-schema.json", b'{"definitions": {}}'

_FORMAT = 4  # of a cached build; raise it when `_run` would answer differently
_MAY_USE_SCHEMA = ("openapi", "crds", "patchesStrategicMerge", "transformers", "generators", "validators")
_DELETION = {"apiVersion", "kind", "metadata", "$patch"}


class Built(NamedTuple):
    """An object as kustomize wrote it, before any substitution."""

    body: Body
    text: str  # empty unless it holds a `$`
    source: str | None
    own_namespace: str  # what its manifest says, if nothing but `targetNamespace` can change that


class Recipe(NamedTuple):
    """One build."""

    inputs: BuildInputs
    top: Body  # the outermost kustomization, with Flux's settings
    key: str  # in the cache


def recipe(inputs: BuildInputs, settings: Body, program: Path) -> Recipe:
    top = _with_settings(inputs.kustomizations[inputs.folder], settings)
    content = (
        inputs.folder,
        inputs.kustomizations,
        inputs.files,
        inputs.written,
        inputs.manifests,
        inputs.origins,
    )
    return Recipe(inputs, top, key("kustomize", _FORMAT, _version(program), content, top))


def build(tree: Tree, inputs: BuildInputs, settings: Body, cache: Cache) -> tuple[Built, ...]:
    """BadInput if Flux's build would fail too, and OverLimit if ours was stopped."""
    return built_by(recipe(inputs, settings, programs.locate("kustomize")), tree, cache)


def built_by(wanted: Recipe, tree: Tree, cache: Cache) -> tuple[Built, ...]:
    result = cache.remember(wanted.key, lambda: _run(wanted, tree))
    if isinstance(result, str):
        raise BadInput(result)
    return tuple(Built(*built) for built in result)


@once
def _version(program: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        return programs.run([program, "version"], Path(folder), {}, _verify).output.decode()


def _verify(finished: programs.Finished) -> None:
    if finished.status:
        programs.reason("kustomize", finished)


def _with_settings(kustomization: Body, settings: Body) -> Body:
    top = dict(kustomization)
    if not top.get("resources"):
        top["buildMetadata"] = ["originAnnotations"]  # how Flux keeps kustomize from refusing it as empty
    for name in ("targetNamespace", "namePrefix", "nameSuffix", "buildMetadata"):
        if settings.get(name):
            top["namespace" if name == "targetNamespace" else name] = settings[name]
    # Only these two keys: a `path` here would be a reference that nobody has confined.
    patches = [{k: p[k] for k in ("patch", "target") if k in p} for p in mappings_at(settings, "patches")]
    top["patches"] = [*top.get("patches", []), *patches]
    images = top["images"] = mappings_at(top, "images")
    for image in mappings_at(settings, "images"):
        index = next((i for i, own in enumerate(images) if own.get("name") == image.get("name")), None)
        if index is None:
            images.append(image)
        else:
            replaced = ("newTag", "digest") if image.get("newTag") or image.get("digest") else ()
            kept = {name: value for name, value in images[index].items() if name not in replaced}
            images[index] = kept | {name: value for name, value in image.items() if value}
    return top


def _run(wanted: Recipe, tree: Tree) -> list[Built] | str:
    """The objects, or kustomize's complaint."""
    inputs, files = wanted.inputs, read(wanted.inputs, tree)
    kustomizations = inputs.kustomizations | {inputs.folder: wanted.top}
    if not needs_schema(kustomizations, files):
        files[join(inputs.folder, NO_SCHEMA)] = EMPTY_SCHEMA
        kustomizations[inputs.folder] = wanted.top | {"openapi": {"path": NO_SCHEMA}}
    output = run(files, kustomizations, inputs.folder)
    return output if isinstance(output, str) else list(with_sources(output, declared(inputs, files), inputs))


def read(inputs: BuildInputs, tree: Tree) -> dict[str, bytes]:
    """All files but the kustomizations."""
    files: dict[str, bytes] = {}
    size = 0
    for path in inputs.files:
        files[path] = tree.read(path)
        size += len(files[path])
        if size > limits.CHART_SIZE:
            raise OutOfSight(f"it reads more than {limits.CHART_SIZE // limits.MB} MB")
    return files | {path: text.encode(errors="surrogateescape") for path, text in inputs.written.items()}


def run(files: dict[str, bytes], kustomizations: dict[str, Body], top: str) -> list[tuple[Body, str]] | str:
    """Each object that the folder `top` builds, with its text, or kustomize's complaint."""
    files = files | {
        join(folder, FILE_NAMES[0]): json.dumps(kustomization, ensure_ascii=False).encode()
        for folder, kustomization in kustomizations.items()
    }
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary).resolve()
        for path, content in files.items():
            try:
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_bytes(content)
            except OSError as error:
                if not faults.is_bad_name(error):
                    raise
                raise OutOfSight(f"{path} cannot be copied for kustomize: {error.strerror}") from None
        unrestricted = "--load-restrictor=LoadRestrictionsNone"  # as Flux has it; `inputs` does the confining
        command: list[str | Path] = [programs.locate("kustomize"), "build", unrestricted, root / top]
        finished = programs.run(command, root, {}, _verify)
    if finished.status:
        reason = programs.reason("kustomize", finished)
        reason = Redactor(_generated_from(kustomizations, files)).text(reason)
        return _complaint(reason.replace(f"{root}/", "").replace(str(root), "."))
    texts = re.split(r"(?m)^---\n", finished.output.decode(errors="replace"))
    return [(body, text) for text in texts if isinstance(body := documents.load(text), dict)]


def needs_schema(kustomizations: dict[str, Body], files: dict[str, bytes]) -> bool:
    """Whether Kubernetes' schema can affect the result.

    Loading it takes kustomize several times as long as the rest of a small build, and it does so for
    any strategic merge. But the schema only says how to merge the lists of built-in kinds, so a
    deletion and a patch of a custom resource come out the same with an empty one.
    """
    for folder, kustomization in kustomizations.items():
        if any(kustomization.get(name) for name in _MAY_USE_SCHEMA):
            return True
        for entry in kustomization.get("patches", []):
            text = files[join(folder, entry["path"])] if entry.get("path") else str(entry.get("patch"))
            if isinstance(text, str) and text.startswith("- op:"):
                continue
            try:
                if any(_merges_built_in(patch, entry.get("target")) for patch in documents.load_all(text)):
                    return True
            except BadInput:
                return True
    return False


def _merges_built_in(patch: Any, target: Any) -> bool:
    if not isinstance(patch, dict) or (patch.get("$patch") == "delete" and patch.keys() <= _DELETION):
        return False
    return str(dig(target or patch, "kind")) not in _flux_kinds()


@once
def _flux_kinds() -> frozenset[str]:
    return frozenset(kind.kind for kind in kinds.known() if kind.group.endswith(".toolkit.fluxcd.io"))


def _complaint(text: str) -> str:
    """The end of kustomize's chain of causes, less the patches and objects that it quotes."""
    message = " ".join(text.rpartition("Error: ")[2].split())
    message = re.sub(r"(?<=literal sources )\[.*\]|\[[\d ]{9,}\]", "(…)", message)
    message = re.sub(r'`.*`|\[patch: ".*"\]|map\[.*\]|\{".*\}|(?<=patch from )\[.*\]', "(…)", message)
    return "kustomize: " + (message if len(message) <= 300 else "…" + message[-300:].partition(" ")[2])


def _generated_from(kustomizations: dict[str, Body], files: dict[str, bytes]) -> Iterator[str]:
    """What Secrets are generated from: literals, and the lines of env files. Errors quote these."""
    generators = [
        (folder, generator)
        for folder, kustomization in kustomizations.items()
        for generator in mappings_at(kustomization, "secretGenerator")
    ]
    for path, content in files.items():
        with suppress(BadInput):
            plugins = documents.load_all(content) if b"SecretGenerator" in content else ()
            generators += [(parent(path), one) for one in plugins if dig(one, "kind") == "SecretGenerator"]
    for folder, generator in generators:
        paths = (join(folder, path) for path in (*texts_at(generator, "envs"), text_at(generator, "env")))
        lines = [
            line for path in paths for line in files.get(path, b"").decode(errors="replace").splitlines()
        ]
        for entry in (*texts_at(generator, "literals"), *lines):
            key, _, value = entry.partition("=")
            yield from (value,) if value and re.fullmatch(r"\s*[\w.-]+", key) else (key, value)


def declared(inputs: BuildInputs, files: dict[str, bytes]) -> list[tuple[str, Any]]:
    """The documents of the manifests, each with its file."""
    found: list[tuple[str, Any]] = []
    for path in dict.fromkeys(inputs.manifests):
        with suppress(BadInput):
            found += [(path, body) for body in documents.load_all(files[path])]
    return found


def with_sources(
    output: list[tuple[Body, str]], manifests: list[tuple[str, Any]], inputs: BuildInputs
) -> Iterator[Built]:
    written: dict[tuple[str, str | None], list[tuple[str, Any]]] = defaultdict(list)
    for path, body in manifests:
        kind = str(dig(body, "kind"))
        namespace = dig(body, "metadata", "name" if kind == "Namespace" else "namespace")
        for name in (str(dig(body, "metadata", "name")), None):
            written[kind, name].append((path, namespace))
    moved = any(kustomization.get("namespace") for kustomization in inputs.kustomizations.values())
    for body, text in output:
        # A patch or a prefix may have renamed it; then it is known only if it is alone of its kind.
        kind = str(body.get("kind"))
        found = written[kind, str(dig(body, "metadata", "name"))] or written[kind, None]
        source, namespace = found[0] if len(found) == 1 else (None, None)
        if moved:
            namespace = inputs.kustomizations[inputs.folder].get("namespace")
        yield Built(
            body, text if "$" in text else "", inputs.origins.get(source or "", source), str(namespace or "")
        )
