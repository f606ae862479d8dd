"""`daytwo serve`, `worker`, `hook` and `doctor`. Each imports the service only when it is called."""

from typing import Annotated

import typer

from bot.plumbing.errors import CannotCheck

hook = typer.Typer(no_args_is_help=True, help="Set up a GitLab project's webhook.")


@hook.command("install")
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


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8080,
) -> None:
    """Take GitLab's webhooks. Without DAYTWO_REDIS_URL, also run a private Redis and a worker."""
    from bot.web import server

    server.serve(host, port)


def worker() -> None:
    """Review the merge requests that `daytwo serve` queues in DAYTWO_REDIS_URL, on every core."""
    from bot.service import settings
    from workers import process

    raise typer.Exit(process.work(settings.load()))


def doctor(
    projects: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PROJECT]...", help="Paths or ids. Default: the token's own projects."),
    ] = None,
) -> None:
    """Check the bot's settings, programs, Redis, token, roles and hooks. Exit status 1 if one is broken."""
    from bot.doctor import examination, results
    from bot.service import settings

    try:
        loaded = settings.load()
    except CannotCheck as problems:
        states = results.show(examination.unconfigured(str(problems)), None)
    else:
        states = results.show(examination.examine(loaded, projects or ()), loaded)
    failed, warned, skipped = states.count("FAIL"), states.count("warn"), states.count("skip")
    print(f"\n{failed} failed, {warned} with warnings, {skipped} not checked")
    raise typer.Exit(1 if failed else 0)
