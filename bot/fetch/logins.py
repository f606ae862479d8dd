"""What `helm repo add` and `helm registry login` have stored."""

import base64
import os
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bot.kube import documents
from bot.kube.objects import dig, mapping_at, mappings_at
from bot.plumbing.errors import BadInput


def basic(user: object, password: object) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def origin(url: str) -> tuple[str, str, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


def repository_named(name: str) -> str | None:
    return next((str(entry.get("url")) for entry in _repositories() if entry.get("name") == name), None)


def of_repository(url: str) -> str | None:
    """The authorization for a chart repository: its own entry's, or that of one whose URL it is below."""
    entries = [entry for entry in _repositories() if entry.get("username") or entry.get("password")]
    below = [entry for entry in entries if f"{url}/".startswith(f"{str(entry.get('url')).rstrip('/')}/")]
    entry = max(below, key=lambda entry: len(entry["url"]), default=None)
    return basic(entry.get("username") or "", entry.get("password") or "") if entry else None


def of_registry(host: str) -> str | None:
    docker = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker", "config.json")
    names = {host, "index.docker.io", "docker.io"} if host == "registry-1.docker.io" else {host}
    for path in (_file("HELM_REGISTRY_CONFIG", "registry/config.json"), docker):
        for name, entry in mapping_at(_read(path), "auths").items():
            if name.rpartition("://")[2].partition("/")[0] in names and dig(entry, "auth"):
                return f"Basic {''.join(str(entry['auth']).split())}"
    return None


def _repositories() -> list[dict[str, Any]]:
    return mappings_at(_read(_file("HELM_REPOSITORY_CONFIG", "repositories.yaml")), "repositories")


def _file(variable: str, name: str) -> Path:
    usual = Path.home() / ("Library/Preferences" if sys.platform == "darwin" else ".config")
    home = os.environ.get("HELM_CONFIG_HOME") or Path(os.environ.get("XDG_CONFIG_HOME") or usual, "helm")
    return Path(os.environ.get(variable) or Path(home, name))


def _read(path: Path) -> Any:
    try:
        return documents.load(path.read_bytes().expandtabs())
    except FileNotFoundError:
        return None
    except (OSError, BadInput):
        raise BadInput(f"{path} cannot be read as Helm's settings") from None
