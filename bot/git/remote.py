"""Running git against a server: none of the user's settings, no hooks, no redirects, and a bounded size."""

import os
import re
import signal
import subprocess
import weakref
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bot.git.repository import Repository
from bot.git.tree import CommitTree, Tree
from bot.plumbing import faults, limits
from bot.plumbing.errors import BadInput, CannotCheck, HostFault, OutOfReach
from bot.plumbing.phrases import shown

_INHERITED = re.compile(r"(?i)PATH|TMPDIR|(https?|all|no)_proxy|GIT_SSL_\w+")
OF_REPOSITORY = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|\w*OBJECT_DIRECTOR\w+)"
)  # set in a hook
_SETTINGS = {
    "http.extraHeader": "",  # first, so that a login can fill it in
    "core.hooksPath": os.devnull,
    "http.followRedirects": "false",  # a token would go along, and the host would go unchecked
    "http.lowSpeedLimit": "1",
    "fetch.unpackLimit": "1",  # one file for each fetch, so that the limit on a file's size bounds it
    "gc.autoDetach": "false",
    "gc.pruneExpire": "1.day.ago",
    "maintenance.autoDetach": "false",
}
_REFUSAL = re.compile(
    r"could not read Username|error: (30\d|40[134])|does not allow|certificate|denied"
    r"|not found|not be found|Authentication|Host key|ssh: not|cannot run ssh"
)
_INSTEAD = "Check the address and the login, or name a mirror in DAYTWO_MIRRORS."


def owner_and_name(url: str) -> str:
    """The end of a repository's address, which is the same for ssh and https."""
    return "/".join(re.split("[/:]", url.lower().rstrip("/").removesuffix(".git"))[-2:])


def environment(silence: float, ca_file: Path | str | None) -> dict[str, str]:
    """A transfer is given up after `silence` seconds without a byte."""
    settings = _SETTINGS | {"http.lowSpeedTime": str(int(silence))}
    variables = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    variables |= {
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_ALLOW_PROTOCOL": "http:https",
        "GIT_CONFIG_COUNT": str(len(settings)),
    }
    for number, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    if ca_file:
        variables["GIT_SSL_CAINFO"] = str(ca_file)
    return variables


def command(folder: Path, size: int, *arguments: str) -> list[str]:
    """git in a bare repository, where it can write no file larger than `size`."""
    bounded = ["/bin/sh", "-c", f'ulimit -f {size // 512}; exec "$@"', "sh"]
    return [*bounded, "git", f"--git-dir={folder}", *arguments]


def listed(url: str, folder: Path, seconds: float, login: Mapping[str, str]) -> str:
    """The lines of `git ls-remote`."""
    _git(url, folder, seconds, None, "init", "--quiet", "--bare", "--template=")
    return _git(url, folder, seconds, login, "ls-remote", "--", url)


def shallow_tree(
    url: str, wanted: str, folder: Path, seconds: float, login: Mapping[str, str] | None
) -> Tree:
    """One commit, by its id or a ref's full name, fetched into an empty folder.

    `login` is git's environment.
    """
    _git(url, folder, seconds, None, "init", "--quiet", "--bare", "--template=")
    options = "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"
    _git(url, folder, seconds, login, "fetch", *options, "--", url, wanted)
    commit = _git(url, folder, seconds, None, "rev-parse", "--verify", "FETCH_HEAD^{commit}")
    # In a git hook, the environment names the user's repository.
    repository = Repository(folder, {"GIT_DIR": str(folder), "GIT_OBJECT_DIRECTORY": f"{folder}/objects"})
    try:
        tree = CommitTree(repository, commit)
    except CannotCheck as error:
        raise OutOfReach(f"{shown(url)}: {error}", _INSTEAD) from None
    tree.is_fetched = True
    weakref.finalize(tree, repository.close)
    return tree


def _git(url: str, folder: Path, seconds: float, login: Mapping[str, str] | None, *arguments: str) -> str:
    process = subprocess.Popen(
        command(folder, limits.FETCHED_REPOSITORY_SIZE, *arguments),
        env=login or environment(30, os.environ.get("REQUESTS_CA_BUNDLE")),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,  # its helpers can be ended with it, and ssh finds no terminal
    )
    with process, faults.interruptible(process):
        try:
            output, complaint = map(os.fsdecode, process.communicate(timeout=seconds))
        except subprocess.TimeoutExpired:
            raise HostFault(f"fetching {shown(url)} takes too long") from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise _failure(url, folder, arguments[-1], process.returncode, complaint)
    return output.strip()


def _failure(url: str, folder: Path, wanted: str, status: int, complaint: str) -> Exception:
    size = limits.FETCHED_REPOSITORY_SIZE
    if any(pack.stat().st_size >= size for pack in folder.glob("objects/pack/*")):
        return OutOfReach(f"the commit at {shown(url)} is larger than {size // limits.MB} MB", _INSTEAD)
    faults.check_exit("git", status, re.sub(r"(?m)^.*remote( error)?: .*", "", complaint))
    if "not our ref" in complaint:
        return BadInput(f"{shown(url)} has no commit {wanted}")
    cause = f"git could not fetch from {shown(url)}: {' '.join(map(shown, complaint.split()))[-200:]}"
    return OutOfReach(cause, _INSTEAD) if _REFUSAL.search(complaint) else HostFault(cause)
