"""Serving the routes until told to stop."""

import signal
import socket
import sys
from contextlib import ExitStack

import uvicorn

from bot.plumbing.errors import CannotCheck
from bot.service import logs
from bot.service.settings import load, load_web
from bot.web.app import application


def serve(host: str, port: int) -> None:
    settings = load_web()
    if settings.redis_url is None:
        settings = load()  # now, so that the worker cannot fail on them later
    if not settings.webhook_secret and not settings.signing_token:
        raise CannotCheck(
            "set DAYTWO_WEBHOOK_SECRET or DAYTWO_SIGNING_TOKEN, so that only GitLab can call the webhook"
        )
    logs.configure(settings)
    # uvicorn passes the signal on once it has finished. An exit, unlike the default, stops the children.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        if settings.redis_url is None:
            from bot.service.embedded import redis_and_worker

            settings = stack.enter_context(redis_and_worker(settings))
        config = uvicorn.Config(
            application(settings), log_config=None, access_log=False, timeout_graceful_shutdown=5
        )
        logs.log.info("listening on %s port %d", *listener.getsockname()[:2])
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    """Before anything is started, so that a port in use is a plain message."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise CannotCheck(f"cannot listen on {host} port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
