//! The optimizing compiler's front and middle: bytecode to IR, the inliner and the passes.

#![forbid(unsafe_code)]

mod account;
mod field_uses;
pub mod fold;
mod parse;
pub mod passes;
mod scratch;

use std::fmt;

use abi::body::OptimizedBody;
use abi::profile::ProfileLayout;
use abi::question::Oracle;
use abi::{MethodId, Target};
pub use account::{Account, Call, Fate};
pub use field_uses::FieldAccesses;
use ir::Graph;
pub use parse::{is_forced, reached, reached_size};
use policy::strategy::Pass;
use policy::{Level, OptionError, Policy, ProfilingMode, Settings};
use serde::{Deserialize, Serialize};

/// The stack that a compiling thread needs, since the optimizer recurses as deeply as it inlines.
pub const STACK_SIZE: usize = 32 << 20;

/// What [`Error::TooLarge`] says.
pub const TOO_LARGE: &str = "it needs more memory than -Xjit:scratchSpaceLimit allows";

/// How to compile [`MethodId::ROOT`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
    /// Whether the body is for the cache or made by a server, which `restrictCachedCode` restricts.
    pub relocatable: bool,
}

/// The outcome of a compilation, whose `body` is a graph or machine code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// R46: even without inlining.
    TooLarge,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Graph(error) => error.fmt(out),
            Self::Backend(error) => error.fmt(out),
            Self::TooLarge => out.write_str(TOO_LARGE),
        }
    }
}

impl std::error::Error for Error {}

/// Checks that each `disable<Pass>` names a pass that can be left out.
pub fn check_settings(settings: &Settings) -> Result<(), OptionError> {
    let passes = passes::PASSES.iter().map(|pass| pass.info());
    settings.check_disabled_passes(&passes.chain([passes::CODE_GENERATION]).collect::<Vec<_>>())
}

/// Compiles the oracle's root method. Questions are repeated, so the oracle should be a `Session`.
pub fn compile(
    target: Target,
    oracle: &mut dyn Oracle,
    policy: &Policy,
    request: &Request,
) -> Result<Compiled, Error> {
    generate_code(target, build_graph(target, oracle, policy, request)?, policy, request)
}

/// Does the rest of [`compile`], after [`build_graph`].
pub fn generate_code(
    target: Target,
    Compiled { body: graph, profile, inlined, field_uses }: Compiled<Graph>,
    policy: &Policy,
    request: &Request,
) -> Result<Compiled, Error> {
    let registers = policy.settings.stress_choice(("registers", graph.nodes.len()), &[0, 0, 8, 64]);
    let body = backend::compile(
        stressed(target, policy),
        &graph,
        backend::Options { check: request.check, registers },
    )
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
    build(target, oracle, policy, request, None)
}

/// Like [`build_graph`], and tells what it did.
pub fn account_for(
    target: Target,
    oracle: &mut dyn Oracle,
    policy: &Policy,
    request: &Request,
) -> Result<(Compiled<Graph>, Account), Error> {
    let mut account = Account::default();
    Ok((build(target, oracle, policy, request, Some(&mut account))?, account))
}

/// Stress makes code for an older processor too, so that one machine runs what all of them would.
fn stressed(target: Target, policy: &Policy) -> Target {
    policy.settings.stress_choice("processor", &target.and_older()).unwrap_or(target)
}

fn build(
    target: Target,
    oracle: &mut dyn Oracle,
    policy: &Policy,
    request: &Request,
    account: Option<&mut Account>,
) -> Result<Compiled<Graph>, Error> {
    let target = stressed(target, policy);
    let subject = parse::Name(&oracle.method(MethodId::ROOT)).to_string();
    let options = passes::Options {
        level: request.level,
        mode: if request.profiling { policy.settings.profiling_mode() } else { ProfilingMode::None },
        may_speculate: request.may_speculate,
        check: request.check,
        plant_fault: policy.settings.tiers.plant_fault,
        vectors: ir::VectorUnit::of(target),
        prefers_pointers: target.isa() == abi::Isa::Ppc64le,
    };
    let is_traced = policy.settings.diagnostics.trace.iter().any(|pattern| pattern.matches(&subject));
    let trace = |stage: &str, graph: &Graph| {
        if is_traced {
            eprintln!("({}) {subject}, {stage}:\n{graph}", request.level);
        }
    };
    let mut context = parse::Context::new(target, policy, request);
    loop {
        context.calls = account.is_some().then(Vec::new);
        let Some(Compiled { body: folder, profile, inlined, .. }) = context.parse(oracle) else { continue };
        let (scratch, gate) = (context.scratch, &mut context.gate);
        let optimized = scratch.suffices_for(&folder.graph).then(|| {
            trace("parsed", &folder.graph);
            passes::optimize(folder, policy, &subject, options, gate).map_err(Error::Graph)
        });
        if let Some(body) = optimized.transpose()?.filter(|body| scratch.suffices_for(body)) {
            trace("optimized", &body);
            if let Some(account) = account {
                account.calls = context.calls.take().unwrap_or_default();
                account.transformations = policy.settings.passes.last_opt_transformation_index - gate.left();
            }
            let mut field_uses = field_uses::field_uses(&body);
            // H13: a report changes where objects lie, so bisecting must be able to leave it out.
            field_uses.retain(|_| gate.allows());
            return Ok(Compiled { field_uses, body, profile, inlined });
        }
        context.inline_less(&subject).ok_or(Error::TooLarge)?;
    }
}
