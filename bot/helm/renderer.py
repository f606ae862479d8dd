"""One render, from the cache if the same inputs met the same answers before."""

import json
import re
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from bot.cluster.api import Api
from bot.cluster.server import serving
from bot.git.tree import blob_id
from bot.helm import draws, manifests, program, staging
from bot.helm.inputs import Inputs
from bot.kube.objects import Body
from bot.model.snapshot import Release
from bot.plumbing import programs
from bot.plumbing.cache import Cache, Memo, key
from bot.plumbing.errors import BadInput
from bot.templates import stand_ins

# Raise when an entry's layout, or what Helm is given for the same inputs, changes.
_FORMAT = 3
_OWN_PARSE_ERROR = re.compile(r"parse error at \([^/)]+/templates/")
_OF_STAND_IN = re.compile(r"""[$_]daytwo\b|"daytwo\.|daytwo: """)
# Renders wait here, and not for a core, so that they still learn of a parse error that another one meets.
_turns = threading.BoundedSemaphore(programs.cores() + 1)


class Variant(NamedTuple):
    """How one render differs from the plain one."""

    version: str = "same"  # as for `staging.versioned`
    seed: int = 0  # decides random values, the time and the order of maps


class Renderer:
    """Serves one scenario on both sides, and counts what that took."""

    def __init__(self, cache: Cache, scratch: Path, memo: Memo) -> None:
        self._cache = cache
        self._scratch = scratch
        self.memo = memo  # shared by all scenarios
        self._counting = threading.Lock()
        # Most documents are the same in every step and on both sides, and a CRD's may take megabytes.
        self._parsed: dict[str, tuple[str, list[Body]]] = {}
        self.renders = 0
        self.hits = 0

    def render(
        self,
        inputs: Inputs,
        contents: Callable[[], Mapping[str, bytes]],
        release: Release,
        api: Api,
        variant: Variant,
    ) -> dict[str, Any]:
        """`documents` or `error`, and the paths that Helm `asked` for.

        Draws are among those paths, so a render that made none serves every seed.
        """
        traits = inputs.usage.traits
        table = stand_ins.table("order" in traits, bool(variant.seed % 2), "tpl-draws" in traits)
        stem = key("render", _FORMAT, inputs.digest, release[:3], variant.version, table, stand_ins.helpers())

        def digest(path: str) -> str:
            return blob_id(draws.answer(path, variant.seed)) if draws.is_draw(path) else api.digest(path)

        unparsable = key("unparsable", _FORMAT, inputs.helm.version, inputs.chart_digest)
        accepted = _acceptance(inputs)

        def recall() -> Any:
            found = self._cache.recall(stem, lambda asked: all(digest(path) == was for path, was in asked))
            if not found and (error := self._cache.load(unparsable)):
                return error if not accepted or self._cache.load(accepted) else None
            return found

        result: dict[str, Any] | None = recall()
        ran = False
        if result is None:
            with self._cache.store.lock(stem), _turns:
                result = recall()
                if result is None:
                    result, ran = self._seeded(inputs, contents, release, api, variant, table), True
                    self._cache.record(stem, [(path, digest(path)) for path in result["asked"]], result)
                    if is_unparsable(result.get("error", "")):
                        self._cache.save(unparsable, result)
                    if accepted and "error" not in result:
                        self._cache.save(accepted, True)
        with self._counting:
            self.renders += ran
            self.hits += not ran
        for document in result.get("documents", ()):
            document[1], document[3] = self._parsed.setdefault(document[1], (document[1], document[3]))
        return result

    def _seeded(
        self,
        inputs: Inputs,
        contents: Callable[[], Mapping[str, bytes]],
        release: Release,
        api: Api,
        variant: Variant,
        table: stand_ins.Table,
    ) -> dict[str, Any]:
        result = self._run(
            inputs, self._stage(inputs, contents, variant.version, table), release, api, variant.seed
        )
        if not _OF_STAND_IN.search(result.get("error", "")):
            return result
        # The chart as it is gives Helm's own words for the error, or shows a stand-in at fault.
        plain = self._run(
            inputs, self._stage(inputs, contents, variant.version, {}), release, api, variant.seed
        )
        drawn = filter(draws.is_draw, result["asked"]) if "error" in plain else [draws.UNSEEDED]
        return plain | {"asked": [*plain["asked"], *drawn]}

    def _stage(
        self,
        inputs: Inputs,
        contents: Callable[[], Mapping[str, bytes]],
        version: str,
        table: stand_ins.Table,
    ) -> staging.Staged:
        name = key(inputs.chart_digest, version, table)

        def write() -> staging.Staged:
            files = staging.seeded(contents(), table) if table else dict(contents())
            if "Chart.yaml" in files:
                files["Chart.yaml"] = staging.versioned(files["Chart.yaml"], version)
            return staging.write(files, self._scratch / name)

        return self.memo(("staged", name), write)

    def _run(
        self, inputs: Inputs, staged: staging.Staged, release: Release, api: Api, seed: int
    ) -> dict[str, Any]:
        asked: set[str] = set()
        drawn = draws.Draws()

        def answer(path: str) -> bytes | None:
            asked.add(path := drawn.numbered(path))
            return draws.answer(path, seed) if draws.is_draw(path) else api.answer(path)

        values = [file.read() for file in inputs.values]
        reused = json.loads(inputs.reused or "{}")
        with serving(answer) as server:
            output = program.release(
                inputs.helm, staged.folder, release, values, inputs.assignments, server, reused
            )
        staged.verify()
        result: dict[str, Any] = {"asked": sorted(asked)}
        if isinstance(output, str):
            return result | {"error": output}
        if inputs.stores:
            result["stored"] = json.dumps(output.values)
        documents = []
        for document in output.documents:
            try:
                known = self._parsed.get(document.text)
                documents.append([*document, known[1] if known else manifests.bodies(document.text)])
            except BadInput as error:
                return result | {"error": f"{document.template}: {error}"}
        return result | {"documents": documents}


def is_unparsable(error: str) -> bool:
    """No values and no chance mend it. Values may switch a subchart off, so its templates do not count."""
    return bool(_OWN_PARSE_ERROR.match(error))


def _acceptance(inputs: Inputs) -> str | None:
    """Names the fact that the schemas accept these values, which Helm checks before it parses a template."""
    deciding = {name: file.digest for name, file in inputs.files.items() if "templates/" not in name}
    if not any(name.endswith(("values.schema.json", ".tgz")) for name in deciding):
        return None
    return key(
        "accepted", inputs.helm.version, deciding, [one.digest for one in inputs.values], inputs.assignments
    )
