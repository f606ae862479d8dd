"""A repository as Flux packs it: less its links and what `.sourceignore` lists (fluxcd/pkg, sourceignore)."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import translate
from functools import cached_property, lru_cache
from typing import Any

from bot.git.tree import Kind, Tree, is_within, join
from bot.plumbing.errors import BadInput

_ALWAYS = {".gitignore", ".gitmodules", ".gitattributes"}
_DEFAULTS = (
    *("*.jpg", "*.jpeg", "*.gif", "*.png", "*.wmv", "*.flv", "*.tar.gz", "*.zip"),
    *(".github", ".circleci", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml", ".sops.yaml"),
    *("cloudbuild.yaml", "codeship-services.yml", "codeship-steps.yml", ".goreleaser.yml", ".flux.yaml"),
)
_BY_DEFAULT = re.compile("|".join(map(translate, _DEFAULTS)))


class ArtifactTree(Tree):
    """`ignore` is a GitRepository's `spec.ignore`, whose rules come last, and `only` its `sparseCheckout`."""

    is_packed = True

    def __init__(self, tree: Tree, ignore: str = "", only: Sequence[str] = ()) -> None:
        self.commit = tree.commit
        self.is_fetched = tree.is_fetched
        self._tree = tree
        self._ignore = ignore
        self._only = [join(folder.strip("/")) for folder in only]
        self._kinds: dict[str, Kind | None] = {}

    def kind_at(self, path: str) -> Kind | None:
        if path not in self._kinds:
            kind = self._tree.kind_at(path)
            if kind == "link" or not self._is_checked_out(path):
                kind = None
            # Flux judges each file, so a later `!rule` can bring one back from an ignored folder.
            if kind and path != "." and not self._tree.is_packed and self._is_ignored(path, kind == "folder"):
                kind = kind if kind == "folder" and self.names_at(path) else None
            self._kinds[path] = kind
        return self._kinds[path]

    def names_at(self, folder: str) -> list[str]:
        return [name for name in self._tree.names_at(folder) if self.kind_at(join(folder, name))]

    def bytes_at(self, path: str) -> bytes:
        return self._tree.bytes_at(path)

    def digest_at(self, path: str) -> str:
        return self._tree.digest_at(path)

    def paths(self) -> list[str]:
        return self._paths

    def tracks(self, path: str) -> bool:
        return bool(self.kind_at(path)) and self._tree.tracks(path)

    def submodules(self) -> Mapping[str, str]:
        return self._tree.submodules()

    def origin(self, path: str) -> str:
        return self._tree.origin(path)

    def require(self, path: str) -> None:
        """BadInput if the repository has that path and the artifact does not."""
        real = self._tree.resolve(path)
        if self._tree.kind_at(real) and not self.kind_at(self.resolve(path)):
            lists = "an ignore rule lists it" if self._has_rules else "its default exclusions list it"
            why = f"{lists} (see .sourceignore)" if self._is_checked_out(path) else "see `sparseCheckout`"
            why = why if real == path else "it packs no links"
            raise BadInput(f"Flux leaves {path} out of the repository's artifact: {why}")

    def ignores(self, file: str) -> bool:
        return self._is_ignored(file, False)

    def _is_checked_out(self, path: str) -> bool:
        is_above = path == "." or any(is_within(folder, [path]) for folder in self._only)
        return not self._only or is_above or is_within(path, self._only)

    def _file(self, path: str) -> str:
        self.require(path)
        return super()._file(path)

    @cached_property
    def _paths(self) -> list[str]:
        return list(filter(self.kind_at, self._tree.paths()))

    @cached_property
    def _has_rules(self) -> bool:
        """One rule, anywhere in the repository, switches the defaults off."""
        files = (path for path in self._tree.paths() if posixpath.basename(path) == ".sourceignore")
        return bool(_rules(self._ignore)) or any(_rules(self._text(path)) for path in files)

    def _text(self, path: str) -> str:
        return self._tree.text(path) if self._tree.is_file(path) else ""

    def _is_ignored(self, path: str, is_folder: bool) -> bool:
        """The last rule that matches the path, or a folder above it, decides."""
        parts = path.split("/")
        texts = [(at, self._text("/".join([*parts[:at], ".sourceignore"]))) for at in range(len(parts))]
        for at, text in reversed([*texts, (0, self._ignore)]):
            if rules := _rules(text):
                names = ["/".join(parts[at:end]) + "/" for end in range(at + 1, len(parts))]
                names.append("/".join(parts[at:]) + "/" * is_folder)
                for rule in reversed(rules):
                    if any(map(rule.match_file, names)):
                        return bool(rule.include)
        return parts[-1] in _ALWAYS or (any(map(_BY_DEFAULT.match, parts)) and not self._has_rules)


@lru_cache
def _rules(text: str) -> list[Any]:
    rules: list[Any] = []
    for line in filter(None, map(str.strip, text.splitlines())):
        from pathspec import GitIgnoreSpec  # slow to import, and seldom needed

        with suppress(ValueError, re.error):  # in Flux a malformed rule matches nothing
            rules += GitIgnoreSpec.from_lines([line]).patterns
    return [rule for rule in rules if rule.include is not None]
