"""One render, from the cache if the same inputs met the same answers before."""

import json
import re
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from bot.cluster.api import Api
from bot.cluster.server import serving
from bot.helm import manifests, program, staging
from bot.helm.inputs import Inputs
from bot.kube.objects import Body
from bot.model.snapshot import Release
from bot.plumbing import programs
from bot.plumbing.cache import Cache, Memo, key
from bot.plumbing.errors import BadInput

# Raise when an entry's layout, or what Helm is given for the same inputs, changes.
_FORMAT = 2
_OWN_PARSE_ERROR = re.compile(r"parse error at \([^/)]+/templates/")
# Renders wait here, and not for a core, so that they still learn of a parse error that another one meets.
_turns = threading.BoundedSemaphore(programs.cores() + 1)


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
        version: str,
        sample: int,
        not_before: float,
    ) -> dict[str, Any]:
        """`documents` or `error`, the paths that Helm `asked` for, and the `time`."""
        stem = key("render", _FORMAT, inputs.digest, release[:3], version, sample, not_before)

        unparsable = key("unparsable", _FORMAT, inputs.helm.version, inputs.chart_digest)
        accepted = _acceptance(inputs)

        def recall() -> Any:
            found = self._cache.recall(
                stem, lambda asked: all(api.digest(path) == was for path, was in asked)
            )
            if not found and (error := self._cache.load(unparsable)):
                return error if not accepted or self._cache.load(accepted) else None
            return found

        result: dict[str, Any] | None = recall()
        ran = False
        if result is None:
            time.sleep(max(0, not_before - time.time()))
            with self._cache.store.lock(stem), _turns:
                result = recall()
                if result is None:
                    staged = self._stage(inputs, contents, version)
                    result, ran = self._run(inputs, staged, release, api, bool(not_before)), True
                    self._cache.record(stem, [(path, api.digest(path)) for path in result["asked"]], result)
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

    def _stage(
        self, inputs: Inputs, contents: Callable[[], Mapping[str, bytes]], version: str
    ) -> staging.Staged:
        def write() -> staging.Staged:
            files = dict(contents())
            if "Chart.yaml" in files:
                files["Chart.yaml"] = staging.versioned(files["Chart.yaml"], version)
            return staging.write(files, self._scratch / f"{inputs.chart_digest}-{version}")

        return self.memo(("staged", inputs.chart_digest, version), write)

    def _run(
        self, inputs: Inputs, staged: staging.Staged, release: Release, api: Api, tomorrow: bool
    ) -> dict[str, Any]:
        asked: set[str] = set()

        def answer(path: str) -> bytes | None:
            asked.add(path)
            return api.answer(path)

        values = [file.read() for file in inputs.values]
        reused = json.loads(inputs.reused or "{}")
        with serving(answer) as server:
            output = program.release(
                inputs.helm, staged.folder, release, values, inputs.assignments, server, tomorrow, reused
            )
        staged.verify()
        result = {"asked": sorted(asked), "time": time.time()}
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
