//! A compilation's calls, each with the rule and the numbers that settled it.

use std::collections::HashMap;
use std::sync::Arc;

use abi::{ClassId, MethodId};
use journal::{JavaMethod, Legend};
use optimizer::{Account, Call, Fate};
use policy::inlining::{Candidate, Fit, Guard, Miss, Reason, Site, Target, Targets, Verdict};
use policy::settings::Inlining;
use policy::{Decision, Settings};

use super::story::{counted, percent};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Inlined,
    Intrinsic,
    Native,
    Refused,
    /// A dispatched call for the receivers that no target takes.
    Dispatched,
    Megamorphic,
}

impl Outcome {
    pub fn word(self) -> &'static str {
        match self {
            Self::Inlined => "inlined",
            Self::Intrinsic => "intrinsic",
            Self::Native => "native",
            Self::Refused => "refused",
            Self::Dispatched | Self::Megamorphic => "virtual",
        }
    }
}

pub struct Node {
    pub depth: usize,
    pub caller: Arc<JavaMethod>,
    pub bytecode_index: u32,
    pub callee: Arc<JavaMethod>,
    /// Runs for each entry of the body.
    pub frequency: f32,
    pub outcome: Outcome,
    pub why: String,
    /// How the callee was singled out, if the call is dispatched.
    pub guard: Option<String>,
    /// The settings under which the policy would inline it.
    pub remedy: Option<String>,
}

impl Node {
    pub fn place(&self) -> String {
        self.caller
            .source_at(self.bytecode_index)
            .unwrap_or_else(|| self.caller.position(self.bytecode_index))
    }
}

/// A dispatched call, and those of its targets that are yet to come.
type OpenDispatch<'a> = (&'a Call, &'a Targets<ClassId, MethodId>, &'a [Target<ClassId, MethodId>]);

pub fn tree(account: &Account, legend: &Legend, settings: &Settings) -> Vec<Node> {
    let mut nodes = Vec::new();
    // The last at each depth.
    let mut open: HashMap<usize, OpenDispatch<'_>> = HashMap::new();
    for call in &account.calls {
        let (outcome, why, remedy) = match &call.fate {
            Fate::Dispatched(site, chosen) => {
                open.insert(call.depth, (call, chosen, &chosen.targets));
                let Some((outcome, why)) = rest_of_dispatch(site, chosen, legend, settings) else { continue };
                (outcome, why, None)
            }
            Fate::Intrinsic => (Outcome::Intrinsic, String::new(), None),
            Fate::Native => (Outcome::Native, "it runs as native code".to_owned(), None),
            Fate::Judged(candidate, verdict) if verdict.inline() => {
                (Outcome::Inlined, judgement(candidate, *verdict, settings), None)
            }
            Fate::Judged(candidate, verdict) => {
                (Outcome::Refused, judgement(candidate, *verdict, settings), remedy(candidate, settings))
            }
            Fate::Outranked(Candidate { size, .. }) => (
                Outcome::Refused,
                format!("{size} bytes; the room went to calls with more runs for their size"),
                None,
            ),
        };
        let is_here = |site: &Call| (site.caller, site.bytecode_index) == (call.caller, call.bytecode_index);
        let dispatch =
            open.get_mut(&call.depth).filter(|(site, ..)| is_here(site) && !std::ptr::eq(*site, call));
        let guard = dispatch.and_then(|(_, chosen, left)| {
            let index = left.iter().position(|target| target.method == call.callee)?;
            let target = left[index];
            *left = &left[index + 1..];
            Some(guard(&target, chosen, legend))
        });
        nodes.push(Node {
            depth: call.depth,
            caller: legend.method(call.caller).clone(),
            bytecode_index: call.bytecode_index,
            callee: legend.method(call.callee).clone(),
            frequency: call.frequency,
            outcome,
            why,
            guard,
            remedy,
        });
    }
    nodes
}

fn guard(target: &Target<ClassId, MethodId>, chosen: &Targets<ClassId, MethodId>, legend: &Legend) -> String {
    let test = match target.guard {
        Guard::ClassTest(class) => format!("a test for {}", legend.short_class(class)),
        Guard::MethodTest => "a test of the method".to_owned(),
        _ => "no test".to_owned(),
    };
    let (share, bet) = (
        percent(target.probability.into()),
        if chosen.miss == Miss::Deoptimize { ", on a bet (I45)" } else { "" },
    );
    match chosen.reason {
        Reason::ExactClass => "I5: the receiver's class is known".to_owned(),
        Reason::NeverOverridden => "I12: no loaded class overrides it".to_owned(),
        Reason::NotOverriddenBelow => "I13: no loaded class below the receiver's overrides it".to_owned(),
        Reason::SingleImplementer => format!("I14, I17: the only implementation, behind {test}{bet}"),
        Reason::OnlyCompiled => format!("I15: the only compiled implementation, behind {test}"),
        Reason::ProfiledMethod => format!("I30: {share} of the calls, behind {test}{bet}"),
        _ => format!("I25: {share} of the receivers, behind {test}{bet}"),
    }
}

/// The dispatched call that is left after the targets' tests, if one is.
fn rest_of_dispatch(
    site: &Site<ClassId, MethodId>,
    chosen: &Targets<ClassId, MethodId>,
    legend: &Legend,
    settings: &Settings,
) -> Option<(Outcome, String)> {
    let is_tested = |target: &Target<_, _>| matches!(target.guard, Guard::ClassTest(_) | Guard::MethodTest);
    if chosen.miss == Miss::Deoptimize
        || chosen.reason == Reason::ExactClass
        || !chosen.targets.iter().all(is_tested)
    {
        return None;
    }
    let missed =
        (1.0 - chosen.targets.iter().map(|target| f64::from(target.probability)).sum::<f64>()).max(0.0);
    let Inlining { max_targets, min_receiver_share, .. } = settings.inlining;
    let limits = format!("maxTargets={max_targets}, minReceiverShare={min_receiver_share}");
    let why = match chosen.reason {
        Reason::Megamorphic => {
            format!("I25: no receiver is common enough ({limits}): {}", receivers(site, legend))
        }
        Reason::ProfiledClasses | Reason::ProfiledMethod if missed >= 0.005 => {
            format!(
                "I44: {} of the calls pass no test ({limits}): {}",
                percent(missed),
                receivers(site, legend)
            )
        }
        Reason::NoProfile => "I23: it has several implementations, and no profile".to_owned(),
        Reason::ExceptionDirected => {
            "I23, I24: the method catches often, so this profile is not used".to_owned()
        }
        Reason::SwitchedOff => "I16, I23: a setting switches its inlining off".to_owned(),
        Reason::Conflict => "I6: the receiver is of another type, so it cannot run".to_owned(),
        Reason::Unresolved => "I2: its callee is not linked".to_owned(),
        _ => "for receivers that were not seen".to_owned(),
    };
    let is_varied = matches!(chosen.reason, Reason::Megamorphic | Reason::ProfiledClasses) && missed >= 0.25;
    Some((if is_varied { Outcome::Megamorphic } else { Outcome::Dispatched }, why))
}

fn receivers(site: &Site<ClassId, MethodId>, legend: &Legend) -> String {
    let Some(profile) = &site.profile else { return String::new() };
    let mut rows: Vec<_> = profile.rows.iter().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.count));
    rows.truncate(4);
    let others = rows.iter().fold(profile.total, |rest, row| rest.saturating_sub(row.count));
    let named = rows.iter().map(|row| (legend.short_class(row.class), row.count));
    let shares = named.chain((others != 0).then(|| ("others".to_owned(), others)));
    let share =
        |(name, count)| format!("{name} {}", percent(f64::from(count) / f64::from(profile.total.max(1))));
    shares.map(share).collect::<Vec<_>>().join(", ")
}

/// A setting that may stand in a candidate's way, and the value that the candidate needs.
type Limit = (&'static str, fn(&mut Inlining) -> &mut u32, fn(&Candidate) -> u32);

const LIMITS: [Limit; 14] = [
    ("ordinarySize", |it| &mut it.ordinary_size, |it| it.size),
    ("warmFrequentSize", |it| &mut it.warm_frequent_size, |it| it.size),
    ("hotFrequentSize", |it| &mut it.hot_frequent_size, |it| it.size),
    ("maxCompiledSize", |it| &mut it.max_compiled_size, |it| it.compiled_size),
    ("warmGrowth", |it| &mut it.warm_growth, |it| it.growth + it.size),
    ("hotGrowth", |it| &mut it.hot_growth, |it| it.growth + it.size),
    ("scorchingGrowth", |it| &mut it.scorching_growth, |it| it.growth + it.size),
    ("maxDepth", |it| &mut it.max_depth, |it| it.depth + 1),
    ("maxForcedDepth", |it| &mut it.max_forced_depth, |it| it.depth + 1),
    ("maxRecursion", |it| &mut it.max_recursion, |it| it.recursion),
    ("maxSites", |it| &mut it.max_sites, |it| it.sites + 1),
    ("warmNodes", |it| &mut it.warm_nodes, |it| it.nodes),
    ("hotNodes", |it| &mut it.hot_nodes, |it| it.nodes),
    ("maxYieldPoints", |it| &mut it.max_yield_points, |it| it.yield_points),
];

/// Raises the limit that refuses the candidate, and gives its name and its two values. The policy itself shows
/// which that is, by deciding otherwise.
fn raise_limit(candidate: &Candidate, settings: &mut Settings) -> Option<(&'static str, u32, u32)> {
    let refusal = candidate.decide(settings).reason;
    // A larger `ordinarySize` would also hide the size of the callee's code.
    let limits = LIMITS.iter().filter(|limit| refusal != Fit::CompiledTooBig || limit.0 != "ordinarySize");
    for &(name, field, needed) in limits {
        let (old, new) = (*field(&mut settings.inlining), needed(candidate));
        *field(&mut settings.inlining) = old.max(new);
        if candidate.decide(settings).reason != refusal {
            return Some((name, old, new));
        }
        *field(&mut settings.inlining) = old;
    }
    None
}

fn remedy(candidate: &Candidate, settings: &Settings) -> Option<String> {
    let (mut settings, mut changes) = (settings.clone(), Vec::new());
    while !candidate.decide(&settings).inline() {
        let (name, _, value) = raise_limit(candidate, &mut settings)?;
        changes.push(format!("{name}={value}"));
    }
    Some(changes.join(","))
}

fn judgement(candidate: &Candidate, verdict: Verdict, settings: &Settings) -> String {
    let (limits, &Candidate { size, frequency, growth, .. }) = (&settings.inlining, candidate);
    let limit = || {
        let raised = raise_limit(candidate, &mut settings.clone());
        raised.map_or("the limit".to_owned(), |(name, value, _)| format!("{name}={value}"))
    };
    let rule = if limits.scaled_sizes { "I35" } else { "I46" };
    match verdict.reason {
        Fit::Forced => format!("I37: {size} bytes, forced"),
        Fit::AlwaysWorth => format!("I37: {size} bytes, always worth it"),
        Fit::Trivial => {
            format!("I46: {}, within trivialSize={}", counted(size as usize, "byte"), limits.trivial_size)
        }
        Fit::Fits => format!("{rule}: {size} bytes fit at frequency {frequency}"),
        Fit::TooBig if limits.scaled_sizes => {
            format!(
                "I33, I35: {size} bytes count as {} at frequency {frequency}, which is too many",
                verdict.size
            )
        }
        Fit::TooBig if (0..limits.rare_frequency).contains(&frequency) => {
            format!(
                "I46: {size} bytes at frequency {frequency}, below rareFrequency={}",
                limits.rare_frequency
            )
        }
        Fit::TooBig => format!("I46: {size} bytes at frequency {frequency}, over {}", limit()),
        Fit::CompiledTooBig => {
            format!("I46: its own code has {} bytes, over {}", candidate.compiled_size, limit())
        }
        Fit::CallerFull => format!("{rule}: {size} bytes on top of {growth} inlined, over {}", limit()),
        Fit::Forbidden => "@DontInline, unpaired locks, exclude or disableInlining forbids it".to_owned(),
        Fit::TooDeep => format!("I39: at depth {}, which is {}", candidate.depth, limit()),
        Fit::Recursive => {
            format!("I39: {} frames of it are here already, over {}", candidate.recursion, limit())
        }
        Fit::TooManySites => {
            format!("I36: {} calls are inlined already, which is {}", candidate.sites, limit())
        }
        Fit::TooManyNodes => {
            format!(
                "I36: the graph has {} nodes and {} polls, over {}",
                candidate.nodes,
                candidate.yield_points,
                limit()
            )
        }
    }
}
