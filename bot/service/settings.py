"""The operator's settings, from DAYTWO_* in the environment."""

import base64
import binascii
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AliasChoices, Field, FilePath, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from bot.errors import CannotCheck


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DAYTWO_", env_ignore_empty=True, frozen=True)

    gitlab_url: str
    gitlab_token: SecretStr
    webhook_secret: SecretStr | None = None
    signing_token: SecretStr | None = None
    redis_url: SecretStr | None = None
    sweep_seconds: float = Field(default=300, ge=0, allow_inf_nan=False)  # 0: never
    cache_mb: int = Field(default=256, ge=0)
    dependency_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    ca_file: FilePath | None = Field(
        default=None, validation_alias=AliasChoices("DAYTWO_CA_FILE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE")
    )

    @field_validator("gitlab_token", "webhook_secret", "signing_token", "redis_url", mode="before")
    @classmethod
    def _one_line(cls, text: str | None) -> str | None:
        """A Secret made from a file usually ends in a newline."""
        if text is not None and not (text.strip() and text.strip().isprintable()):
            raise ValueError("must be one line of text")
        return text and text.strip()

    @field_validator("gitlab_url")
    @classmethod
    def _plain_address(cls, text: str) -> str:
        url = urlsplit(text.strip())
        if url.scheme not in ("http", "https") or not url.hostname or url.query or url.fragment:
            raise ValueError("must look like https://gitlab.example.com")
        if "@" in url.netloc:
            raise ValueError("must hold no credentials; the token goes in DAYTWO_GITLAB_TOKEN")
        return url.geturl().rstrip("/").removesuffix("/api/v4")

    @field_validator("signing_token")
    @classmethod
    def _decodable(cls, token: SecretStr | None) -> SecretStr | None:
        if token and not signing_key(token):
            raise ValueError("must be whsec_ followed by a key in base64")
        return token

    @field_validator("redis_url")
    @classmethod
    def _redis_address(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("must start with redis://, rediss:// or unix://")
        return url

    @field_validator("dependency_hosts", mode="before")
    @classmethod
    def _split(cls, hosts: Any) -> Any:
        return hosts.replace(",", " ").split() if isinstance(hosts, str) else hosts

    @field_validator("ca_file")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.absolute()

    def redis(self) -> str:
        if self.redis_url is None:
            raise CannotCheck("DAYTWO_REDIS_URL is not set; only `daytwo serve` can do without it")
        return self.redis_url.get_secret_value()


def load() -> Settings:
    """Every mistake at once, and never a value: it could be a secret."""
    try:
        return Settings()  # type: ignore[call-arg]  # they come from the environment
    except ValidationError as error:
        raise CannotCheck("\n".join(map(_mistake, error.errors()))) from None


def signing_key(token: SecretStr) -> bytes:
    try:
        return base64.b64decode(token.get_secret_value().removeprefix("whsec_"), validate=True)
    except (binascii.Error, ValueError):
        return b""


def _mistake(error: Any) -> str:
    name = str(error["loc"][0])
    name = name if name.isupper() else f"DAYTWO_{name.upper()}"
    if error["type"] == "missing":
        return f"{name} is not set"
    return f"{name}: {error['msg'].removeprefix('Value error, ')}"
