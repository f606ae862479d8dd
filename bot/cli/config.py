"""`daytwo init` and `daytwo schema`."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import options
from bot.git.sourceignore import ArtifactTree
from bot.git.tree import Tree
from bot.kustomize.inputs import kustomization_file
from bot.model.scenario import Scenario
from bot.plumbing.errors import CannotCheck
from bot.plumbing.escaping import printable
from bot.plumbing.phrases import count
from bot.policy.schema import of_any
from bot.project.config import NAMES, ConfigFile, find_config, load_project
from bot.project.schema import CONFIG
from bot.project.starter import starter
from bot.review.request import Request

File = StrEnum("File", ["config", "policy"])


def schema(of: Annotated[File, typer.Argument(help="The kind of file.")] = File.config) -> None:
    """Print the JSON Schema of .daytwo.yaml or of a policy, for editors."""
    print(json.dumps(CONFIG if of is File.config else of_any(), indent=2))


def init(repo: options.Repo = Path()) -> None:
    """Write a .daytwo.yaml for the charts and clusters in a repository."""
    from bot.review.survey import survey

    tree = options.working_tree(repo)
    if present := find_config(tree):
        raise CannotCheck(f"{present.name} exists already; edit it, or delete it to start again")
    config = ConfigFile(NAMES[0], starter(tree).encode())
    scenarios = load_project(tree, config).scenarios
    try:
        (tree.root / config.name).write_bytes(config.content)
    except OSError as error:
        raise CannotCheck(f"cannot write {config.name}: {error.strerror}") from None
    roots = {one.chart: one.root_kind for one in scenarios}
    charts = ", ".join(count(number, noun) for noun, number in Counter(roots.values()).items())
    print(f"wrote {os.path.relpath(tree.root / config.name)}: {charts}, {count(len(scenarios), 'scenario')}")
    found = survey(Request(tree.root, store=options.local_store()))
    hosts = [f"for the bot: DAYTWO_DEPENDENCY_HOSTS='{' '.join(sorted(found.hosts))}'"] * bool(found.hosts)
    print(
        *map(printable, (*found.lines(), *hosts, *_in_the_way(tree, scenarios), "next: daytwo check")),
        sep="\n",
    )


def _in_the_way(tree: Tree, scenarios: Sequence[Scenario]) -> Iterator[str]:
    """With no kustomization.yaml, Flux takes every YAML file for a manifest, hidden ones too."""
    is_synced = any(
        one.root_manifests and one.root_manifests.sync and one.root_manifests.sync.path == "."
        for one in scenarios
    )
    if is_synced and not kustomization_file(tree, ".") and not ArtifactTree(tree).ignores(NAMES[0]):
        yield (
            f"before you commit: Flux applies this whole repository, and would fail on {NAMES[0]}. "
            f"List it in "
            ".sourceignore, together with .gitlab-ci.yml, .sops.yaml and the like: one rule there "
            "turns Flux's "
            "default exclusions off."
        )
