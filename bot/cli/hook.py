"""`daytwo hook install`."""

from typing import Annotated

import typer

from bot.errors import CannotCheck

app = typer.Typer()
group = typer.Typer(no_args_is_help=True, help="Set up a GitLab project's webhook.")
app.add_typer(group, name="hook")


@group.command("install")
def install(
    project: Annotated[str, typer.Argument(metavar="PROJECT", help="Its path, as in group/project, or id.")],
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="Where GitLab reaches daytwo. Default: as it is now."),
    ] = None,
) -> None:
    """Create or update the webhook, as a Maintainer, and test it. Exit status 1 if it does not work."""
    from bot.doctor import results, webhook
    from bot.gitlab import access
    from bot.service import context, settings

    loaded = settings.load()
    if not loaded.webhook_secret and not loaded.signing_token:
        raise CannotCheck(f"{webhook.NO_SECRET}; set the one that `daytwo serve` has")
    address = None if url is None else webhook.address(url)
    gitlab = context.client(loaded)
    found = access.project(gitlab, project, loaded.gitlab_url)
    states = results.show(webhook.install(gitlab, loaded, found, address), loaded)
    raise typer.Exit(1 if "FAIL" in states else 0)
