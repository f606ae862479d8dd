"""A chart repository, an OCI registry, a git server and a proxy, on loopback."""

import gzip
import hashlib
import io
import json
import os
import select
import socket
import ssl
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"


def archive(name, version, more=None):
    """A packaged chart that renders one ConfigMap, named after the chart (or its alias) and its version."""
    template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Chart.Name }}-{{ .Chart.Version }}'}}"
    files = {
        "Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: {version}\n",
        **(more or {"templates/a.yaml": template}),
    }
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{name}/{path}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        path, given = self.path.partition("?scope")[0].partition("?service")[0], self.headers["Authorization"]
        server.requests.append((path, given))
        if path.split("/")[1] in server.clones:
            self._upload_pack("advertisement")
            return
        answer = server.routes.get(path, (404, {}, b""))
        if isinstance(answer, list):
            answer = answer.pop(0) if answer[1:] else answer[0]
        if any(path.startswith(prefix) and given != wanted for prefix, wanted in server.guarded.items()):
            answer = 401, {"WWW-Authenticate": server.challenge}, b""
        status, headers, body = (200, {}, answer) if isinstance(answer, bytes) else answer
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        try:
            self.wfile.writelines([body] if isinstance(body, bytes) else body)
        except ConnectionError:
            return

    def do_POST(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        asked = self.rfile.read(int(self.headers["Content-Length"]))
        self._upload_pack("result", gzip.decompress(asked) if self.headers["Content-Encoding"] else asked)

    def _upload_pack(self, what, asked=b""):
        command = ["git", "upload-pack", "--stateless-rpc", self.server.clones[self.path.split("/")[1]]]
        command += [] if asked else ["--advertise-refs"]
        environment = os.environ | {"GIT_PROTOCOL": self.headers["Git-Protocol"] or ""}
        output = subprocess.run(command, input=asked, capture_output=True, env=environment).stdout
        self.send_response(200)
        self.send_header("Content-Type", f"application/x-git-upload-pack-{what}")
        body = output if asked else b"001e# service=git-upload-pack\n0000" + output
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_CONNECT(self):
        """A proxy that leads to this machine only."""
        self.server.requests.append((self.path, self.headers["Proxy-Authorization"]))
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
            self.send_response(200)
            self.end_headers()
            opposite = {far: self.connection, self.connection: far}
            while chunk := (ready := select.select(list(opposite), [], [])[0][0]).recv(65536):
                opposite[ready].sendall(chunk)

    def log_message(self, *arguments):
        pass


class ChartServer(ThreadingHTTPServer):
    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if certificate else 'http'}://{self.host}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.clones = {}  # first part of a path: the git repository that is served there
        self.routes = {}  # path: a body, or (status, headers, body), or a list of these to give in turn
        self.guarded = {}  # start of a path: the Authorization that it takes
        self.challenge = 'Basic realm="charts"'
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, name, *versions, at=""):
        entries = [{"name": name, "version": each, "urls": [f"{at}{name}-{each}.tgz"]} for each in versions]
        index = {"apiVersion": "v1", "entries": {"aaa": [], name: entries, "zzz": [{"version": "9.9.9"}]}}
        self.routes["/index.yaml"] = yaml.safe_dump(index).encode()
        self.routes |= {f"/{name}-{each}.tgz": archive(name, each) for each in versions}

    def push(self, name, *versions):
        """Tags come one to a page. Gives the last blob's path."""
        top = f"/v2/team/{name}"
        for page, version in enumerate(versions):
            content, tag = archive(name, version), version.replace("+", "_")
            digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
            more = {"Link": f'<{top}/tags/list?last={page + 1}>; rel="next"'} if versions[page + 1 :] else {}
            self.routes |= {
                f"{top}/tags/list" + f"?last={page}" * bool(page): (
                    200,
                    more,
                    b'{"tags": ["%b"]}' % tag.encode(),
                ),
                f"{top}/manifests/{tag}": json.dumps(
                    {"layers": [{"mediaType": LAYER, "digest": digest}]}
                ).encode(),
                f"{top}/blobs/{digest}": content,
            }
        return f"{top}/blobs/{digest}"
