"""Tomcat under wrk, while its application is deployed again and again."""

from __future__ import annotations

import http.client
import math
import shutil
import signal
import subprocess
import time
import zipfile
from pathlib import Path
from typing import NamedTuple

import hosting
from hosting import TIMEOUT, Failure, Run

SHOP = Path(__file__).parent / "shop"
PAGE = "/shop/index.jsp?lines=20"
# Eight connections with this pause make about 400 requests a second.
PAUSE_MS = 20
# These come at once, so that the JIT has seen a deployment's code before anything is compared.
WARM_UP_DEPLOYMENTS = 30
MIB = 1 << 20


class Sample(NamedTuple):
    resident: float
    heap: float
    code: float
    non_heap: float
    classes: float
    descriptors: float


# What the second half of a run may add. A loader that stays behind holds 11 classes.
ALLOWED_GROWTH = Sample(resident=16, heap=2, code=2, non_heap=2, classes=60, descriptors=8)


class Server:
    def __init__(self, run: Run, pid: int, port: int) -> None:
        self.run, self.process, self.port = run, Path(f"/proc/{pid}"), port
        self.release = 0
        self.deployments: list[range] = []
        """The seconds of each."""

    def get(self, path: str) -> str:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            body = response.read().decode()
        except OSError as error:
            raise Failure(f"{path}: {error}") from None
        finally:
            connection.close()
        if response.status != 200:
            raise Failure(f"{path}: status {response.status}\n{body}")
        return body

    def deploy(self) -> None:
        """Each release has a page of its own, so no class of it is in Scorch's cache."""
        self.release += 1
        started = time.time()
        page = (SHOP / "index.jsp").read_text().replace("RELEASE", str(self.release))
        with zipfile.ZipFile(self.run.folder / "shop.war", "w") as war:
            war.writestr("index.jsp", page)
            war.write(self.run.folder / "shop.jar", "WEB-INF/lib/shop.jar")
        (self.run.folder / "shop.war").replace(self.run.folder / "tomcat/webapps/shop.war")
        self.get("/control.jsp?deploy")
        if f"in release {self.release}." not in self.get(PAGE):
            raise Failure(f"release {self.release} is not being served")
        self.deployments.append(range(int(started), math.ceil(time.time())))

    def sample(self, collect: bool) -> Sample:
        words = self.get("/control.jsp?collect" if collect else "/control.jsp").split()
        heap, code, non_heap, classes = map(int, words)
        status = (self.process / "status").read_text()
        resident = int(status.split("VmRSS:")[1].split()[0]) << 10
        descriptors = len(list((self.process / "fd").iterdir()))
        sample = Sample(resident / MIB, heap / MIB, code / MIB, non_heap / MIB, classes, descriptors)
        cells = [f"{self.release}{', collected' if collect else ''}"]
        cells += [f"{size:.1f}" for size in sample[:4]] + [str(count) for count in sample[4:]]
        print(f"| {' | '.join(cells)} |", flush=True)
        return sample

    def keep_deploying(self, count: int, interval: float) -> Sample:
        """Only the last sample follows a collection, so that the VM has to unload by itself."""
        started = time.monotonic()
        for number in range(1, count + 1):
            self.deploy()
            time.sleep(max(0, started + number * interval - time.monotonic()))
            if number % math.ceil(count / 6) == 0:
                self.sample(collect=False)
        return self.sample(collect=True)


def check_responses(report: str, deployments: list[range]) -> None:
    lines = [line.split() for line in report.splitlines()]
    wrong = [(int(line[1]), line[2]) for line in lines if line[:1] == ["wrong"]]
    totals = [line[1:] for line in lines if line[:1] == ["totals"]]
    if not totals:
        raise Failure(f"wrk gave no totals:\n{report}")
    requests, broken = map(int, totals[0])
    busy = {second for seconds in deployments for second in seconds}
    outside = [status for second, status in wrong if second not in busy]
    print(
        f"\n{requests} requests. {len(wrong) - len(outside)} failed during the {len(busy)} seconds"
        f" with a deployment, and {len(outside)} at other times. {broken} socket errors."
    )
    if outside or broken or requests == len(wrong):
        raise Failure(f"requests failed, with the statuses {sorted(set(outside))}")


def soak(run: Run, deployments: int, interval: float) -> None:
    run.call("javac", "-d", "shop", str(SHOP / "Basket.java"))
    run.call("jar", "cf", "shop.jar", "-C", "shop", ".")
    shutil.copy(SHOP / "control.jsp", run.folder / "tomcat/webapps/ROOT")
    report = run.folder / "responses"
    print("| Deployments | Resident MiB | Heap | Code | Non-heap | Classes | Descriptors |")
    print("|---|" + "--:|" * 6)
    with hosting.tomcat_server(run) as (process, port), report.open("wb") as sink:
        server = Server(run, process.pid, port)
        server.deploy()
        seconds = math.ceil(2 * deployments * interval) + 2 * TIMEOUT
        options = f"-t1 -c8 -d{seconds} --timeout {TIMEOUT} -s".split()
        url = f"http://127.0.0.1:{port}{PAGE}"
        command = ["wrk", *options, str(SHOP / "load.lua"), url, "--", str(PAUSE_MS)]
        with subprocess.Popen(command, stdout=sink) as load:
            try:
                for _ in range(WARM_UP_DEPLOYMENTS - 1):
                    server.deploy()
                half, end = (server.keep_deploying(deployments // 2, interval) for _ in range(2))
                if load.poll() is not None:
                    raise Failure("wrk ended early")
            finally:
                load.send_signal(signal.SIGINT)
    check_responses(report.read_text(), server.deployments)
    for name, before, after, allowed in zip(Sample._fields, half, end, ALLOWED_GROWTH, strict=True):
        if after - before > allowed:
            raise Failure(f"{name} grew from {before:.1f} to {after:.1f} in the second half")
