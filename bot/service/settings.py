"""The operator's settings, from DAYTWO_* in the environment."""

import base64
import re
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import (
    AfterValidator,
    AliasChoices,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from redis import ConnectionPool, RedisError

from bot.fetch import git_logins, mirrors
from bot.fetch.hosts import host_patterns
from bot.plumbing.errors import CannotCheck


def _one_line(secret: SecretStr) -> SecretStr:
    """A Secret that was made from a file usually ends in a newline."""
    text = secret.get_secret_value().strip()
    if not (text and text.isprintable()):
        raise ValueError("must be one line of text")
    return SecretStr(text)


def _refuse_unless_celery_agrees(text: str) -> None:
    """Celery reads the URL in its own way, and takes less than redis-py. Nothing here connects."""
    url = urlsplit(text)
    if ";" in text:
        raise ValueError("must name one server; write a ; in the password as %3B")
    if url.scheme != "unix" and not re.fullmatch(r"/?[0-9]*", url.path):
        raise ValueError("must end in the database's number, as in redis://host:6379/2")
    allowed = {"rediss": r"ssl_\w+", "unix": "db|client_name"}.get(url.scheme)
    names = [name for name, _ in parse_qsl(url.query)]
    try:
        if not all(allowed and re.fullmatch(allowed, name) for name in names):
            raise TypeError
        ConnectionPool.from_url(text).make_connection()
    except (TypeError, RedisError):
        raise ValueError(
            "has an option after its ? that Celery cannot use; write the database as in redis://host:6379/2, "
            "the password as in redis://:PASSWORD@host, and redis-py's ssl_ options only with rediss://"
        ) from None


Secret = Annotated[SecretStr, AfterValidator(_one_line)]


class WebSettings(BaseSettings):
    """All that the webhook needs. It faces the network, so it is better off without GitLab's token."""

    model_config = SettingsConfigDict(env_prefix="DAYTWO_", env_ignore_empty=True, frozen=True)

    webhook_secret: Secret | None = None
    signing_token: Secret | None = None
    redis_url: Secret | None = None

    @field_validator("signing_token")
    @classmethod
    def _decodable(cls, token: SecretStr | None) -> SecretStr | None:
        if token and not signing_key(token):
            raise ValueError("must be whsec_ followed by a key in base64")
        return token

    @field_validator("redis_url")
    @classmethod
    def _redis_address(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        try:
            ConnectionPool.from_url(url.get_secret_value())
            if "@" in "".join(urlsplit(url.get_secret_value())[2:]):
                raise ValueError
        except ValueError:  # its text may quote the password
            raise ValueError(
                "must look like redis://:PASSWORD@host:6379/0, the password percent-encoded"
            ) from None
        _refuse_unless_celery_agrees(url.get_secret_value())
        return url

    def secrets(self) -> list[str]:
        """What must appear in no output."""
        given = [value.get_secret_value() for _, value in self if isinstance(value, SecretStr)]
        password = urlsplit(self.redis()).password if self.redis_url else None
        return [*given, password, unquote(password)] if password else given

    def redis(self) -> str:
        if self.redis_url is None:
            raise CannotCheck("DAYTWO_REDIS_URL is not set; only `daytwo serve` can do without it")
        return self.redis_url.get_secret_value()


class Settings(WebSettings):
    gitlab_url: str
    gitlab_token: Secret
    sweep_seconds: float = Field(default=300, ge=0, allow_inf_nan=False)  # 0: never
    cache_mb: int = Field(default=256, ge=0)
    dependency_hosts: Annotated[tuple[str, ...], NoDecode] = ()
    source_projects: Annotated[tuple[str, ...], NoDecode] = ()
    mirrors: str = ""  # read where charts are fetched; here so that a mistake stops the start
    ca_file: FilePath | None = Field(
        default=None, validation_alias=AliasChoices("DAYTWO_CA_FILE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE")
    )

    @field_validator("gitlab_url")
    @classmethod
    def _plain_address(cls, text: str) -> str:
        url = urlsplit(text.strip())
        if url.scheme not in ("http", "https") or not url.hostname or url.query or url.fragment:
            raise ValueError("must look like https://gitlab.example.com")
        if "@" in url.netloc:
            raise ValueError("must hold no credentials; the token goes in DAYTWO_GITLAB_TOKEN")
        return url.geturl().rstrip("/").removesuffix("/api/v4")

    @field_validator("dependency_hosts", "source_projects", mode="before")
    @classmethod
    def _split(cls, hosts: Any) -> Any:
        return host_patterns(hosts) if isinstance(hosts, str) else hosts

    @field_validator("mirrors")
    @classmethod
    def _pairs(cls, text: str) -> str:
        mirrors.parse(text)
        return text

    @field_validator("ca_file")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.absolute()

    def login(self, url: str) -> git_logins.Login | None:
        ca_file = str(self.ca_file) if self.ca_file else None
        return git_logins.of_gitlab(
            self.gitlab_url, self.gitlab_token.get_secret_value(), self.source_projects, ca_file, url
        )


T = TypeVar("T", bound=WebSettings)


def load() -> Settings:
    return _read(Settings)


def load_web() -> WebSettings:
    return _read(WebSettings)


def signing_key(token: SecretStr) -> bytes:
    try:
        return base64.b64decode(token.get_secret_value().removeprefix("whsec_"), validate=True)
    except ValueError:
        return b""


def _read(kind: type[T]) -> T:
    """Every mistake at once, and never a value: it could be a secret."""
    try:
        return kind()
    except ValidationError as error:
        raise CannotCheck("\n".join(map(_problem, error.errors()))) from None


def _problem(error: Any) -> str:
    name = str(error["loc"][0])
    name = name if name.isupper() else f"DAYTWO_{name.upper()}"
    if error["type"] == "missing":
        return f"{name} is not set"
    return f"{name}: {error['msg'].removeprefix('Value error, ')}"
