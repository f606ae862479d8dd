"""Whether the bot may fetch the charts that a project needs."""

from collections.abc import Iterator

from bot.doctor.results import Diagnosis, passed, skipped, warning
from bot.fetch.download import Network
from bot.gitlab.mirror import Mirror
from bot.plumbing.cache import Memo
from bot.plumbing.errors import BadInput, CannotCheck
from bot.review.request import Request
from bot.review.survey import survey
from bot.service.settings import Settings

_GAP = "a change to these blocks until it is waived; the manual's page on `coverage` has the ways out"


def examine(settings: Settings, path: str, mirror: Mirror) -> Iterator[Diagnosis]:
    """Of its default branch. No host is asked."""
    network = Network(settings.dependency_hosts, {}, Memo())
    try:
        found = survey(Request(mirror.folder, head=mirror.fetch_default()))
    except (CannotCheck, BadInput) as error:
        yield skipped("hosts", f"{path}: {str(error).splitlines()[0]}")
        return
    for line in found.lines():
        is_found = line.startswith("found")
        yield (
            passed("deployments", f"{path}: {line}")
            if is_found
            else warning("deployments", f"{path}: {line}", _GAP)
        )
    hosts = sorted(found.hosts)
    if allowed := [host for host in hosts if _is_allowed(host, network)]:
        yield passed("hosts", f"{path}: may fetch from {', '.join(allowed)}")
    if refused := [host for host in hosts if host not in allowed]:
        remedy = (
            "add them to DAYTWO_DEPENDENCY_HOSTS, with any that they redirect to, "
            "or set DAYTWO_MIRRORS or DAYTWO_SOURCE_PROJECTS"
        )
        yield warning("hosts", f"{path}: what comes from {', '.join(refused)} cannot be checked", remedy)


def _is_allowed(host: str, network: Network) -> bool:
    try:
        return bool(network.admitted(f"https://{host}"))
    except BadInput:
        return False
