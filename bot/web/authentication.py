"""Whether a request comes from GitLab. With both a secret and a signing token set, either will do."""

import base64
import hmac
import time
from collections.abc import Mapping

from bot.service.settings import WebSettings, signing_key

_FRESH_SECONDS = 300


def has_secret(settings: WebSettings, headers: Mapping[str, str]) -> bool:
    secret = settings.webhook_secret
    given = _bytes(headers, "x-gitlab-token")
    return secret is not None and hmac.compare_digest(given, secret.get_secret_value().encode())


def may_be_signed(settings: WebSettings, headers: Mapping[str, str]) -> bool:
    """All that can be told without reading the body."""
    sent = headers.get("webhook-timestamp", "")
    if settings.signing_token is None or not sent.isdecimal() or "webhook-signature" not in headers:
        return False
    return abs(time.time() - float(sent)) <= _FRESH_SECONDS


def is_signed(settings: WebSettings, headers: Mapping[str, str], body: bytes) -> bool:
    if settings.signing_token is None or not may_be_signed(settings, headers):
        return False
    message = b".".join([_bytes(headers, "webhook-id"), _bytes(headers, "webhook-timestamp"), body])
    expected = b"v1," + base64.b64encode(hmac.digest(signing_key(settings.signing_token), message, "sha256"))
    return any(hmac.compare_digest(given, expected) for given in _bytes(headers, "webhook-signature").split())


def _bytes(headers: Mapping[str, str], name: str) -> bytes:
    """As they were sent: the server read them as Latin-1."""
    return headers.get(name, "").encode("latin-1")
