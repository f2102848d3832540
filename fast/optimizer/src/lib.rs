//! The optimizing compiler's front and middle: bytecode to IR, the inliner and the passes.

#![forbid(unsafe_code)]

mod field_uses;
pub mod fold;
mod parse;
pub mod passes;

use std::fmt;

use abi::body::OptimizedBody;
use abi::profile::ProfileLayout;
use abi::question::Oracle;
use abi::{MethodId, Target};
pub use field_uses::FieldAccesses;
use ir::Graph;
use policy::{Level, Policy, ProfilingMode};

/// How to compile [`MethodId::ROOT`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    pub level: Level,
    /// The bytecode index of the loop header at which the body is entered, if it is not entered by calls.
    pub loop_entry: Option<u32>,
    /// Whether the body fills a profile of its method.
    pub profiling: bool,
    /// Verifies the graph after each pass, and the register allocation.
    pub check: bool,
    /// Whether the body may make bets that deoptimize it when they are lost.
    pub may_speculate: bool,
    /// Whether the body may rely on the classes loaded so far, and on the targets of call sites.
    pub may_assume: bool,
}

/// The outcome of a compilation, whose `body` is a graph or machine code.
#[derive(Clone, Debug)]
pub struct Compiled<Body = OptimizedBody> {
    pub body: Body,
    /// Where the counters are, if profiling was asked for.
    pub profile: Option<ProfileLayout>,
    /// A method for each inlined call.
    pub inlined: Vec<MethodId>,
    /// The reference fields that the optimized code uses.
    pub field_uses: Vec<FieldAccesses>,
}

#[derive(Debug)]
pub enum Error {
    Graph(passes::BrokenGraph),
    Backend(backend::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Graph(error) => error.fmt(out),
            Self::Backend(error) => error.fmt(out),
        }
    }
}

impl std::error::Error for Error {}

/// Compiles the oracle's root method. Questions are repeated, so the oracle should be a `Session`.
pub fn compile(
    target: Target,
    oracle: &mut dyn Oracle,
    policy: &Policy,
    request: &Request,
) -> Result<Compiled, Error> {
    let Compiled { body: graph, profile, inlined, field_uses } =
        build_graph(target, oracle, policy, request)?;
    let registers = policy.settings.stress_choice(("registers", graph.nodes.len()), &[0, 0, 8, 64]);
    let body = backend::compile(target, &graph, backend::Options { check: request.check, registers })
        .map_err(Error::Backend)?;
    Ok(Compiled { body, profile, inlined, field_uses })
}

/// Does all of [`compile`] that comes before the back end.
pub fn build_graph(
    target: Target,
    oracle: &mut dyn Oracle,
    policy: &Policy,
    request: &Request,
) -> Result<Compiled<Graph>, Error> {
    let subject = parse::Name(&oracle.method(MethodId::ROOT)).to_string();
    let options = passes::Options {
        level: request.level,
        mode: if request.profiling { policy.settings.profiling_mode() } else { ProfilingMode::None },
        may_speculate: request.may_speculate,
        check: request.check,
        has_vectors: target == Target::X64(abi::X64Features { v3: true }),
    };
    let is_traced = policy.settings.diagnostics.trace.iter().any(|pattern| pattern.matches(&subject));
    let trace = |stage: &str, graph: &Graph| {
        if is_traced {
            eprintln!("({}) {subject}, {stage}:\n{graph}", request.level);
        }
    };
    let mut context = parse::Context::new(target, policy, request);
    loop {
        if let Some(Compiled { body: folder, profile, inlined, .. }) = context.parse(oracle) {
            trace("parsed", &folder.graph);
            let body = passes::optimize(folder, policy, &subject, options).map_err(Error::Graph)?;
            trace("optimized", &body);
            return Ok(Compiled { field_uses: field_uses::field_uses(&body), body, profile, inlined });
        }
    }
}
