"""The `daytwo` command. A subcommand's module is imported only when it is called."""

import gc
import importlib
import io
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from bot.plumbing import faults
from bot.plumbing.errors import BadInput, CannotCheck, MachineFault
from bot.plumbing.escaping import complaint

# Each is a function, or a Typer for a group, in a module of this package.
COMMANDS = (
    "check.check config.init diff.diff one_step.graph one_step.render policy.explain policy.policy "
    "replay.replay config.schema service.serve service.worker service.hook service.doctor"
)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"daytwo {version('daytwo')}")
        raise typer.Exit


def application(commands: list[str]) -> typer.Typer:
    # A traceback's locals could hold a token.
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    @app.callback()
    def daytwo(
        version: Annotated[
            bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
        ] = False,
    ) -> None:
        """Rehearse the install and upgrade of Helm charts, and of what Flux or Argo CD deploys."""

    for module, name in (command.split(".") for command in commands):
        command, part = getattr(importlib.import_module(f"bot.cli.{module}"), name), typer.Typer()
        if isinstance(command, typer.Typer):
            part.add_typer(command, name=name)
        else:
            part.command(name)(command)
        app.add_typer(part)  # one part each, or the help would list the groups last
    return app


def main() -> None:
    # Renders are millions of small objects with no cycles, which the collector would walk again and again.
    gc.set_threshold(50_000, 20, 20)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a chart's text may be beyond the locale
    called = [command for command in COMMANDS.split() if command.split(".")[1:] == sys.argv[1:2]]
    stops: list[int] = []
    if called not in (["service.serve"], ["service.worker"]):  # the services stop in their own way
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:  # as SIGINT is in a shell's background job
                signal.signal(number, partial(_interrupt, stops))
    try:
        _run(called or COMMANDS.split())
    except KeyboardInterrupt:
        sys.exit(130)
    except (CannotCheck, BadInput, MachineFault, OSError) as error:
        _give_up(complaint(faults.describe(error)))
    except Exception:
        _give_up(f"{traceback.format_exc()}{complaint('daytwo crashed; this is a bug in daytwo')}")
    finally:
        gc.freeze()  # or Python would walk every object once more as it ends
        if stops:
            _leave(128 + stops[0])


def _run(commands: list[str]) -> None:
    try:
        application(commands)()
    except SystemExit as end:
        if isinstance(end.__context__, BrokenPipeError):  # for which Typer exits with 1
            raise end.__context__ from None
        sys.stdout.flush()  # here, a failure can still be told
        raise


def _give_up(message: str) -> None:
    """Status 2 whatever else fails, since 1 means new errors."""
    with suppress(OSError):
        print(message, file=sys.stderr)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # or Python would try again as it ends, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(2)


def _interrupt(stops: list[int], number: int, _: object) -> None:
    stops.append(number)
    faults.interrupt()
    raise KeyboardInterrupt


def _leave(status: int) -> None:
    """Threads get two seconds to remove their temporary files. One that is downloading would take longer."""
    deadline = threading.Timer(2, os._exit, (status,))
    deadline.daemon = True
    deadline.start()
    sys.exit(status)
