"""A real etcd and kube-apiserver on loopback. No controllers run, so nothing happens but what a test does."""

import json
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import requests

from bot.kube import kinds
from bot.kube.objects import group_of
from bot.plumbing import programs


@dataclass(frozen=True)
class Server:
    url: str
    folder: Path
    session: requests.Session

    @property
    def kubeconfig(self):
        return self.folder / "kubeconfig"

    def request(self, method, path, **options):
        authority = self.folder / "certificates" / "apiserver.crt"
        return self.session.request(method, self.url + path, verify=str(authority), timeout=120, **options)

    def get(self, path):
        """The object or list at a path, or None."""
        response = self.request("GET", path)
        if response.status_code == 404:
            return None
        assert response.ok, response.text
        return response.json()

    def path_of(self, body, namespace):
        """Where the object that a manifest describes is served."""
        version = body["apiVersion"]
        root = f"/apis/{version}" if group_of(version) else "/api/v1"
        listed = (self.get(root) or {}).get("resources", ())
        kind = next((one for one in listed if one["kind"] == body["kind"] and "/" not in one["name"]), None)
        place = (
            f"/namespaces/{body['metadata'].get('namespace', namespace)}"
            if kind and kind["namespaced"]
            else ""
        )
        return kind and f"{root}{place}/{kind['name']}/{body['metadata']['name']}"

    def bind_claims(self, namespace):
        """What the volume controller would do."""
        claims = f"/api/v1/namespaces/{namespace}/persistentvolumeclaims"
        for claim in self.get(claims)["items"]:
            path, spec = f"{claims}/{claim['metadata']['name']}", claim["spec"]
            self.patch(
                path, {"spec": {"volumeName": spec.get("volumeName") or f"pvc-{claim['metadata']['uid']}"}}
            )
            status = {
                "phase": "Bound",
                "accessModes": spec["accessModes"],
                "capacity": spec["resources"]["requests"],
            }
            self.patch(f"{path}/status", {"status": status})

    def create(self, path, body):
        response = self.request("POST", path, json=body)
        assert response.ok, response.text
        return response.json()

    def patch(self, path, patch):
        headers = {"Content-Type": "application/merge-patch+json"}
        response = self.request("PATCH", path, data=json.dumps(patch), headers=headers)
        assert response.ok, response.text
        return response.json()

    def namespace(self, name):
        self.create("/api/v1/namespaces", {"metadata": {"name": name}})
        return name

    def helm(self, *arguments, version="4"):
        """The finished process of the real Helm, which knows no cluster but this one."""
        environment = {"HOME": str(self.folder), "KUBECONFIG": str(self.kubeconfig), "GOGC": "400"}
        command = [programs.provide("helm", version), *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True)


def wait_until(condition, what, seconds=200):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)


@contextmanager
def running(folder, kube=kinds.NEWEST):
    etcd, apiserver = programs.provide("etcd"), programs.provide("kube-apiserver", kube)
    store, peer, port = _free_ports(3)
    token = secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},oracle,oracle,system:masters\n")
    # The server makes this key for TLS before it reads the one for service accounts; any RSA key will do.
    key = folder / "certificates" / "apiserver.key"
    server = Server(f"https://127.0.0.1:{port}", folder, requests.Session())
    server.session.trust_env = False
    server.session.headers["Authorization"] = f"Bearer {token}"
    cluster = {"server": server.url, "certificate-authority": str(key.with_suffix(".crt"))}
    kubeconfig = {
        "clusters": [{"name": "oracle", "cluster": cluster}],
        "users": [{"name": "oracle", "user": {"token": token}}],
        "contexts": [{"name": "oracle", "context": {"cluster": "oracle", "user": "oracle"}}],
        "current-context": "oracle",
    }
    server.kubeconfig.touch(mode=0o600)
    server.kubeconfig.write_text(json.dumps(kubeconfig))

    with ExitStack() as stack:

        def start(program, flags):
            log = stack.enter_context((folder / f"{program.name}.log").open("w"))
            command = [program, *(f"--{name}={value}" for name, value in flags.items())]
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(process.kill)
            return process

        etcd_flags = {
            "data-dir": folder / "etcd",
            "listen-client-urls": f"http://127.0.0.1:{store}",
            "advertise-client-urls": f"http://127.0.0.1:{store}",
            "listen-peer-urls": f"http://127.0.0.1:{peer}",
            "unsafe-no-fsync": "true",
        }
        apiserver_flags = {
            "etcd-servers": f"http://127.0.0.1:{store}",
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "secure-port": port,
            "cert-dir": key.parent,
            "endpoint-reconciler-type": "none",
            "token-auth-file": folder / "tokens.csv",
            "authorization-mode": "RBAC",
            "service-account-issuer": server.url,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            "service-cluster-ip-range": "10.96.0.0/16",
            "allow-privileged": "true",
            # These wait for controllers: to make each namespace's account, and to release a deleted claim.
            "disable-admission-plugins": "ServiceAccount,StorageObjectInUseProtection",
        }
        processes = [start(etcd, etcd_flags), start(apiserver, apiserver_flags)]

        def ready():
            assert all(process.poll() is None for process in processes), f"see the logs in {folder}"
            try:
                return server.request("GET", "/readyz").ok
            except OSError:
                return False

        wait_until(ready, "kube-apiserver")
        yield server


def _free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in sockets]
