//! The few things in a run that are worth acting on.

use journal::{MethodNumber, Position, SetbackKind};

use super::inlining::{Node, Outcome};
use super::story::{counted, percent, tally};
use super::study::Study;
use crate::log::{Body, Run, Step};

const MOST: usize = 5;
/// One kind of finding does not crowd out the others.
const MOST_OF_A_KIND: usize = 2;
/// Less of the run than this is not worth the reader's time, and fewer samples than this may be chance.
const LEAST_SHARE: f64 = 0.01;
const LEAST_SAMPLES: u32 = 3;
/// A lost bet or two is how a method learns.
const MANY_LOSSES: usize = 4;

#[derive(serde::Serialize)]
pub struct Finding {
    pub title: String,
    pub evidence: Vec<String>,
    pub advice: String,
    pub method: Option<MethodNumber>,
    /// Roughly the part of the run that is at stake.
    #[serde(skip)]
    weight: f64,
}

pub fn of(study: &Study<'_>) -> Vec<Finding> {
    let run = study.run;
    let is_hot = |&method: &MethodNumber| {
        let samples = run.life(method).samples_with_calls();
        samples >= LEAST_SAMPLES && run.share(samples) >= LEAST_SHARE
    };
    let (all, hot) = (|| study.ranking.iter().copied(), || study.ranking.iter().copied().take_while(is_hot));
    let calls = |finding: fn(&Study<'_>, MethodNumber, &Node) -> Option<Finding>| {
        let in_method =
            |method| study.calls(method).iter().filter_map(move |call| finding(study, method, call));
        hot().flat_map(in_method).filter(|finding| finding.weight >= LEAST_SHARE / 2.0).collect()
    };
    let kinds: [Vec<_>; 9] = [
        all().filter_map(|method| failure(run, method)).collect(),
        hot().filter_map(|method| left_alone(run, method)).collect(),
        all().filter_map(|method| churn(run, method)).collect(),
        calls(megamorphic),
        calls(refusal),
        rejections(run).into_iter().collect(),
        evictions(run).into_iter().collect(),
        warm_up(run).into_iter().collect(),
        inherited(study, hot()).into_iter().collect(),
    ];
    let heaviest = |mut findings: Vec<Finding>, count| {
        findings.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        // A call that is inlined into several methods is one finding.
        let mut titles = std::collections::HashSet::new();
        findings.retain(|finding| titles.insert(finding.title.clone()));
        findings.truncate(count);
        findings
    };
    heaviest(kinds.into_iter().flat_map(|kind| heaviest(kind, MOST_OF_A_KIND)).collect(), MOST)
}

fn share_of(run: &Run, method: MethodNumber) -> f64 {
    run.share(run.life(method).sample_count())
}

fn failure(run: &Run, method: MethodNumber) -> Option<Finding> {
    let setback = run.life(method).setbacks().find(|setback| setback.kind == SetbackKind::Failed)?;
    let ((what, why), name) = (run.tell_setback(setback), run.method(method).short_name());
    Some(Finding {
        title: format!("The compiler failed on {name}"),
        evidence: vec![format!("{what}: {why}")],
        advice: "It stays in slower code. Unless a setting caused this, report it with the log.".to_owned(),
        method: Some(method),
        weight: 1.0 + share_of(run, method),
    })
}

fn left_alone(run: &Run, method: MethodNumber) -> Option<Finding> {
    let (cause, weight) = (run.life(method).left_alone.as_ref()?, share_of(run, method));
    (weight >= LEAST_SHARE).then(|| Finding {
        title: format!(
            "{} has {} of the samples, and is never compiled",
            run.method(method).short_name(),
            percent(weight)
        ),
        evidence: vec![format!("It stays in the interpreter because {cause}.")],
        advice: "Remove that cause, or move its hot loop into a method of its own.".to_owned(),
        method: Some(method),
        weight,
    })
}

fn churn(run: &Run, method: MethodNumber) -> Option<Finding> {
    // Threads that are in a body at once all lose it, which counts as one loss.
    let mut losses = Vec::new();
    let mut live = Vec::new();
    for (_, step) in &run.life(method).steps {
        match step {
            Step::Installed(index) => live.push(run.bodies[*index].name),
            Step::Setback(setback) => {
                if let Some(cause) = run.loss(setback).filter(|_| live.contains(&setback.body)) {
                    losses.push((cause, 1));
                    live.retain(|&other| other != setback.body);
                }
            }
        }
    }
    if losses.len() < MANY_LOSSES {
        return None;
    }
    let compiling: u64 = run.bodies_of(method).map(|body| body.microseconds).sum();
    let weight = run.share(run.life(method).slow_samples()) + compiling as f64 / run.duration.max(1) as f64;
    // The user cannot change the library, which every part of a program uses in its own way.
    let is_library =
        ["java/", "jdk/", "sun/"].iter().any(|start| run.method(method).class.starts_with(start));
    if is_library && weight < 5.0 * LEAST_SHARE {
        return None;
    }
    let title = format!("{} lost its optimized code {} times", run.method(method).short_name(), losses.len());
    let causes = tally(losses).into_iter().take(3);
    Some(Finding {
        title,
        evidence: causes
            .map(|(cause, count)| if count == 1 { cause } else { format!("{cause}, {count} times") })
            .collect(),
        advice: format!(
            "Compiling it took {:.1} ms. Its behaviour changes after it is compiled: let it meet these cases early, \
             or move them out of it. The cache remembers lost bets for the next run.",
            compiling as f64 / 1e3
        ),
        method: Some(method),
        weight,
    })
}

/// A call weighs the samples at its callees' entries, and a part of its own method's.
fn about_call(
    study: &Study<'_>,
    method: MethodNumber,
    call: &Node,
    title: String,
    advice: String,
) -> Finding {
    let (run, top) = (study.run, study.calls(method).iter().map(|call| call.frequency).fold(1.0, f32::max));
    let is_here = |&(caller, index): &Position| {
        index == call.bytecode_index && std::ptr::eq(run.method(caller), &*call.caller)
    };
    let spots = run.life(method).call_spots.iter().filter(|(frames, _)| is_here(&frames[0]));
    let (own, entries) = (share_of(run, method), run.share(spots.map(|(_, count)| count).sum()));
    let context = format!(
        "{} of the samples are at this call, and {} elsewhere in {}.",
        percent(entries),
        percent(own),
        run.method(method).short_name()
    );
    let weight = entries + own * f64::from(call.frequency / top) / 2.0;
    Finding { title, evidence: vec![call.why.clone(), context], advice, method: Some(method), weight }
}

fn megamorphic(study: &Study<'_>, method: MethodNumber, call: &Node) -> Option<Finding> {
    (call.outcome == Outcome::Megamorphic).then(|| {
        let title =
            format!("The call of {} at {} meets too many classes", call.callee.short_name(), call.place());
        let advice =
            "Give the common classes a call of their own, or group the objects by class in separate loops.";
        about_call(study, method, call, title, advice.to_owned())
    })
}

fn refusal(study: &Study<'_>, method: MethodNumber, call: &Node) -> Option<Finding> {
    // Recursion has to stop somewhere.
    let remedy = call.remedy.as_ref().filter(|remedy| !remedy.contains("maxRecursion"))?;
    let title = format!("{} is not inlined at {}", call.callee.short_name(), call.place());
    let advice = format!("Split off the part that this call needs, or try -Xjit:{remedy}.");
    let finding = about_call(study, method, call, title, advice);
    // A direct call costs less than a dispatched one.
    Some(Finding { weight: finding.weight / 2.0, ..finding })
}

fn rejections(run: &Run) -> Option<Finding> {
    let rejected = || run.setbacks().filter(|setback| setback.kind == SetbackKind::Rejected);
    let methods = tally(rejected().map(|setback| (setback.body.method, 1)));
    let weight = run.share(methods.iter().map(|&(method, _)| run.life(method).slow_samples()).sum());
    let is_most =
        rejected().count() > run.bodies.iter().filter(|body| body.is_cached && body.code.is_some()).count();
    let causes = tally(rejected().map(|setback| (&setback.cause, 1))).into_iter().take(3);
    (weight >= LEAST_SHARE || is_most).then(|| Finding {
        title: format!("The cached code of {} could not be used", counted(methods.len(), "method")),
        evidence: causes
            .map(|(cause, count)| format!("{}: {cause}", counted(count as usize, "body")))
            .collect(),
        advice: "That is to be expected once after a change. The cache now has what this run compiled."
            .to_owned(),
        method: None,
        weight,
    })
}

fn evictions(run: &Run) -> Option<Finding> {
    let methods: Vec<_> = (0..run.lives.len() as u32).filter(|&method| run.came_back(method)).collect();
    let weight = run.share(methods.iter().map(|&method| run.life(method).slow_samples()).sum());
    (methods.len() >= MANY_LOSSES).then(|| Finding {
        title: format!(
            "The code cache is too small: {} were evicted and needed again",
            counted(methods.len(), "method")
        ),
        evidence: vec![format!("They spent {} of the samples unoptimized.", percent(weight))],
        advice: "Raise -XX:ReservedCodeCacheSize.".to_owned(),
        method: None,
        weight: weight.max(LEAST_SHARE),
    })
}

/// Without this, a run from the cache whose log is cut short would seem to have no calls worth a look.
fn inherited(study: &Study<'_>, hot: impl Iterator<Item = MethodNumber>) -> Option<Finding> {
    let is_opaque = |body: &Body| body.is_cached && body.retraced.is_none();
    let cached = hot.filter(|&method| study.main_body(method).is_some_and(is_opaque));
    let names: Vec<_> = cached.map(|method| study.run.method(method).short_name()).collect();
    (!names.is_empty()).then(|| Finding {
        title: format!("The inlining of {} is not in this log", counted(names.len(), "hot method")),
        evidence: vec![format!(
            "Their code came from the cache. The hottest: {}.",
            names[..names.len().min(3)].join(", ")
        )],
        advice: "Log a run with -Xshareclasses:none to have their calls examined.".to_owned(),
        method: None,
        weight: LEAST_SHARE,
    })
}

fn warm_up(run: &Run) -> Option<Finding> {
    let compilable = run.lives.iter().filter(|life| life.left_alone.is_none());
    let [interpreted, cold] =
        [0, 1].map(|tier| compilable.clone().map(|life| life.samples[tier]).sum::<u32>());
    let weight = run.share(interpreted + cold);
    let advice = match run.bodies.iter().any(|body| body.is_cached && body.code.is_some()) {
        true => {
            "The cache is in use, and each run adds what it has warmed up. Code that runs rarely stays cold."
        }
        false => {
            "No optimized code came from the cache. Keep the cache's folder between runs, and the next starts warm."
        }
    };
    (weight >= 0.3 && interpreted + cold >= 10 * LEAST_SAMPLES).then(|| Finding {
        title: format!("{} of the samples are in code that is not optimized yet", percent(weight)),
        evidence: vec![format!(
            "The interpreter has {}, and cold code {}.",
            percent(run.share(interpreted)),
            percent(run.share(cold))
        )],
        advice: advice.to_owned(),
        method: None,
        weight,
    })
}
