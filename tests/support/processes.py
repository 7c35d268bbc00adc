"""Real Redis servers and real services, each in its own process on a free loopback port."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import redis

DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def make_certificate(directory):
    """Return the files of a self-signed certificate for 127.0.0.1, and of its key."""
    certificate, key = directory / "certificate.pem", directory / "key.pem"
    subprocess.run(
        [
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"),
            *("-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key),
        ],
        check=True,
        capture_output=True,
    )
    return certificate, key


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(httpx.TransportError, redis.ConnectionError):
            if found := condition():
                return found
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} did not come true")
        time.sleep(0.02)


class Process:
    """Started by `with`, and always ended by it. Output goes to the file `log`."""

    def __init__(self, command, log, environment=()):
        self.command, self.log = list(map(str, command)), log
        self.environment = os.environ | dict(environment)

    def launch(self, *options):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*self.command, *map(str, options)], stdout=log, stderr=log, env=self.environment
            )

    def wait(self):
        wait_until(lambda: self.process.poll() is not None or self.is_ready())
        if self.process.poll() is not None:
            raise RuntimeError(self.log.read_text())

    def start(self, *options):
        self.launch(*options)
        self.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *error):
        self.kill()


class RedisServer(Process):
    """With `tls`, a certificate and its key, it speaks nothing else."""

    def __init__(
        self, directory, *options, settings=DURABLE, sentinel_of=None, tls=None, password=None
    ):
        if not shutil.which("redis-server"):
            raise RuntimeError("These tests need redis-server on the PATH.")
        directory.mkdir(parents=True, exist_ok=True)
        self.port, self.password = free_port(), password
        self.url = f"redis://127.0.0.1:{self.port}"
        trust = {"ssl": True, "ssl_ca_certs": str(tls[0])} if tls else {}
        self.client = redis.Redis("127.0.0.1", self.port, password=password, retry=None, **trust)
        where = ["--bind", "127.0.0.1", "--port", 0 if tls else self.port, "--dir", directory]
        if tls:
            where += ["--tls-port", self.port, "--tls-cert-file", tls[0], "--tls-key-file", tls[1]]
            where += ["--tls-ca-cert-file", tls[0], "--tls-auth-clients", "no"]
            where += ["--tls-replication", "yes"]
        if password:
            where += ["--requirepass", password, "--masterauth", password]
        command = ["redis-server", *where, "--save", "", *settings, *options]
        if sentinel_of:
            (file := directory / "sentinel.conf").write_text(
                f"sentinel monitor main 127.0.0.1 {sentinel_of.port} 1\n"
                "sentinel down-after-milliseconds main 2000\n"  # it asks once a second
                "sentinel failover-timeout main 3000\n"
                + f"sentinel auth-pass main {sentinel_of.password}\n"
                * bool(sentinel_of.password)
            )
            command = ["redis-server", file, "--sentinel", *where]
        super().__init__(command, directory / "redis.log")

    def is_ready(self):
        try:
            return self.client.ping()
        except redis.AuthenticationError:
            return True


class Service(Process):
    def __init__(self, directory, *options, store=None, key="a-key-for-a-real-process"):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.client = httpx.Client(
            base_url=self.url, headers=self.headers, timeout=60, trust_env=False
        )
        command = [sys.executable, "-m", "recourse_cli", "serve", directory, "--port", self.port]
        super().__init__(
            [*command, *options],
            directory.parent / f"service-{self.port}.log",
            {"RECOURSE_API_KEY": key, "RECOURSE_STORE": store or ""},
        )

    def is_ready(self):
        return self.client.get("/healthz").is_success
