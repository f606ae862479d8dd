"""Serve charts from local clones on loopback, to try real Flux repositories without the network.

    python benchmarks/chart_server.py charts.json

The file lists chart folders or archives, each with the addresses that it stands in for:

    [{"clone": "clones/helm-charts", "commit": "85ab4d5", "path": "charts/library/common",
      "urls": ["https://charts.example.com", "oci://registry.example.com/charts"]}]

A folder's dependencies must be vendored, `file://`, or listed before it. The server prints the settings to
export. They send every other address to it too, where it asks for a login: those charts are out of reach.
"""

import argparse
import gzip
import hashlib
import io
import json
import os
import shlex
import tarfile
import tempfile
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from bot.git.repository import Repository
from bot.git.tree import CommitTree
from bot.helm.chart import metadata, packaged_files
from bot.helm.fetcher import Fetcher
from bot.model.chart_file import loose_file
from bot.plumbing.cache import Cache, FolderStore, Memo
from bot.plumbing.errors import BadInput, CannotCheck

LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"


class Handler(BaseHTTPRequestHandler):
    server: "ChartServer"

    def do_GET(self) -> None:
        body = self.server.routes.get(self.path)
        is_known = f"{self.path.partition('/manifests/')[0]}/tags/list" in self.server.routes
        self.send_response(200 if body else 404 if is_known else 403)
        self.end_headers()
        self.wfile.write(body or b"")


class ChartServer(ThreadingHTTPServer):
    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.routes: dict[str, bytes] = {}

    def settings(self) -> dict[str, str]:
        host = f"127.0.0.1:{self.server_port}"
        mirrors = f"https://=http://{host} http://=http://{host} oci://=oci://{host}"
        return {"DAYTWO_MIRRORS": mirrors, "DAYTWO_DEPENDENCY_HOSTS": host}

    def add(self, url: str, archive: bytes) -> None:
        about = metadata(packaged_files(url, loose_file(archive))["Chart.yaml"].read())
        name, version = about["name"], str(about["version"])
        scheme, _, place = url.rstrip("/").partition("://")
        if scheme == "oci":
            self._push(f"/v2/{place}/{name}", version.replace("+", "_"), archive)
            return
        index = json.loads(self.routes.get(f"/{place}/index.yaml", '{"apiVersion": "v1", "entries": {}}'))
        file = f"{name}-{version}.tgz"
        index["entries"].setdefault(name, []).append({"name": name, "version": version, "urls": [file]})
        self.routes |= {f"/{place}/index.yaml": json.dumps(index).encode(), f"/{place}/{file}": archive}

    def _push(self, top: str, tag: str, archive: bytes) -> None:
        digest = f"sha256:{hashlib.sha256(archive).hexdigest()}"
        tags = json.loads(self.routes.get(f"{top}/tags/list", '{"tags": []}'))["tags"]
        self.routes |= {
            f"{top}/tags/list": json.dumps({"tags": [*tags, tag]}).encode(),
            f"{top}/manifests/{tag}": json.dumps(
                {"layers": [{"mediaType": LAYER, "digest": digest}]}
            ).encode(),
            f"{top}/blobs/{digest}": archive,
        }


def packaged(entry: dict[str, Any], scratch: Path) -> bytes:
    with closing(Repository(Path(entry["clone"]))) as repository:
        tree = CommitTree(repository, repository.commit(entry["commit"]))
        if tree.is_file(entry["path"]):
            return tree.read(entry["path"])
        fetcher = Fetcher(("127.0.0.1",), Cache(FolderStore(scratch)), scratch, Memo())
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as tar:
            for name, file in sorted(fetcher.git_chart(tree, entry["path"], flux=False).items()):
                member, content = tarfile.TarInfo(f"chart/{name}"), file.read()
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
        return gzip.compress(packed.getvalue(), mtime=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("charts", type=Path)
    parser.add_argument("--port", type=int, default=0, help="default: a free one")
    arguments = parser.parse_args()
    server = ChartServer(arguments.port)
    thread = threading.Thread(target=server.serve_forever, daemon=True)
    thread.start()
    os.environ.update(server.settings())  # dependencies come from this server too
    for entry in json.loads(arguments.charts.read_bytes()):
        with tempfile.TemporaryDirectory() as scratch:
            try:
                archive = packaged(entry, Path(scratch))
            except (BadInput, CannotCheck) as error:
                parser.error(f"{entry['path']} at {entry['commit']}: {error}")
        for url in entry["urls"]:
            server.add(url, archive)
    print("export", *(f"{name}={shlex.quote(text)}" for name, text in server.settings().items()), flush=True)
    thread.join()


if __name__ == "__main__":
    main()
