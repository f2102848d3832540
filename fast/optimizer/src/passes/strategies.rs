//! The table of passes, and the order in which each level runs them.

use policy::Level;
use policy::strategy::Condition::*;
use policy::strategy::{self, Analyses, Entry, Group, PassInfo};

use super::*;

/// Every cycle has a poll, whose site the guards that leave a loop take.
const LOOP_POLLS: Analyses = 1;
/// Stores lack the barriers that are needless while no safepoint or store moves.
const ELIDED_BARRIERS: Analyses = 1 << 1;

/// S22: those of the `wanted` analyses that are true of the graph.
pub(super) fn recompute(graph: &Graph, wanted: Analyses) -> Analyses {
    let tests =
        [(LOOP_POLLS, polls::are_in_every_cycle as fn(&Graph) -> bool), (ELIDED_BARRIERS, barriers::suffice)];
    tests.into_iter().filter(|&(bit, holds)| wanted & bit != 0 && holds(graph)).map(|(bit, _)| bit).sum()
}

#[derive(Clone, Copy)]
pub struct Pass {
    info: PassInfo,
    /// Gives whether it left work for the passes that it `requests`.
    pub(super) run: fn(&mut Context) -> bool,
    pub(super) requests: &'static [&'static str],
}

impl strategy::Pass for Pass {
    fn info(self) -> PassInfo {
        self.info
    }
}

impl Pass {
    const fn new(name: &'static str, run: fn(&mut Context) -> bool) -> Self {
        Self { info: PassInfo { preserves: LOOP_POLLS, ..PassInfo::optional(name) }, run, requests: &[] }
    }

    const fn requesting(self, requests: &'static [&'static str]) -> Self {
        Self { requests, ..self }
    }

    pub const fn declaring(self, produces: Analyses, consumes: Analyses, preserves: Analyses) -> Self {
        Self { info: PassInfo { produces, consumes, preserves, ..self.info }, ..self }
    }
}

const NUMBERING: &str = "valueNumbering";

/// Stands for the parser, which has made the polls.
pub const PARSING: Pass = Pass {
    info: PassInfo { produces: LOOP_POLLS, ..PassInfo::required("parsing") },
    run: |_| false,
    requests: &[],
};
const CONTROL: Pass = Pass::new("controlFlow", control::run);
const DEAD_CODE: Pass = Pass::new("deadCode", dead_code::run).requesting(&[NUMBERING]);
const VALUE_NUMBERING: Pass = Pass::new(NUMBERING, sweep::run);
const THREADING: Pass = Pass::new("jumpThreading", thread::run).requesting(&[NUMBERING, "jumpThreading"]);
const ESCAPE: Pass = Pass::new("escapeAnalysis", escape::run).requesting(&[NUMBERING, "escapeAnalysis"]);
const SINKING: Pass = Pass::new("allocationSinking", escape::sink::run);
const CHECKPOINTS: Pass = Pass::new("checkpointRemoval", |context| {
    escape::sink::remove_checkpoints(&mut context.folder.graph);
    false
});
const LOOP_MOTION: Pass = Pass::new("loopMotion", hoist::run).declaring(0, LOOP_POLLS, LOOP_POLLS);
const PEELING: Pass = Pass::new("loopPeeling", peel::run).requesting(&["loopMotion"]);
const UNSWITCHING: Pass =
    Pass::new("loopUnswitching", unswitch::run).requesting(&["loopMotion", "loopUnswitching"]);
const SELECTS: Pass = Pass::new("selects", select::run).requesting(&[NUMBERING, "controlFlow"]);
const POLLS: Pass = Pass::new("pollRemoval", polls::run).declaring(0, LOOP_POLLS, 0);
const STREAMS: Pass = Pass::new("streams", streams::run)
    .requesting(&[NUMBERING, "deadCode"])
    .declaring(0, LOOP_POLLS, LOOP_POLLS);
const VECTORS: Pass = Pass::new("vectorization", vectorize::run);
const UNROLLING: Pass = Pass::new("loopUnrolling", unroll::run).requesting(&[NUMBERING]);
const LOWERING: Pass = Pass::new("lowering", sweep::run_last);
const BACKOFF: Pass = Pass::new("backoff", backoff::run);
const POINTERS: Pass = Pass::new("strengthReduction", pointers::run);
const BARRIERS: Pass = Pass::new("barrierRemoval", barriers::run).declaring(ELIDED_BARRIERS, 0, 0);

/// What the back end declares.
pub const CODE_GENERATION: PassInfo =
    PassInfo { consumes_optionally: ELIDED_BARRIERS, ..PassInfo::required("codeGeneration") };

pub const PASSES: &[Pass] = &[
    CONTROL,
    DEAD_CODE,
    VALUE_NUMBERING,
    THREADING,
    ESCAPE,
    SINKING,
    CHECKPOINTS,
    LOOP_MOTION,
    PEELING,
    UNSWITCHING,
    SELECTS,
    STREAMS,
    VECTORS,
    UNROLLING,
    POLLS,
    LOWERING,
    BACKOFF,
    POINTERS,
    BARRIERS,
];

type Entries = &'static [Entry<'static, Pass>];

const fn pass(pass: Pass) -> Entry<'static, Pass> {
    Entry::pass(pass)
}

/// Each round frees the objects that those of the round before held.
static OBJECTS: Group<Pass> = Group {
    name: "objects",
    repeats: true,
    entries: &[
        pass(DEAD_CODE),
        pass(VALUE_NUMBERING).when(&[IfEnabled]),
        pass(SINKING).when(&[IfNews]),
        pass(ESCAPE).when(&[IfNews]),
    ],
};

static BRANCHES: Group<Pass> = Group {
    name: "branches",
    repeats: true,
    entries: &[pass(CONTROL), pass(VALUE_NUMBERING).when(&[IfEnabled]), pass(THREADING)],
};

static SEGMENTS: Group<Pass> = Group {
    name: "segments",
    repeats: false,
    entries: &[pass(STREAMS), pass(VALUE_NUMBERING).when(&[IfEnabled]), pass(DEAD_CODE).when(&[IfEnabled])],
};

/// The shapes that these leave are no longer those that the loop passes know.
static LAST_LOOP_PASSES: Group<Pass> = Group {
    name: "lastLoopPasses",
    repeats: false,
    entries: &[
        pass(DEAD_CODE),
        pass(CONTROL),
        Entry::group(&SEGMENTS),
        pass(VECTORS),
        pass(UNROLLING),
        // The copies' counters become sums with the first, so that the new loop counts too.
        pass(VALUE_NUMBERING).when(&[IfEnabled]),
        pass(POLLS).last_run(),
    ],
};

static FINISH: Group<Pass> = Group {
    name: "finish",
    repeats: false,
    entries: &[
        pass(LOWERING).last_run(),
        pass(DEAD_CODE),
        pass(CONTROL).when(&[IfMoreThanOneBlock]),
        pass(BACKOFF).when(&[IfLoops]).last_run(),
        pass(POINTERS).when(&[IfMoreThanOneBlock]).last_run(),
        pass(BARRIERS).last_run(),
    ],
};

static WARM: Entries = &[
    pass(PARSING),
    pass(DEAD_CODE),
    Entry::group(&BRANCHES).when(&[IfMoreThanOneBlock]),
    Entry::group(&OBJECTS).when(&[IfNews]),
    pass(LOOP_MOTION).when(&[IfLoops]),
    pass(SELECTS).when(&[IfMoreThanOneBlock]),
    // Only a loop of one block is vectorized.
    pass(CONTROL).when(&[IfLoops, IfEnabled]),
    Entry::group(&SEGMENTS).when(&[IfLoops]),
    pass(VECTORS).when(&[IfLoops]),
    pass(POLLS).when(&[IfLoops]).last_run(),
    Entry::group(&FINISH),
];

static HOT: Entries = &[
    pass(PARSING),
    pass(DEAD_CODE),
    pass(VALUE_NUMBERING),
    Entry::group(&BRANCHES).when(&[IfMoreThanOneBlock]),
    Entry::group(&OBJECTS).when(&[IfNews]),
    pass(CHECKPOINTS).last_run(),
    pass(SELECTS).when(&[IfMoreThanOneBlock]),
    Entry::group(&BRANCHES).when(&[IfMoreThanOneBlock]),
    pass(LOOP_MOTION).when(&[IfLoops]),
    pass(UNSWITCHING).when(&[IfLoops]),
    pass(LOOP_MOTION).when(&[IfLoops, IfEnabled]),
    // For a second invariant branch, which often became one only when the first was gone.
    pass(UNSWITCHING).when(&[IfLoops, IfEnabled]),
    pass(LOOP_MOTION).when(&[IfLoops, IfEnabled]),
    pass(PEELING).when(&[IfLoops]),
    pass(DEAD_CODE).when(&[IfLoops]),
    pass(LOOP_MOTION).when(&[IfLoops, IfEnabled]),
    pass(SELECTS).when(&[IfMoreThanOneBlock]),
    Entry::group(&LAST_LOOP_PASSES).when(&[IfLoops]),
    Entry::group(&FINISH),
];

pub fn strategy(level: Level) -> Entries {
    if level <= Level::Warm { WARM } else { HOT }
}
