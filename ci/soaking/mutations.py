"""Damaged class files of the workloads, defined and linked on both VMs."""

from __future__ import annotations

import shlex
import subprocess
from collections import Counter

from hosting import ROOT, Failure

from .programs import Programs

BATCH = 25_000
# At version 50 HotSpot accepts such a class if it happens to meet a lesser fault in another method first.
UNDECODABLE = "ClassFormatError StackMapTable format error"


def class_path() -> str:
    """The jars of all workloads."""
    command = [str(ROOT / "ci/workloads/compare"), "--print", "--install", "--vm", "java"]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    paths = (words[words.index("-cp") + 1] for words in map(shlex.split, lines))
    return ":".join(dict.fromkeys(jar for path in paths for jar in path.split(":")))


def soak(programs: Programs, count: int, seed: int) -> None:
    jars, faults = class_path(), []
    verdicts: Counter[tuple[str, str]] = Counter()
    for first in range(seed * count, (seed + 1) * count, BATCH):
        arguments = ["Mutations", str(first), str(min(BATCH, (seed + 1) * count - first)), jars]
        ours, theirs = (
            programs.run(vm, "-XX:TieredStopAtLevel=1", *arguments).output.splitlines()
            for vm in (programs.scorch, programs.hotspot)
        )
        for lines in zip(ours, theirs, strict=True):
            own, other = (line.split()[2] for line in lines)
            verdicts[own, other] += 1
            # Which of a class's faults is reported is unspecified.
            if own != other and "accepted" in (own, other) and UNDECODABLE not in lines[0]:
                faults.append("Scorch:  {}\nHotSpot: {}".format(*(line[:300] for line in lines)))
    print("| Scorch | HotSpot | Mutants |\n|---|---|--:|")
    for (own, other), number in verdicts.most_common():
        print(f"| {own} | {other} | {number:,} |")
    if faults:
        raise Failure("\n".join([f"{len(faults)} verdicts differ", *faults[:50]]))
