"""`daytwo serve`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command("serve")
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8080,
) -> None:
    """Take GitLab's webhooks. Without DAYTWO_REDIS_URL, also run a private Redis and a worker."""
    from bot.web import server

    server.serve(host, port)
