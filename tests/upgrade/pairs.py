"""The base and head charts that pairs.yaml describes, and what daytwo says of them."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from bot.kube import documents, fields

STARTS = documents.load(Path(__file__).with_name("starts.yaml").read_text())
VERSIONS = {"base": "1.0.0", "head": "1.1.0"}
HELMS = {"3": "3.17", "4": "4"}


@dataclass(frozen=True)
class Pair:
    name: str
    group: str
    written: dict

    def outcome(self, helm):
        return self.group if self.written.get("helm", helm) == helm else "harmless"

    def findings(self, helm):
        """All that daytwo should say, as (check, severity, field)."""
        at = self.written.get("at")
        at = at.get(helm) if isinstance(at, dict) else at
        deleted = {("data-loss", "info", None)}
        return {
            "refused": {("immutable-fields", "error", at), *(deleted if "deletes" in self.written else ())},
            "loses": {("data-loss", "error", None)},
            "deletes": deleted,
            "doubtful": {("immutable-fields", "warning", at)},
            "harmless": set(),
        }[self.outcome(helm)]

    def files(self, side, helm):
        """The chart's files. Names and addresses differ by Helm, since both upgrade on one server."""
        of = self.written.get("of")
        first, *others = of if isinstance(of, list) else [of]
        edits = [self.written.get(part, {}) for part in ("both", side)]
        whole = [edit for edit in edits if isinstance(edit, str)]
        folder = "crds" if side in self.written.get("crds", ()) else "templates"
        files = {f"{folder}/{self.name}.yaml": whole[-1] if whole else _manifest(first, *edits)}
        for other in others:
            folder = "crds" if other.endswith("Definition") else "templates"
            files[f"{folder}/{self.name}-{other}.yaml"] = _manifest(other)
        return {path: self._filled(text, helm) for path, text in files.items() if text}

    def _filled(self, text, helm):
        text = re.sub(r'"PORT(\d)"', rf"300{helm}\1", text)
        return text.replace("NAME", f"{self.name}-{helm}").replace("ADDRESS", f"10.96.0.1{helm}")


def _manifest(start, *edits):
    body = json.loads(json.dumps({"kind": start, "metadata": {"name": "NAME"}} | STARTS[start]))
    for field, value in (item for edit in edits for item in edit.items()):
        *parents, last = fields.parse(field)
        parent = body
        for part in parents:
            parent = parent[part] if isinstance(part, int) else parent.setdefault(part, {})
        if value is None:
            del parent[last]
        else:
            parent[last] = value
    # The comment keeps Helm from reading the file as JSON.
    return f"# {start}\n{json.dumps(body, indent=1)}\n"


PAIRS = [
    Pair(name, group, written)
    for group, pairs in documents.load(Path(__file__).with_name("pairs.yaml").read_text()).items()
    for name, written in pairs.items()
]


def rehearsed(repo, helm):
    """What the two checks say of each pair's upgrade. All pairs share one chart, to spare renders."""
    repo.write(
        {".daytwo.yaml": f"version: 1\ncharts: [{{path: chart, helm: '{HELMS[helm]}', steps: [upgrade]}}]"}
    )
    files = {}
    for side, version in VERSIONS.items():
        repo.write(dict.fromkeys(files))
        files = {f"chart/{path}": text for pair in PAIRS for path, text in pair.files(side, helm).items()}
        repo.chart({}, version=version)
        repo.write(files)
        repo.commit()
    report = repo.check(base="HEAD~")
    assert report.error is None, report.error
    found = {pair.name: set() for pair in PAIRS}
    for finding in report.findings:
        assert finding.check != "renders", finding
        if finding.check in ("immutable-fields", "data-loss") and finding.state != "fixed":
            for ref in finding.objects:
                name = re.search(rf"([\w-]+)-{helm}", ref.name)[1]
                found[name].add((finding.check, finding.severity, finding.field))
    return found
