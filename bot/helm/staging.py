"""Writing a chart out for Helm. Only plain files go in, so Helm can follow nothing out of the folder."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from bot.kube import documents
from bot.plumbing import faults
from bot.plumbing.errors import BadInput, MachineFault
from bot.plumbing.memoize import by_content
from bot.templates import stand_ins

_TEMPLATE = re.compile(r"(charts/[^/]+/)*templates/.*")
_SCHEMA = re.compile(r"(charts/[^/]+/)*values\.schema\.json")
_DRAFT = re.compile(r"https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/)?schema#?")


class Staged(NamedTuple):
    folder: Path
    names: tuple[str, ...]

    def verify(self) -> None:
        """A cleaner of temporary files may have taken some, and Helm renders what is left without a word."""
        if not all(os.access(f"{self.folder}/{name}", os.R_OK) for name in self.names):
            raise MachineFault(f"files vanished from the temporary folder {self.folder}")


def write(contents: Mapping[str, bytes], folder: Path) -> Staged:
    for name, content in contents.items():
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        except (OSError, ValueError) as error:
            if isinstance(error, OSError) and not faults.is_bad_name(error):
                raise
            raise BadInput(f"{name} cannot be a file in this chart") from None
    return Staged(folder, tuple(contents))


def confined(contents: Mapping[str, bytes]) -> tuple[dict[str, bytes], list[str]]:
    """The chart less its schemas' references to other files and hosts, which Helm would load; and those."""
    result = dict(contents)
    dropped: list[str] = []
    for name in filter(_SCHEMA.fullmatch, contents):
        known = len(dropped)
        try:
            schema = json.loads(contents[name], object_hook=lambda node: _local(node, dropped))
        except (ValueError, RecursionError) as error:
            if contents[name].strip():
                raise BadInput(f"{name} is not JSON: {error}") from None
        if len(dropped) > known:
            result[name] = json.dumps(schema).encode()
    return result, sorted(set(dropped))


def _local(node: dict[str, Any], dropped: list[str]) -> dict[str, Any]:
    for key in ("$ref", "$dynamicRef", "$recursiveRef", "$schema"):
        target = node.get(key)
        if isinstance(target, str) and not (_DRAFT.fullmatch(target) or target.startswith("#")):
            dropped.append(node.pop(key))
    return node


def seeded(contents: Mapping[str, bytes], table: stand_ins.Table) -> dict[str, bytes]:
    """With stand-ins for what would differ from one render to the next."""
    changed = {
        name: new
        for name, content in contents.items()
        if _TEMPLATE.fullmatch(name) and (new := _rewritten(content, table)) != content
    }
    return {**contents, **changed, **({stand_ins.HELPERS_FILE: stand_ins.helpers()} if changed else {})}


@by_content
def _rewritten(content: bytes, table: stand_ins.Table) -> bytes:
    return stand_ins.rewritten(content.decode(errors="surrogateescape"), table).encode(
        errors="surrogateescape"
    )


def versioned(content: bytes, how: str) -> bytes:
    """Chart.yaml for the `same` or the `next` version. What follows a `+` becomes the version's metadata."""
    if how == "same" or not (about := documents.mapping(content)):
        return content
    how, _, stamp = how.partition("+")
    if stamp and "+" in str(about.get("version")):
        about["version"] = str(about["version"]).partition("+")[0]
    if how == "next":
        for key in ("version", "appVersion"):
            if about.get(key) is not None:
                about[key] = _raised(str(about[key]))
    if stamp and about.get("version") is not None:
        about["version"] = f"{about['version']}+{stamp}"
    return json.dumps(about, ensure_ascii=False).encode()


def _raised(version: str) -> str:
    return re.sub(r"\d+(?=\D*$)", lambda number: str(int(number[0]) + 1).zfill(len(number[0])), version)
