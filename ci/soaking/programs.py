"""Running the programs of conformance/tests/limits on both VMs."""

from __future__ import annotations

import os
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

from hosting import ROOT, Failure, Vm

FORGE = "--add-exports=java.base/jdk.internal.org.objectweb.asm=ALL-UNNAMED"
LONGEST_RUN = 1800


@dataclass(frozen=True)
class Outcome:
    output: str
    errors: str
    cpu_seconds: float
    peak_mib: float


class Programs:
    def __init__(self, scorch: Vm, hotspot: Vm, folder: Path) -> None:
        self.scorch, self.hotspot, self.folder = scorch, hotspot, folder
        self.jar = folder / "limits.jar"
        subprocess.run([ROOT / "conformance/tests/limits/build", self.jar], check=True)

    def run(self, vm: Vm, *arguments: str) -> Outcome:
        """It must succeed. Runs share Scorch's cache unless they turn it off."""
        command = [str(vm.home / "bin/java"), FORGE, "-cp", str(self.jar), *arguments]
        output, errors = self.folder / "output", self.folder / "errors"
        environment = {"LANG": "C.UTF-8", "XDG_CACHE_HOME": str(self.folder / "cache")}
        with output.open("wb") as out, errors.open("wb") as err:
            process = subprocess.Popen(command, cwd=self.folder, env=environment, stdout=out, stderr=err)
        watchdog = threading.Timer(LONGEST_RUN, process.kill)
        watchdog.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            watchdog.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        texts = [path.read_text(errors="replace") for path in (output, errors)]
        if process.returncode != 0:
            ends = "".join(text[-3000:] for text in texts)
            raise Failure(f"status {process.returncode} from {' '.join(command)}\n{ends}")
        return Outcome(texts[0], texts[1], usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
