"""Loading, unloading, redefinition, deoptimization and collection, racing with running code."""

from __future__ import annotations

from hosting import Failure

from .programs import Programs

EAGER = "-Xjit:count=2,warmCount=200,profilingCount=200,reprofileCount=50"


def soak(programs: Programs, worlds: int, seed: int) -> None:
    for options in [
        "-Xmixed",
        # This run starts from the code that the first has cached.
        "-Xmixed",
        f"-Xcheck:jit {EAGER}",
        f"-Xcheck:jit -Xjit:stress={seed}",
        f"-Xcheck:gc=4m {EAGER}",
        f"-Xmx32m -XX:ReservedCodeCacheSize=1m {EAGER}",
    ]:
        agent = f"-javaagent:{programs.jar}"
        outcome = programs.run(programs.scorch, *options.split(), agent, "Races", str(worlds), "10000")
        if outcome.output != "all unloaded: [true]\n":
            raise Failure(f"with {options}:\n{outcome.output}{outcome.errors}")
        print(f"{options}: {outcome.errors.strip()}", flush=True)
