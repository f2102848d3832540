//! The passes, and the pipeline that runs a level's strategy over a graph.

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
mod select;
mod ssa;
mod strategies;
mod sweep;
mod thread;
mod unroll;
mod unswitch;
mod vectorize;

use std::fmt;

use abi::body::Speculation;
use ir::{BlockId, Graph, Op, Table, VerifyError};
use policy::strategy::{Compilation, Entry, Facts, Freshness, Gate, Pass as _, Requests, State};
use policy::{Level, Policy, ProfilingMode};
pub use strategies::{CODE_GENERATION, PASSES, Pass, strategy};

use crate::fold::Folder;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub level: Level,
    pub mode: ProfilingMode,
    pub may_speculate: bool,
    /// The back end can lower `Op::VectorLoop`.
    pub has_vectors: bool,
    /// Addresses have no scaled index, so a loop is better with stepping pointers and a count.
    pub prefers_pointers: bool,
    /// Verify the graph at the start and after each pass.
    pub check: bool,
}

/// A graph that failed its check.
#[derive(Debug)]
pub struct BrokenGraph {
    pass: &'static str,
    error: VerifyError,
    graph: String,
}

impl fmt::Display for BrokenGraph {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "the graph is broken after {}: {}\n{}", self.pass, self.error, self.graph)
    }
}

impl std::error::Error for BrokenGraph {}

/// Runs the strategy of the level. `subject` names the method in the decision log.
pub fn optimize(
    folder: Folder,
    policy: &Policy,
    subject: &str,
    options: Options,
) -> Result<Graph, BrokenGraph> {
    run_strategy(folder, policy, subject, options, strategy(options.level))
}

pub fn run_strategy(
    folder: Folder,
    policy: &Policy,
    subject: &str,
    options: Options,
    strategy: &[Entry<Pass>],
) -> Result<Graph, BrokenGraph> {
    // Whatever the strategy, the graph is as the parser leaves it.
    let mut analyses = Freshness::default();
    analyses.run(strategies::PARSING.info());
    let mut context = Context { folder, options, gate: Gate::new(&policy.settings), analyses };
    edit::remove_unreachable(&mut context.folder.graph);
    policy.walk(subject, strategy, &mut context)?;
    Ok(context.folder.graph)
}

/// What a pass works on.
struct Context<'a> {
    folder: Folder<'a>,
    options: Options,
    gate: Gate,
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
        let is_in_order = self.analyses.run(pass.info());
        assert!(
            is_in_order || !self.options.check,
            "{} consumes an analysis that is not valid",
            pass.info().name
        );
        if (pass.run)(self) {
            pass.requests.iter().for_each(|name| requests.request(name));
        }
        let graph = &self.folder.graph;
        let verdict = if self.options.check { ir::verify(graph) } else { Ok(()) };
        verdict.map_err(|error| BrokenGraph { pass: pass.info().name, error, graph: graph.to_string() })
    }
}
