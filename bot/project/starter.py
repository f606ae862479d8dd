"""A first `.daytwo.yaml` for a repository. It checks what no config would, and shows what to add."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from bot.git.tree import Tree, parent
from bot.plumbing.errors import CannotCheck
from bot.project import discovery
from bot.project.clusters import clusters
from bot.project.environments import environments
from bot.project.references import references

# Names that often hold values, but not so surely that they are discovered.
_LIKELY_VALUES = (
    "values[-._]*.y*ml",
    "*[-._]values.y*ml",
    "ci/*.y*ml",
    "values/*.y*ml",
    "examples/*values*.y*ml",
)
_SHOWN = 3

_SETTINGS = """\
    # namespace: default
    # deployer: helm            # what runs Helm: helm, flux, argocd or operator
    # helm: "3.17"              # default: the helm on PATH
    # upgrade_from: [v1.0.0]    # git refs to upgrade from, besides the base
"""
_OF_CLUSTER = """\
    # kube: "1.33"              # the cluster's version of Kubernetes; default: the newest known
"""
_ENDING = """
# mode: advisory                # the bot reports, and blocks nothing
# waivers:
#   - {policy: immutable-fields, object: StatefulSet/db, reason: recreated by hand}
"""


def starter(tree: Tree) -> str:
    deployed, folders = references(tree).deployed_charts, clusters(tree)
    charts = [
        chart for chart in discovery.charts(tree) if chart not in deployed or discovery.scenarios(tree, chart)
    ]
    if not charts and not folders:
        raise CannotCheck(
            "there is no chart here, or only libraries, "
            "and no folder of manifests that Flux, Argo CD or kustomize knows"
        )
    entries = [
        f"  - path: {_plain(path)}\n{'' if index else _SETTINGS}{''.join(_scenarios(tree, group))}"
        for index, (path, group) in enumerate(
            _grouped(charts, {parent(chart) for chart in deployed.difference(charts)}).items()
        )
    ]
    heading = "# What daytwo rehearses. `daytwo schema` describes every key.\nversion: 1\n"
    listed = [
        f"  - path: {_plain(path)}\n{'' if index else _OF_CLUSTER}" for index, path in enumerate(folders)
    ]
    sections = (
        f"{name}:\n{''.join(lines)}" for name, lines in (("clusters", listed), ("charts", entries)) if lines
    )
    return heading + "".join(sections) + _ENDING


def _grouped(charts: list[str], mixed: set[str]) -> dict[str, list[str]]:
    """Neighbours share a glob, which also takes in the charts that are added later.

    Not in a `mixed` folder.
    """
    folders = defaultdict(list)
    for chart in charts:
        folders[posixpath.dirname(chart)].append(chart)
    grouped = {}
    for folder, group in folders.items():
        if (
            len(group) > 1
            and (folder or ".") not in mixed
            and not any(posixpath.basename(chart).startswith(".") for chart in group)
        ):
            grouped[posixpath.join(folder, "*")] = group
        else:
            grouped |= {chart: [chart] for chart in group}
    return grouped


def _scenarios(tree: Tree, charts: list[str]) -> Iterator[str]:
    chart, *others = charts
    if others:
        yield f"    # {len(charts)} charts. To give one of them settings of its own, list it too.\n"
        return
    found = discovery.scenarios(tree, chart)
    taken = {discovery.DEFAULT, *(scenario.name for scenario in found)}
    places = [one for one in environments(tree, chart) if one.name not in taken]
    taken.update(one.name for one in places)
    used = {
        tree.resolve(path) for scenario in (*found, *places) for path in scenario.values if tree.is_file(path)
    }
    likely = {path for pattern in _LIKELY_VALUES for path in discovery.matches(tree, chart, pattern)}
    unused = sorted(
        path.removeprefix(f"{chart}/")
        for path in likely
        if tree.is_file(path) and tree.resolve(path) not in used and "schema" not in posixpath.basename(path)
    )
    conventions = [
        pattern for pattern in discovery.CONVENTIONS if discovery.scenarios(tree, chart, [pattern])
    ]
    # In a comment, so that test values which are added later are still discovered.
    yield "    # scenarios:                # default: discovered, as these are\n"
    for entry in [f"discover: {pattern}" for pattern in conventions] or [f"name: {discovery.DEFAULT}"]:
        yield f"    #   - {entry}\n"
    for name, values, _ in places:
        files = ", ".join(_plain(posixpath.relpath(f"/{path}", f"/{chart}")) for path in values)
        yield f"    #   - {{name: {_plain(name)}, values: [{files}]}}\n"
    for path in unused[:_SHOWN]:
        name = re.sub(r"^values[-._]|[._]values$", "", discovery.name_of(path))
        name = posixpath.splitext(path)[0] if name in taken else name
        taken.add(name)
        yield f"    #   - {{name: {_plain(name)}, values: [{_plain(path)}]}}\n"
    if not unused and not places:
        yield "    #   - {name: large, set: [replicaCount=3]}\n"


def _plain(text: str) -> str:
    return text if re.fullmatch(r"[\w.][-\w./*]*", text) and text.lower() != "null" else json.dumps(text)
