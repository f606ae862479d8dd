"""From `.daytwo.yaml`, or from its absence, to the scenarios to rehearse."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import chain, islice
from typing import NamedTuple

from bot.git.tree import Tree, join
from bot.model.findings import Location
from bot.model.scenario import Project, WaiverRule
from bot.plumbing import limits
from bot.plumbing.errors import BadInput, CannotCheck
from bot.plumbing.phrases import quoted
from bot.project import discovery, reading, schema
from bot.project.manifests import scan
from bot.project.reading import Document
from bot.project.sections import Charts, Clusters, Entry, slashed
from bot.project.validation import Problem, refuse

NAMES = (".daytwo.yaml", ".daytwo.yml")

# The same layout, as kubeconform's -schema-location spells it.
_KUBECONFORM = re.compile(
    r"/\{\{ *\.Group *\}\}/\{\{ *\.ResourceKind *\}\}_\{\{ *\.ResourceAPIVersion *\}\}\.json$"
)
_MISNAMED = re.compile(r"(\.?daytwo|\.daytwo/(\.?daytwo|config))(\.ya?ml)+(\.txt)?", re.IGNORECASE)


class ConfigFile(NamedTuple):
    name: str
    content: bytes


def find_config(tree: Tree) -> ConfigFile | None:
    present = [name for name in NAMES if tree.kind_at(name)]
    if len(present) > 1:
        raise CannotCheck(f"both {' and '.join(present)} exist; keep one")
    try:
        return ConfigFile(present[0], tree.read(present[0])) if present else None
    except BadInput as error:
        raise CannotCheck(str(error)) from None


def load_project(tree: Tree, config: ConfigFile | None, lenient: bool = False) -> Project:
    """`lenient` is for a tree that the config was not written for: what is not there is left out."""
    if not config and not lenient:
        refuse(_misnamed(tree))
    document = _read(config) if config else Document(NAMES[0], {})
    sections = Charts(tree, document, lenient).scenarios(), Clusters(tree, document, lenient).scenarios()
    scenarios = tuple(islice(chain(*sections), limits.SCENARIOS + 1))
    shared: Entry = {
        "schemas": tuple(_catalogs(tree, document, lenient)),
        "argocd": tuple(sorted({name for one in scan(tree).values() for name in one.argocd})),
    }
    refuse(document.problems)
    scenarios = tuple(replace(one, **shared) for one in scenarios)
    if len(scenarios) > limits.SCENARIOS:
        raise CannotCheck(
            f"more than {limits.SCENARIOS:,} scenarios; list fewer under `charts` in {NAMES[0]}"
        )
    waivers = (
        _waiver(slashed(entry), document.location(("waivers", index)))
        for index, entry in enumerate(document.value.get("waivers", ()))
    )
    return Project(scenarios, tuple(waivers), document.value.get("mode") == "advisory")


def _catalogs(tree: Tree, document: Document, lenient: bool) -> Iterator[str]:
    for index, given in enumerate(document.value.get("schemas", ()) if document.is_sound("schemas") else ()):
        entry = _KUBECONFORM.sub("", given)
        if "://" in entry:
            yield entry.rstrip("/")
        elif tree.is_folder(folder := join(entry.replace("\\", "/"))):
            yield folder
        elif not lenient:
            document.object_to(("schemas", index), f"no folder at {quoted(entry)}")


def excluded(tree: Tree, config: ConfigFile) -> set[str]:
    """The charts and clusters that the config leaves out on purpose."""
    document = _read(config)
    return Charts(tree, document, True).excluded | Clusters(tree, document, True).excluded


def _misnamed(tree: Tree) -> Iterator[Problem]:
    """A config that nothing reads would leave its scenarios unchecked, and the run passing."""
    for path in (*tree.names("."), *(f".daytwo/{name}" for name in tree.names(".daytwo"))):
        if _MISNAMED.fullmatch(path) and discovery.field(tree, path, "version") in (1, "1"):
            cause = f"the config is read only from {NAMES[0]} at the root; rename it, or give it to --config"
            yield Problem(Location(path), cause)


def _read(config: ConfigFile) -> Document:
    problems: list[Problem] = []
    nodes = reading.parse(config.name, config.content, problems)
    refuse(problems)
    if not nodes:
        raise CannotCheck(f"{config.name}:1: the file is empty; it needs at least `version: 1`")
    document = reading.read(config.name, nodes[0], schema.CONFIG)
    for extra in nodes[1:]:
        place = Location(config.name, extra.start_mark.line + 1)
        document.problems.append(Problem(place, "a second YAML document; policies go in .daytwo/policies/"))
    if not isinstance(document.value, dict):
        refuse(document.problems)
    return document


def _waiver(entry: Entry, location: Location) -> WaiverRule:
    waiver = WaiverRule(entry["policy"], " ".join(entry["reason"].split()), location, entry.get("object"))
    return replace(
        waiver,
        chart=join(entry["chart"]) if "chart" in entry else None,
        scenario=entry.get("scenario"),
        expires=date.fromisoformat(entry["expires"]) if "expires" in entry else None,
    )
