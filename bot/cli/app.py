"""The `daytwo` command. Each subcommand is a module with a Typer `app`, imported only when called."""

import gc
import importlib
import io
import sys
from typing import Annotated

import typer

from bot.errors import BadInput, CannotCheck
from bot.report.escaping import complaint

COMMANDS = "check init diff graph render explain policy replay schema serve worker hook doctor".split()  # noqa: SIM905


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"daytwo {version('daytwo')}")
        raise typer.Exit


def application(commands: list[str] = COMMANDS) -> typer.Typer:
    # A traceback's locals could hold a token.
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def daytwo(
        version: Annotated[
            bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
        ] = False,
    ) -> None:
        """Rehearse the install and upgrade of Helm charts without a cluster."""

    for command in commands:
        app.add_typer(importlib.import_module(f"bot.cli.{command}").app)
    return app


def main() -> None:
    # Renders are millions of small objects with no cycles, which the collector would walk again and again.
    gc.set_threshold(50_000, 20, 20)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a chart's text may be beyond the locale
    called = [command for command in COMMANDS if [command] == sys.argv[1:2]]
    try:
        application(called or COMMANDS)()
    except (CannotCheck, BadInput) as error:
        print(complaint(str(error)), file=sys.stderr)
        sys.exit(2)
