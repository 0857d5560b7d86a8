"""A Ray cluster and an S3 server, on loopback only. Only processes that were started here are ended."""

import http.client
import json
import secrets
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

LOOPBACK = "127.0.0.1"
KEY, SECRET = "PREPTESTKEY7Q4ZK2M9X", "prepTestSecret0f3c9a71d5e84b26a0c7e19d42"


def safe_environment(home, endpoint):
    """By default, Ray and botocore ask the cloud's metadata service, and Ray binds a routable address."""
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        "HOME": str(home),
        "RAY_TMPDIR": str(home),
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # or the head reports that reporting is off
        "RAY_worker_niceness": "0",  # or they starve on a busy machine
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_MAX_ATTEMPTS": "1",
        "no_proxy": LOOPBACK,
        "NO_PROXY": LOOPBACK,
    }


def free_ports(count):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [own.getsockname()[1] for own in listeners]


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return found


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def family(roots):
    found = []
    for root in (psutil.Process(own.pid) for own in roots if own.poll() is None):
        found += [root, *root.children(recursive=True)]
    return found


def kill(roots):
    for process in family(roots):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    for root in roots:
        root.wait()


class Cluster:
    """Nodes of one core each. `ray start` adds a second node only where it may use the routable address."""

    def __init__(self):
        from ray import cluster_utils  # only now, since Ray reads the environment when it is imported

        self._cluster = cluster_utils.Cluster()
        self.nodes = []
        """The processes that each was started with."""

    @property
    def address(self):
        return self._cluster.address

    def add_node(self, **environment):
        node = self._cluster.add_node(
            node_ip_address=LOOPBACK,
            include_dashboard=False,
            include_log_monitor=False,
            no_monitor=True,
            dashboard_agent_listen_port=0,
            env_vars=environment,
        )
        self.nodes.append([own.process for kind in node.all_processes.values() for own in kind])
        return node

    def remove_node(self, node):
        self._cluster.remove_node(node)

    def stop(self):
        processes = family(root for node in self.nodes for root in node)
        self._cluster.shutdown()
        for process in filter(is_running, processes):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def start_seaweedfs(weed, folder):
    """The server, and the port of its S3 interface."""
    identity = {
        "name": "prep",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{end}" for part in ("s3", "master", "volume", "filer") for end in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        *(str(Path(weed).absolute()), "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/s3.json"),
        *(f"-ip={LOOPBACK}", f"-ip.bind={LOOPBACK}", "-master.telemetry=false", "-s3.port.iceberg=0"),
        *(f"-filer.localSocket={folder}/filer.sock", f"-s3.localSocket={folder}/s3.sock"),
        *("-master.volumeSizeLimitMB=200", "-volume.max=30", "-volume.minFreeSpace=100MiB"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    with (folder / "weed.log").open("wb") as log:
        return subprocess.Popen(command, stdout=log, stderr=log, cwd=folder), ports["s3.port"]


class Relay(ThreadingHTTPServer):
    """Stands before the S3 server, to count requests and to make some of them fail."""

    def __init__(self):
        super().__init__((LOOPBACK, 0), _Relaying)
        self.endpoint = f"http://{LOOPBACK}:{self.server_port}"
        self.target, self.requests = None, []
        self.fault = lambda method, path: None
        """Gives a status to answer with, or "cut" to break off in the middle of the answer."""
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients are killed in the middle of requests."""


class _Relaying(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.fault(self.command, self.path)
        if isinstance(fault, int):
            # As AWS does, it quotes the key.
            content = f"<Error><Code>Fault{fault}</Code><Message>{KEY}</Message></Error>".encode()
            status, headers = fault, [("Content-Length", len(content))]
        else:
            connection = http.client.HTTPConnection(LOOPBACK, self.server.target)
            connection.request(self.command, self.path, body, dict(self.headers))
            answer = connection.getresponse()
            status, content = answer.status, answer.read()
            headers = [own for own in answer.getheaders() if own[0] != "Transfer-Encoding"]
            headers += [] if answer.getheader("Content-Length") else [("Content-Length", len(content))]
            connection.close()
        self.server.requests.append((self.command, self.path, len(content)))
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.close_connection = fault == "cut"
        if self.command != "HEAD":
            self.wfile.write(content[: len(content) // 2] if fault == "cut" else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay  # noqa: N815

    def log_message(self, *arguments):
        pass
