"""The default pack, merged with a project's own policies."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from bot import checks
from bot.analysis.cel import expressions
from bot.git.tree import Tree
from bot.kube import documents
from bot.model.findings import Location
from bot.model.policy import Policy
from bot.plumbing.errors import BadInput
from bot.plumbing.phrases import hint, nearest, quoted
from bot.policy import schema
from bot.project import reading
from bot.project.reading import Document
from bot.project.validation import Problem, against, refuse

FOLDER = ".daytwo/policies"
EXAMPLES = "examples"
_BESIDE_POLICIES = re.compile(r"(?i).*\.(md|schema\.json)|\.(git\w+|keep)|readme.*|(code)?owners")
PACK = Path(__file__).parents[2] / "policies"


@cache
def default_pack() -> Mapping[str, Policy]:
    """Taken on trust, since a test validates it: a run with no config then needs no validator."""
    entries = (
        entry for file in sorted(PACK.glob("*.yaml")) for entry in documents.load_all(file.read_bytes())
    )
    return {
        entry["id"]: replace(
            _amended(_bare(entry["id"], entry["check"]), entry),
            remedy=None,
            default_remedy=_one_line(entry.get("remedy") or checks.named(entry["check"]).remedy),
        )
        for entry in entries
    }


def load_policies(tree: Tree) -> tuple[Policy, ...]:
    """Every policy, those that are off included: the default ones, then the project's."""
    problems: list[Problem] = []
    policies = sound_policies(tree, problems)
    refuse(problems)
    return policies


def sound_policies(tree: Tree, problems: list[Problem]) -> tuple[Policy, ...]:
    """Those that can be loaded. What is wrong with the others is added to `problems`."""
    policies = dict(default_pack())
    defined: dict[str, Location] = {}
    for file, node in _documents(tree, problems):
        document, policy = read_policy(file, node)
        if id := reading.text_at(node, "id"):
            if id in defined:
                document.object_to(("id",), f"{quoted(id)} is already defined at {defined[id]}")
            defined.setdefault(id, document.location(("id",)))
        if policy:
            policies[policy.id] = policy
        problems += document.problems
    flux = policies["api-versions"].params.get("releases", {}).get("flux")
    return tuple(replace(one, flux=flux) if one.check == "references" else one for one in policies.values())


def idle_files(tree: Tree) -> Iterator[tuple[str, bool]]:
    """The files in the policy folder that give no policy, each with whether it is read but empty."""
    for path in tree.below(FOLDER):
        parts = path.removeprefix(f"{FOLDER}/").split("/")
        if parts[0] == EXAMPLES or _BESIDE_POLICIES.fullmatch(parts[-1]) or not tree.is_file(path):
            continue
        if any(part.startswith(".") for part in parts) or not path.lower().endswith(reading.SUFFIXES):
            yield path, False
        elif not reading.parse(path, tree.read(path), problems := list[Problem]()) and not problems:
            yield path, True


def _documents(tree: Tree, problems: list[Problem]) -> Iterator[tuple[str, yaml.Node]]:
    def skip(name: str, is_folder: bool) -> bool:
        hidden = name.rpartition("/")[2].startswith(".")
        return hidden or (name == EXAMPLES if is_folder else not name.lower().endswith(reading.SUFFIXES))

    for name in tree.names(posixpath.dirname(FOLDER)):
        if (
            name.startswith("polic")
            and name != posixpath.basename(FOLDER)
            and not name.endswith((".md", ".json"))
        ):
            stray = Location(posixpath.join(posixpath.dirname(FOLDER), name))
            problems.append(Problem(stray, f"policies are read only from the folder {FOLDER}/"))
    try:
        # Where a link dangles, reading it says so: a policy must not vanish in silence.
        if tree.kind_at(FOLDER) and not tree.is_folder(FOLDER):
            tree.read(FOLDER)
            raise BadInput("expected a folder of YAML files")
        if tree.is_folder(FOLDER):
            for name, real in sorted(tree.walk(FOLDER, skip)):
                file = f"{FOLDER}/{name}"
                yield from ((file, node) for node in reading.parse(file, tree.read(real), problems))
    except BadInput as error:
        problems.append(Problem(Location(FOLDER), str(error)))


def read_policy(file: str, node: yaml.Node) -> tuple[Document, Policy | None]:
    """One YAML document with its problems, and its policy if there are none."""
    id, named = reading.text_at(node, "id"), reading.text_at(node, "check")
    default = _default_for(id, named)
    check = named.lower() if named else default.check if default else None
    if check not in checks.names():
        check = None
    if not isinstance(node, yaml.MappingNode):
        document = Document(file, lines={(): node.start_mark.line + 1})
        document.object_to((), "a policy is a mapping with an `id`; put --- between policies")
        return document, None
    document = reading.read(file, node, schema.of_check(check))
    entry = document.value
    if "when" in entry and document.is_sound("when"):
        for cause in expressions.validate(entry["when"], expressions.WHEN):
            document.object_to(("when",), cause)
    if not named and not default and not nearest("check", entry):
        near = nearest(id, default_pack())
        advice = f"; to override a default policy, did you mean the id {quoted(near)}?"
        document.object_to((), f'"check" is missing{advice if near else hint("", checks.names())}')
    if not check:
        return document, None
    policy = default or replace(_bare(id or "", check), own=True)
    misplaced = entry.keys() - schema.keys()
    if document.is_sound("with") and ("with" in entry or not misplaced):
        for path, cause in _wrong_parameters(check, {**policy.params, **entry.get("with", {})}):
            document.object_to(("with", *path), cause)
    return document, None if document.problems else replace(
        _amended(policy, entry), location=document.location()
    )


def _default_for(id: str | None, check: str | None) -> Policy | None:
    """The default policy that an entry amends. One that names another check replaces nothing but the id."""
    default = default_pack().get(id or "")
    return None if default and check and check.lower() != default.check else default


def _wrong_parameters(name: str, params: dict[str, Any]) -> list[tuple[Any, str]]:
    check = checks.named(name)
    return list(against(check.parameters, params)) or list(check.validate(params))


def _bare(id: str, name: str) -> Policy:
    check = checks.named(name)
    return Policy(id, name, check.steps, default_remedy=_one_line(check.remedy))


def _amended(policy: Policy, entry: Mapping[str, Any]) -> Policy:
    return replace(
        policy,
        steps=tuple(dict.fromkeys(entry.get("steps", policy.steps))),
        params={**policy.params, **entry.get("with", {})},
        severity=entry.get("severity", policy.severity),
        scenarios=tuple(entry.get("scenarios", policy.scenarios)),
        when=entry.get("when", policy.when),
        remedy=_one_line(entry.get("remedy", "")) or None,
    )


def _one_line(text: str) -> str:
    return " ".join(text.split())
