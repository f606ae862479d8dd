"""Where a kustomization stopped listing a manifest that is still in the repository."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bot.analysis.edits import Edits
from bot.git.tree import join
from bot.kube.objects import Resource, texts_at
from bot.model.findings import Location
from bot.trace.builds import Build
from bot.trace.leads import Lead


class _Entry(NamedTuple):
    folder: str  # of its kustomization
    key: str
    written: str

    @property
    def path(self) -> str:
        return join(self.folder, self.written)


def unlisted(resource: Resource, then: Build, now: Build, edits: Edits) -> list[Lead]:
    """The entry if it became a comment. A deleted line has no number, so else the key of its list."""
    old, listed = list(_entries(then)), {one.path for one in _entries(now)}
    leading = {one.path for one in old if then.source.origin(one.path) == resource.source}
    # A deleted file is itself the edit, and one that is still listed lost the object in another way.
    if leading & listed or not any(map(now.source.is_file, leading)):
        return []
    while above := {one.folder for one in old if one.path in leading} - leading:
        leading |= above
    lost = [one for one in old if one.path in leading - listed]
    return [lead for entry in lost for lead in _where(entry, now, edits)]


def _entries(build: Build) -> Iterator[_Entry]:
    for folder, body, _ in build.kustomizations[:-1]:  # the last is the unit's own settings
        for key in ("resources", "bases", "components"):
            yield from (_Entry(folder, key, written) for written in texts_at(body, key))


def _where(entry: _Entry, now: Build, edits: Edits) -> Iterator[Lead]:
    comment = re.compile(rf"""[\s#]+-\s+["']?{re.escape(entry.written)}["']?(\s.*)?""")
    for folder, _, locate in now.kustomizations[:-1]:
        if folder == entry.folder:
            for key in locate((entry.key,), False):
                path = key.location.path
                for number, line in enumerate(now.text(path).text.split("\n"), 1):
                    if comment.fullmatch(line) and edits.is_edited(Location(path, number)):
                        yield Lead(Location(path, number), "manifest")
                yield key
