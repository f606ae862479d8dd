"""`daytwo worker`."""

import typer

app = typer.Typer()


@app.command("worker")
def worker() -> None:
    """Review the merge requests that `daytwo serve` queues in DAYTWO_REDIS_URL, on every core."""
    from bot.service import settings
    from workers import process

    raise typer.Exit(process.work(settings.load()))
