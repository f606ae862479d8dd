"""The schemas of custom kinds in the folders and at the addresses that `schemas` lists."""

import json
import re
from collections.abc import Sequence

from bot.deployers.charts import Charts
from bot.fetch.download import NotFound
from bot.git.tree import Tree, join
from bot.kube import validation
from bot.kube.objects import Body
from bot.plumbing.errors import BadInput
from bot.plumbing.phrases import shown

_KIND = re.compile(r"([a-z0-9][a-z0-9.-]*)/(\w+) (\w+)", re.ASCII)


def definition(
    catalogs: Sequence[str], tree: Tree, charts: Charts, api_version: str, kind: str
) -> Body | None:
    """A CRD that stands for the first schema of the kind. BadInput if a catalog cannot be read."""
    if not (parts := _KIND.fullmatch(f"{api_version} {kind}".lower())):
        return None
    for catalog in catalogs:
        place = f"{catalog}/{parts[1]}/{parts[3]}_{parts[2]}.json"
        if (content := _content(place, tree, charts)) is None:
            continue
        try:
            schema = json.loads(content)
        except (ValueError, RecursionError):
            schema = None
        if not isinstance(schema, dict):
            raise BadInput(f"{shown(place)} is not a JSON schema")
        return validation.as_crd(api_version, kind, schema)
    return None


def _content(place: str, tree: Tree, charts: Charts) -> bytes | None:
    if "://" not in place:
        return tree.read(join(place)) if tree.is_file(join(place)) else None
    charts.is_settled = False
    try:
        return charts.fetcher.file(place)
    except NotFound:
        return None
