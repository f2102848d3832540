"""Running Debian's Java programs on a chosen JDK folder: what ci/dropin and ci/soak share."""

from __future__ import annotations

import argparse
import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

ROOT = Path(__file__).resolve().parent.parent
PROJECT = ROOT / "ci/dropin-project"
TOMCAT = Path("/usr/share/tomcat10")
TOMCAT_PACKAGES = "tomcat10-common tomcat10-user wrk"
TIMEOUT = 300


class Failure(Exception):
    pass


@dataclass(frozen=True)
class Run:
    """A fresh copy of the project, and the environment that selects a VM."""

    folder: Path
    environment: dict[str, str]
    log: IO[bytes]

    @contextlib.contextmanager
    def start(
        self, *command: str, pass_fds: Sequence[int] = (), **variables: str
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Whatever is left of the command's process group ends with the block."""
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment | variables,
            stdin=subprocess.DEVNULL,
            stdout=self.log,
            stderr=self.log,
            pass_fds=pass_fds,
            start_new_session=True,
        )
        try:
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(30)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def output(self) -> bytes:
        return Path(self.log.name).read_bytes()

    def call(self, *command: str, **variables: str) -> None:
        with self.start(*command, pass_fds=(), **variables) as process:
            # `wait` with a timeout polls, which would blur the times.
            signal.signal(signal.SIGALRM, time_out)
            signal.alarm(TIMEOUT)
            try:
                status = process.wait()
            finally:
                signal.alarm(0)
        if status != 0:
            raise Failure(f"{command[0]} ended with status {status}")


def time_out(*_: object) -> None:
    raise Failure(f"no end after {TIMEOUT} s")


@dataclass(frozen=True)
class Vm:
    name: str
    home: Path


def add_binaries_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--binaries",
        type=Path,
        metavar="DIR",
        help="the folder of Scorch's programs (default: build them in target/release)",
    )


def set_up(packages: Iterable[str], binaries: Path | None, *crates: str) -> Path:
    """Installs the packages, and builds the crates unless they are given. Returns their folder."""
    subprocess.run([ROOT / "ci/setup", "build", *packages], check=True, stdout=sys.stderr)
    if not binaries:
        selection = [f"--package={crate}" for crate in crates]
        subprocess.run(["cargo", "build", "--release", *selection], check=True, cwd=ROOT)
    return (binaries or ROOT / "target/release").resolve()


def scorch_and_hotspot(binaries: Path, home: Path) -> tuple[Vm, Vm]:
    """Makes a Scorch home at `home`."""
    subprocess.run([binaries / "scorch-tool", "home", home], check=True, stdout=subprocess.DEVNULL)
    return Vm("Scorch", home), Vm("OpenJDK", Path((home / "lib/original-jdk").read_text()))


@contextlib.contextmanager
def fresh_run(vm: Vm, user: Path) -> Iterator[Run]:
    """One run, by the user whose home folder is `user`. A failure gets the output."""
    folder, log = user / "project", user / "log"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(PROJECT, folder)
    environment = {
        "LANG": "C.UTF-8",
        "HOME": str(user),
        "JAVA_HOME": str(vm.home),
        "PATH": f"{vm.home}/bin:/usr/bin:/bin",
        "JAVA_TOOL_OPTIONS": f"-Duser.home={user}",
    }
    try:
        with log.open("wb") as sink:
            yield Run(folder, environment, sink)
    except Failure as failure:
        raise Failure(f"on {vm.name}: {failure}\n{log.read_text(errors='replace')}") from None


@contextlib.contextmanager
def tomcat_server(run: Run) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    """The VM's process, and its port on loopback."""
    base = run.folder / "tomcat"
    for name in ["web.xml", "catalina.properties"]:
        shutil.copy(TOMCAT / "skel/conf" / name, base / "conf")
    (base / "temp").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with run.start(
        str(TOMCAT / "bin/catalina.sh"),
        "run",
        pass_fds=(),
        CATALINA_BASE=str(base),
        CATALINA_OPTS=f"-Dhttp.port={port}",
    ) as server:
        deadline = time.monotonic() + TIMEOUT
        while b"Server startup in" not in run.output():
            if server.poll() is not None or time.monotonic() > deadline:
                raise Failure("Tomcat did not start")
            time.sleep(0.01)
        yield server, port
