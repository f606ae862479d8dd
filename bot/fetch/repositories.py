"""Other git repositories: as a stranger fetches them, or else with a login."""

import tempfile
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bot.fetch import download, git_refs
from bot.fetch.download import Network
from bot.fetch.git_logins import GitLogins, Login, host_of
from bot.fetch.git_refs import GitRef, Refs, WantsLogin
from bot.git import remote
from bot.git.tree import Tree


@dataclass(frozen=True)
class Repositories:
    network: Network
    scratch: Path
    logins: GitLogins

    def commit(self, url: str, ref: GitRef) -> str:
        refs = self._refs(url)
        wanted = refs.find(ref)
        return refs.commits.get(wanted, wanted)

    def tree(self, url: str, ref: GitRef) -> Tree:
        """One commit, without its submodules."""
        refs = self._refs(url)

        def fetch() -> Tree:
            return remote.shallow_tree(refs.url, refs.find(ref), self._folder(), download.SECONDS, refs.login)

        retried = partial(self.network.retried, refs.url, fetch, time.monotonic() + download.SECONDS)
        return self.network.once(("tree", refs.url, self.commit(url, ref)), retried)

    def _refs(self, url: str) -> Refs:
        return self.network.once(("refs", url), partial(self._listed, url))

    def _listed(self, url: str) -> Refs:
        login = self.logins(url)
        if login and login.is_granted:
            return self._logged_in(login)
        try:
            return git_refs.listed(git_refs.address(url, self.network), self.network)
        except WantsLogin:
            if not login or not (host := host_of(url)):
                raise
        # Git goes to the address as it is written, so no mirror has a say.
        replace(self.network, mirrors={}).admitted(f"https://{host}")
        return self._logged_in(login)

    def _logged_in(self, login: Login) -> Refs:
        def listed() -> str:
            return remote.listed(login.url, self._folder(), download.SECONDS, login.environment)

        listing = self.network.retried(login.url, listed, time.monotonic() + download.SECONDS)
        return Refs(login.url, git_refs.commits_in(listing.encode(errors="replace")), login.environment)

    def _folder(self) -> Path:
        return Path(tempfile.mkdtemp(".git", dir=self.scratch)).absolute()
