//! The passes, and the pipeline that runs a level's strategy over a graph.

mod backoff;
mod barriers;
mod control;
mod dead_code;
mod duplicate;
mod edit;
mod escape;
mod hoist;
mod loops;
mod peel;
mod pointers;
mod polls;
mod predicate;
mod progression;
mod select;
mod ssa;
mod strategies;
mod streams;
mod sweep;
mod thread;
mod unroll;
mod unswitch;
mod vectorize;

use std::fmt;

use abi::body::Speculation;
pub use escape::sink::MOST_SHARE as MOST_SINKING_SHARE;
use ir::{BlockId, Graph, Op, Table};
use policy::strategy::{
    Compilation, Entry, Facts, Freshness, Gate, Pass as _, Requests, State, Violation, check,
};
use policy::{Level, Policy, ProfilingMode};
pub use strategies::{CODE_GENERATION, PARSING, PASSES, Pass, strategy};

use crate::fold::Folder;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub level: Level,
    pub mode: ProfilingMode,
    pub may_speculate: bool,
    /// What the back end can do in an `Op::VectorLoop`.
    pub vectors: Option<ir::VectorUnit>,
    /// Addresses have no scaled index, so a loop is better with stepping pointers and a count.
    pub prefers_pointers: bool,
    /// After each pass, verify the graph and what the pass declares.
    pub check: bool,
    /// `-Xjit:plantFault`.
    pub plant_fault: bool,
}

/// A graph that failed its check.
#[derive(Debug)]
pub struct BrokenGraph {
    pass: &'static str,
    error: String,
    graph: String,
}

impl fmt::Display for BrokenGraph {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "the graph is broken after {}: {}\n{}", self.pass, self.error, self.graph)
    }
}

impl std::error::Error for BrokenGraph {}

/// Runs the strategy of the level. `subject` names the method in the decision log.
pub fn optimize<'a>(
    folder: Folder<'a>,
    policy: &Policy,
    subject: &str,
    options: Options,
    gate: &'a mut Gate,
) -> Result<Graph, BrokenGraph> {
    let strategy = Checked(strategy(options.level));
    strategy.run(folder, policy, subject, options, gate)
}

/// A strategy whose order is sound. A test shows that of each level's.
pub struct Checked<'s>(&'s [Entry<'s, Pass>]);

impl<'s> Checked<'s> {
    /// S21: checks a custom strategy, which starts with [`PARSING`].
    pub fn new(strategy: &'s [Entry<'s, Pass>]) -> Result<Self, Violation> {
        check(strategy, CODE_GENERATION).first().map_or(Ok(Self(strategy)), |&violation| Err(violation))
    }

    pub fn run<'a>(
        &self,
        folder: Folder<'a>,
        policy: &Policy,
        subject: &str,
        options: Options,
        gate: &'a mut Gate,
    ) -> Result<Graph, BrokenGraph> {
        let mut context = Context { folder, options, gate, analyses: Freshness::default() };
        edit::remove_unreachable(&mut context.folder.graph);
        policy.walk(subject, self.0, &mut context)?;
        escape::unmark_boxes(&mut context.folder.graph);
        escape::sink::remove_checkpoints(&mut context.folder.graph);
        Ok(context.folder.graph)
    }
}

/// What a pass works on.
struct Context<'a> {
    folder: Folder<'a>,
    options: Options,
    gate: &'a mut Gate,
    analyses: Freshness,
}

impl Context<'_> {
    /// How often a test that was moved out of this loop has failed. Very often, if none may be moved.
    fn lost_loop_bets(&mut self, shape: loops::Shape) -> u32 {
        let graph = &self.folder.graph;
        let site = shape.poll(graph).and_then(|poll| graph[poll].site).filter(|_| self.options.may_speculate);
        let Some(state) = site.map(|site| graph.states[graph.sites[site].state]) else { return u32::MAX };
        let failures = self.folder.oracle.failures(state.method);
        let bet = (state.bytecode_index, Speculation::LoopPredicate);
        let lost = failures.iter().find(|failure| (failure.bytecode_index, failure.speculation) == bet);
        lost.map_or(0, |failure| failure.count)
    }
}

impl Compilation<Pass> for Context<'_> {
    type Error = BrokenGraph;

    fn state(&self) -> State {
        let graph = &self.folder.graph;
        let mut facts = Facts::empty();
        facts.set(Facts::MANY_BLOCKS, !graph[BlockId::ENTRY].successors.is_empty());
        let mut is_seen = Table::filled(graph.blocks.len(), false);
        let mut work = vec![BlockId::ENTRY];
        while let Some(block) = work.pop() {
            for &node in &graph[block].nodes {
                facts |= match graph[node].op {
                    Op::Poll(abi::runtime::RuntimeCall::LoopPoll) => Facts::LOOPS,
                    Op::New { .. } | Op::NewArray { .. } => Facts::NEWS,
                    Op::Lock => Facts::MONITORS,
                    Op::Catch => Facts::HANDLERS,
                    _ => Facts::empty(),
                };
            }
            work.extend(
                graph[block].successors.iter().filter(|&&next| !std::mem::replace(&mut is_seen[next], true)),
            );
        }
        State { mode: self.options.mode, facts }
    }

    fn run(&mut self, pass: Pass, _: u32, requests: &mut Requests) -> Result<(), BrokenGraph> {
        let (info, check) = (pass.info(), self.options.check);
        let held = if check { strategies::recompute(&self.folder.graph, info.preserves) } else { 0 };
        if (pass.run)(self) {
            pass.requests.iter().for_each(|name| requests.request(name));
        }
        if !check {
            return Ok(());
        }
        // S22: a declaration can be wrong.
        let graph = &self.folder.graph;
        let error = match ir::verify(graph) {
            Err(error) => error.to_string(),
            Ok(()) if !self.analyses.run(info) => "it consumes an analysis that is not valid".to_owned(),
            Ok(()) => match held & !strategies::recompute(graph, held) {
                0 => return Ok(()),
                lost => format!("it does not preserve analysis {}", lost.trailing_zeros()),
            },
        };
        Err(BrokenGraph { pass: info.name, error, graph: graph.to_string() })
    }
}
