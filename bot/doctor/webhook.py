"""Installing the webhook, and seeing whether its events arrive."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from bot.doctor.results import Diagnosis, failed, passed, skipped, warning
from bot.gitlab import hooks
from bot.gitlab.client import GitLab
from bot.gitlab.hooks import Hook
from bot.gitlab.model import GitLabProject, Refused, Unavailable
from bot.plumbing.errors import CannotCheck
from bot.service.settings import Settings

NO_SECRET = "neither DAYTWO_WEBHOOK_SECRET nor DAYTWO_SIGNING_TOKEN is set"


def address(text: str) -> str:
    """The URL for GitLab to call. A bare host stands for its /webhook."""
    try:
        url = urlsplit(text.strip())
        is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise CannotCheck("--url must look like https://daytwo.example.com/webhook")
    return url._replace(path=url.path.rstrip("/") or "/webhook").geturl()


def install(
    gitlab: GitLab, settings: Settings, project: GitLabProject, url: str | None
) -> Iterator[Diagnosis]:
    """Other hooks are left alone: ours is the one with that URL, else the one with our name."""
    secret, signing_token = (
        given and given.get_secret_value() for given in (settings.webhook_secret, settings.signing_token)
    )
    try:
        found = hooks.of(gitlab, project.id)
        ours = [hook for hook in found if hook.url == url][:1] or _named(found)
        if len(ours) > 1:
            listed = " and ".join(hook.address for hook in ours)
            raise CannotCheck(
                f"{project.path} has hooks named {hooks.NAME} for {listed}; pick one with --url"
            )
        old = ours[0] if ours else None
        if not (url := url or (old.url if old else None)):
            raise CannotCheck(
                f"{project.path} has no hook named {hooks.NAME} yet; say where GitLab reaches daytwo, "
                "as in --url https://daytwo.example.com/webhook"
            )
        new = hooks.save(gitlab, project.id, old, url, secret or None, signing_token or None)
    except Refused as error:
        yield _refusal(project, error)
        return
    done = "created" if not old else "updated" if old.url == new.url else f"moved from {old.address} to"
    yield passed("hook", f"{project.path}: {done} {new.address}")
    yield from _inspect(gitlab, settings, project, new)


def _refusal(project: GitLabProject, error: Refused) -> Diagnosis:
    remedy = ""
    if error.code == 403:
        remedy = "run this once with the token of a Maintainer, scope api, in DAYTWO_GITLAB_TOKEN"
    elif "Invalid url" in str(error):
        remedy = (
            "GitLab must be able to resolve the host; for a private address, an administrator allows it "
            "under Admin > Settings > Network > Outbound requests"
        )
    elif "signing" in str(error).lower():
        remedy = 'make DAYTWO_SIGNING_TOKEN with: echo "whsec_$(openssl rand -base64 32)"'
    return failed("hook", f"{project.path}: {error}", remedy)


def examine(
    gitlab: GitLab, settings: Settings, project: GitLabProject, has_called: bool
) -> Iterator[Diagnosis]:
    """`has_called`: whether the service remembers an event of that project, through whichever hook."""
    heard = "; the service has had events from it" if has_called else ""
    try:
        found = hooks.of(gitlab, project.id)
    except Refused as error:
        if error.code != 403:
            raise
        text = f"{project.path}: only a Maintainer can see its hooks{heard}"
        yield skipped("hook", text, "run this once with a Maintainer's token in DAYTWO_GITLAB_TOKEN")
        return
    for hook in _named(found):
        yield from _inspect(gitlab, settings, project, hook)
    if _named(found):
        return
    text = f"{project.path}: none is named {hooks.NAME}{heard}"
    if has_called or any(hook.name is None for hook in found):
        yield skipped("hook", text, "test your group's or your own hook in GitLab's settings")
    else:
        yield failed("hook", text, f"daytwo hook install {project.path} --url https://HOST/webhook")


def _named(found: list[Hook]) -> list[Hook]:
    return [hook for hook in found if (hook.name or "").lower() == hooks.NAME]


def _inspect(gitlab: GitLab, settings: Settings, project: GitLabProject, hook: Hook) -> Iterator[Diagnosis]:
    if hook.lacking:
        text = f"{project.path}: it does not send {' or '.join(hook.lacking)}"
        remedy = f"daytwo hook install {project.path}"
        if hook.lacking == (hooks.EVENTS["pipeline_events"],):
            yield warning("hook", f"{text}, so a new pipeline has no status until the next sweep", remedy)
        else:
            yield failed("hook", text, remedy)
    if not hook.verifies_tls:
        remedy = "turn SSL verification on in the project's Settings > Webhooks"
        yield warning("hook", f"{project.path}: GitLab does not check daytwo's certificate", remedy)
    if settings.signing_token and not settings.webhook_secret and not hook.is_signed:
        remedy = (
            f"before GitLab 19.0, set DAYTWO_WEBHOOK_SECRET; then run: daytwo hook install {project.path}"
        )
        yield failed("hook", f"{project.path}: GitLab does not sign its events", remedy)
    else:
        yield _delivery(gitlab, project, hook)


def _delivery(gitlab: GitLab, project: GitLabProject, hook: Hook) -> Diagnosis:
    try:
        answer = hooks.test(gitlab, project.id, hook)
    except (Refused, Unavailable) as error:  # GitLab allows five tests a minute, and none before 16.11
        text = f"{project.path}: no test event was sent: {error}"
        return skipped("hook", text, "try again in a minute, or in the project's Settings > Webhooks")
    if answer is None:
        return passed("hook", f"{project.path}: a test event reached {hook.address}")
    text = f"{project.path}: a test event to {hook.address} gave: {answer}"
    if answer == '{"status": "unauthorized"}':
        remedy = f"with the secret that the web process has, run: daytwo hook install {project.path}"
    elif "certificate" in answer:
        remedy = "serve a certificate for that host, from a CA that GitLab trusts"
    elif "commits" in answer:
        return skipped("hook", text, "push a first commit, from which GitLab makes the test event")
    else:
        remedy = "see that `daytwo serve` runs, and that this URL leads from GitLab to its /webhook"
    return failed("hook", text, remedy)
