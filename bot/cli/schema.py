"""`daytwo schema`."""

import json
from enum import StrEnum
from typing import Annotated

import typer

app = typer.Typer()


class File(StrEnum):
    config = "config"
    policy = "policy"


@app.command("schema")
def schema(of: Annotated[File, typer.Argument(help="The kind of file.")] = File.config) -> None:
    """Print the JSON Schema of .daytwo.yaml or of a policy, for editors."""
    from bot.policy.schema import of_any
    from bot.project.schema import CONFIG

    print(json.dumps(CONFIG if of is File.config else of_any(), indent=2))
