"""Whether the token can do the bot's work in each project."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.doctor import hosts, webhook
from bot.doctor.results import Diagnosis, failed, passed, skipped, warning
from bot.gitlab import access
from bot.gitlab.access import Account, Token
from bot.gitlab.client import GitLab
from bot.gitlab.mirror import Mirrors
from bot.gitlab.model import DEVELOPER, MAINTAINER, GitLabProject, Refused
from bot.plumbing.errors import CannotCheck
from bot.service import context, timing
from bot.service.settings import Settings

_NOTICE = timedelta(days=14)
_MOST_PROJECTS = 20
_NEW_TOKEN = "create an access token with the scope api, and put it in DAYTWO_GITLAB_TOKEN"


def examine(
    settings: Settings, names: Sequence[str], has_called: Callable[[int], bool]
) -> Iterator[Diagnosis]:
    """Without names, the projects that the sweep would find."""
    gitlab = context.client(settings)
    try:
        token = access.token(gitlab)
        if "api" not in token.scopes:
            yield failed("token", f"it lacks the scope api, having {', '.join(token.scopes)}", _NEW_TOKEN)
            yield skipped("project", "roles and hooks cannot be checked without that")
            return
        account = access.account(gitlab)
        yield _token(token, account, settings)
        own = [] if names else [str(id) for id in gitlab.own_projects()]
    except CannotCheck as error:
        yield failed("token", f"{settings.gitlab_url}: {error}", _way_to_gitlab(error))
        yield skipped("project", "roles and hooks cannot be checked without that")
        return
    if not names and not own:
        text = f"{account.username} is a Developer of no project"
        remedy = "add it to a project or group as Developer, or name a project: daytwo doctor GROUP/PROJECT"
        yield Diagnosis("skip" if account.is_admin else "FAIL", "project", text, remedy)
    for name in names or own[:_MOST_PROJECTS]:
        try:
            project = access.project(gitlab, name, settings.gitlab_url)
            yield _role(gitlab, account, project)
            yield from _repository(settings, project)
            yield from webhook.examine(gitlab, settings, project, has_called(project.id))
        except CannotCheck as error:
            is_hidden = isinstance(error, Refused) and error.code == 404
            remedy = f"check the path, and add {account.username} to the project as Developer"
            yield failed("project", str(error), remedy if is_hidden else "")
    if left := own[_MOST_PROJECTS:]:
        yield skipped("project", f"{len(left)} more", "name them: daytwo doctor GROUP/PROJECT ...")


def _way_to_gitlab(error: CannotCheck) -> str:
    if "DAYTWO_GITLAB_TOKEN" in str(error):
        return _NEW_TOKEN
    if "DAYTWO_CA_FILE" in str(error):
        return "set DAYTWO_CA_FILE to a PEM file with the CA that signed a certificate for that host"
    return "check DAYTWO_GITLAB_URL, with its scheme and sub-path, and any proxy or network policy on the way"


def _token(token: Token, account: Account, settings: Settings) -> Diagnosis:
    text = f"{account.username} at {settings.gitlab_url}, scope api"
    text += f", expires on {token.expires}" if token.expires else ""
    if token.expires and token.expires - date.today() <= _NOTICE:
        return warning("token", text, "rotate it, and restart the workers with the new one")
    return passed("token", text)


def _role(gitlab: GitLab, account: Account, project: GitLabProject) -> Diagnosis:
    level = gitlab.role(project.id, account.id)
    if level < DEVELOPER and not account.is_admin:
        text = f"{project.path}: {account.username} is not a Developer, so it cannot set a status"
        return failed("role", text, "give it that role under Manage > Members")
    role = "an administrator" if account.is_admin else "a Developer"
    role = "a Maintainer or above" if level >= MAINTAINER else role
    return passed("role", f"{project.path}: {account.username} is {role}")


def _repository(settings: Settings, project: GitLabProject) -> Iterator[Diagnosis]:
    token = settings.gitlab_token.get_secret_value()
    try:
        with TemporaryDirectory(prefix="daytwo-") as folder:
            mirrors = Mirrors(Path(folder), settings.gitlab_url, token, settings.ca_file)
            with mirrors.of(project) as mirror:
                mirror.probe(timing.GITLAB_TIMEOUT)
                yield passed("fetch", f"{project.path}: git can read it")
                yield from hosts.examine(settings, project.path, mirror)
    except CannotCheck as error:
        remedy = "see that GitLab allows git over HTTP(S), and that any proxy lets it through"
        yield failed("fetch", f"{project.path}: {error}", remedy)
