"""Each job of Scale.java at a size and at ten times that: its cost may grow no faster than the job."""

from __future__ import annotations

from collections.abc import Sequence

from hosting import Failure, Vm

from .programs import Outcome, Programs

# The larger sizes. Those of one class or method are near the limits of the format.
SIZES = {
    "threads": 10_000,
    "classes": 100_000,
    "loaders": 50_000,
    "lambdas": 50_000,
    "members": 12_000,
    "interfaces": 6_000,
    "branches": 7_000,
    "handlers": 4_000,
    "locks": 4_000,
    "locals": 3_000,
    "jars": 5_000,
    "frames": 1_000_000,
    "heap": 8_192,
}
# Linear growth is 10 and quadratic 100. The slack covers what starts only in a longer run, such as the JIT.
MOST_GROWTH, SLACK_SECONDS, SLACK_MIB = 20, 0.5, 64


def run(programs: Programs, vm: Vm, job: str, size: int) -> Outcome:
    options = ["-Xshareclasses:none"] if vm == programs.scorch else []
    if job == "heap":
        options.append("-Xmx10g")
    if job == "jars":
        programs.run(programs.hotspot, "Scale", "writeJars", str(size))
        options.append("@class-path")
    return programs.run(vm, *options, "Scale", job, str(size))


def is_proportional(costs: Sequence[float], slack: float) -> bool:
    least, tenth, whole = costs
    return whole - least <= MOST_GROWTH * max(0, tenth - least) + slack


def soak(programs: Programs, jobs: Sequence[str]) -> None:
    print("Seconds of CPU time, and in brackets the peak of resident MiB.\n")
    print("| Job | Size | At a tenth | At that size | HotSpot |")
    print("|---|" + "--:|" * 4)
    faults = []
    for job in jobs:
        size = SIZES[job]
        ours = [run(programs, programs.scorch, job, part) for part in (1, size // 10, size)]
        theirs = run(programs, programs.hotspot, job, size)
        cells = [f"{it.cpu_seconds:.2f} ({it.peak_mib:.0f})" for it in (*ours[1:], theirs)]
        print(f"| {job} | {size:,} | {' | '.join(cells)} |", flush=True)
        if ours[-1].output != theirs.output:
            faults.append(f"{job} gives {ours[-1].output!r}, and on HotSpot {theirs.output!r}")
        if not is_proportional([it.cpu_seconds for it in ours], SLACK_SECONDS):
            faults.append(f"the time of {job} grows too fast")
        if not is_proportional([it.peak_mib for it in ours], SLACK_MIB):
            faults.append(f"the memory of {job} grows too fast")
    if faults:
        raise Failure("\n".join(faults))
