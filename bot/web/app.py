"""The routes. An event is accepted only once Redis has it."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

import prometheus_client
from fastapi import FastAPI, Request, Response
from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from starlette.requests import ClientDisconnect

from bot.plumbing import limits
from bot.service import branches, connection, logs, metrics, timing, work_queue
from bot.service.settings import WebSettings
from bot.web import authentication, events

_CODES = {
    "queued": 202,
    "ignored": 200,
    "malformed": 400,
    "unauthorized": 401,
    "too_large": 413,
    "unavailable": 503,
}


class _Receiver:
    def __init__(self, settings: WebSettings) -> None:
        self._settings = settings
        # The one retry replaces a connection that Redis closed when it restarted.
        pool = BlockingConnectionPool.from_url(settings.redis(), retry=Retry(NoBackoff(), 1))
        self._redis = Redis.from_pool(pool)
        self._quiet_until: dict[str, float] = {}

    @asynccontextmanager
    async def lifespan(self, _: FastAPI) -> AsyncIterator[None]:
        yield
        await self._redis.aclose()

    def warn(self, message: str) -> None:
        """At most once a minute, since anybody can cause it."""
        if time.monotonic() >= self._quiet_until.get(message, 0):
            self._quiet_until[message] = time.monotonic() + 60
            logs.log.warning(message)

    async def send(self, *commands: Sequence[Any]) -> bool:
        """Whether Redis took them all."""
        try:
            for command in commands:
                async with asyncio.timeout(timing.REDIS_TIMEOUT):
                    await self._redis.execute_command(*command)  # type: ignore[no-untyped-call]
        except (RedisError, OSError) as error:
            self.warn(f"Redis is unavailable: {type(error).__name__}")
            return False
        return True

    async def receive(self, request: Request) -> str:
        has_secret = authentication.has_secret(self._settings, request.headers)
        if not has_secret and not authentication.may_be_signed(self._settings, request.headers):
            return "unauthorized"
        try:
            body = await _body(request)
            if body is None:
                return "too_large"
            if not has_secret and not authentication.is_signed(self._settings, request.headers, body):
                return "unauthorized"
            payload = json.loads(body)
            entry, branch = events.merge_request_to_queue(payload), events.branch_with_pipeline(payload)
        except (ValueError, RecursionError, ClientDisconnect):
            return "malformed"
        commands = branches.additions(branch) if branch else [work_queue.addition(*entry)] if entry else []
        if not await self.send(*commands):
            return "unavailable"
        if entry:
            with logs.about(entry[0]):
                logs.log.info("queued")
        return "queued" if commands else "ignored"


def application(settings: WebSettings) -> FastAPI:
    receiver = _Receiver(settings)
    registry = prometheus_client.CollectorRegistry()
    registry.register(metrics.Fleet(connection.connect(settings)))
    prometheus_client.ProcessCollector(registry=registry)
    webhooks = prometheus_client.Counter(
        "daytwo_webhooks", "Webhooks that this process answered.", ["result"], registry=registry
    )

    prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
    counters = {result: webhooks.labels(result) for result in _CODES}
    app = FastAPI(openapi_url=None, lifespan=receiver.lifespan)

    @app.post("/webhook")
    async def webhook(request: Request) -> Response:
        result = await receiver.receive(request)
        counters[result].inc()
        if _CODES[result] >= 400:
            receiver.warn(f"a webhook was refused: {result}")
        return _answer(result, _CODES[result])

    @app.get("/healthz")
    async def alive() -> Response:
        return _answer("alive", 200)

    @app.get("/readyz")
    async def ready() -> Response:
        return _answer("ready", 200) if await receiver.send(["PING"]) else _answer("unavailable", 503)

    @app.get("/metrics")
    def measured() -> Response:
        text = prometheus_client.generate_latest(registry)
        return Response(text, media_type=prometheus_client.CONTENT_TYPE_PLAIN_0_0_4)

    return app


async def _body(request: Request) -> bytes | None:
    """None past the limit, of which no more is read."""
    if int(request.headers.get("content-length", 0)) > limits.WEBHOOK_BODY:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.WEBHOOK_BODY:
            return None
    return bytes(body)


def _answer(status: str, code: int) -> Response:
    return Response(f'{{"status": "{status}"}}\n', code, media_type="application/json")
