//! The reports for a terminal.

use std::fmt::Write;

use journal::{MethodNumber, SetbackKind};
use policy::Level;

use super::findings;
use super::inlining::Node;
use super::story::{counted, percent, seconds, tally};
use super::study::Study;
use crate::log::{Run, TIERS};

/// A method's callers are looked for among so many of the hottest.
const CALLERS_SEARCHED: usize = 200;

pub fn heading(run: &Run) -> String {
    let mut text = format!("{}: {}\n", run.program, run.summary());
    run.caveats.iter().for_each(|caveat| _ = writeln!(text, "Warning: {caveat}"));
    text
}

/// The first `most` rows, and how many more there are.
pub fn list(text: &mut String, rows: impl ExactSizeIterator<Item = String>, most: usize) {
    let left_out = rows.len().saturating_sub(most);
    rows.take(most).for_each(|row| _ = writeln!(text, "  {}", row.trim_end()));
    if left_out != 0 {
        _ = writeln!(text, "  and {left_out} more (--top)");
    }
}

pub fn overview(study: &Study<'_>, most: usize) -> String {
    let (run, findings) = (study.run, findings::of(study));
    let mut text = heading(run) + "\nFindings\n";
    if findings.is_empty() {
        text += "  Nothing stands out.\n";
    }
    for (number, finding) in (1..).zip(&findings) {
        _ = writeln!(text, "  {number}. {}", finding.title);
        finding.evidence.iter().for_each(|line| _ = writeln!(text, "       {line}"));
        _ = writeln!(text, "     > {}", finding.advice);
    }

    text += "\nHot methods\n    own  with calls  tier\n";
    let sampled = study.ranking.partition_point(|&method| run.life(method).samples_with_calls() != 0);
    if sampled == 0 {
        text += "  There are no samples: sampling starts with the optimizer. These methods went furthest.\n";
    }
    let row = |&method: &MethodNumber| {
        let (life, tier) = (run.life(method), TIERS[run.top_tier(method)]);
        let [own, all] = [life.sample_count(), life.samples_with_calls()].map(|it| percent(run.share(it)));
        let line = run.hot_lines(method).first().map(|(line, _)| format!(", most at {line}"));
        format!("{own:>5}  {all:>10}  {tier:11}  {}{}", run.method(method).title(), line.unwrap_or_default())
    };
    list(
        &mut text,
        study.ranking[..if sampled == 0 { study.ranking.len() } else { sampled }].iter().map(row),
        most,
    );

    tiers(&mut text, run);
    losses(&mut text, run, most);
    cache(&mut text, run, most);
    text + "\n--method NAME shows a method's levels and inlining, and --html FILE shows all.\n"
}

fn tiers(text: &mut String, run: &Run) {
    let samples = run.samples_by_tier().map(|count| percent(run.share(count)));
    _ = writeln!(text, "\nTiers         samples  compiled  cached      bytes  wall time");
    _ = writeln!(text, "  {:11} {:>7}", TIERS[0], samples[0]);
    for (level, share) in Level::ALL.into_iter().zip(&samples[1..]) {
        let bodies = || run.bodies.iter().filter(|body| body.name.level == level);
        let [compiled, cached] =
            [false, true].map(|wanted| bodies().filter(|body| body.is_cached == wanted).count());
        let bytes: u64 = bodies().map(|body| u64::from(body.size)).sum();
        let time = bodies().map(|body| body.microseconds as f64 / 1e3).fold(0.0, |sum, time| sum + time);
        _ = writeln!(text, "  {level:11} {share:>7} {compiled:9} {cached:7} {bytes:10} {time:7.1} ms");
    }
    let evicted = run.setbacks().filter(|setback| setback.kind == SetbackKind::Evicted).count();
    if evicted != 0 {
        _ = writeln!(text, "  The code cache was full, and has evicted {}.", counted(evicted, "body"));
    }
}

fn losses(text: &mut String, run: &Run, most: usize) {
    let losses = tally(run.setbacks().filter_map(|setback| Some((run.loss(setback)?, 1))));
    *text += if losses.is_empty() { "\nDeoptimizations\n  None.\n" } else { "\nDeoptimizations\n" };
    list(text, losses.iter().map(|(loss, count)| format!("{count:4}  {loss}")), most);
}

fn cache(text: &mut String, run: &Run, most: usize) {
    let cached = || run.bodies.iter().filter(|body| body.is_cached);
    let rejections = run.setbacks().filter(|setback| setback.kind == SetbackKind::Rejected);
    let rejections: Vec<_> = rejections
        .map(|it| format!("{} ({}): {}", run.method(it.body.method).short_name(), it.body.level, it.cause))
        .collect();
    _ = writeln!(
        text,
        "\nThe cache\n  It gave {}, with {} of the samples. Rejected: {}.",
        counted(cached().count(), "body"),
        percent(run.share(cached().map(|body| body.samples).sum())),
        rejections.len()
    );
    list(text, rejections.into_iter(), most);
}

pub fn methods(study: &Study<'_>, methods: &[MethodNumber], most: usize) -> String {
    let mut text = heading(study.run);
    methods.iter().take(most).for_each(|&number| method(&mut text, study, number, most));
    if methods.len() > most {
        _ = writeln!(text, "\n{} more methods match (--top)", methods.len() - most);
    }
    text
}

fn method(text: &mut String, study: &Study<'_>, number: MethodNumber, most: usize) {
    let (run, method, life) = (study.run, study.run.method(number), study.run.life(number));
    let source = method.source_at(0).map(|source| format!("{source}, ")).unwrap_or_default();
    let (size, share) =
        (method.code().map_or(0, |code| code.bytes().len()), run.share(life.samples_with_calls()));
    _ = writeln!(
        text,
        "\n{method}\n{source}{size} bytes of bytecode, {} of the samples with its calls\n\nHistory",
        percent(share)
    );
    match &life.left_alone {
        Some(cause) => _ = writeln!(text, "  It stays in the interpreter because {cause}."),
        None if life.steps.is_empty() => *text += "  It has had no code of its own.\n",
        None => {}
    }
    for (at, step) in &life.steps {
        let (what, why) = run.tell(step);
        _ = writeln!(text, "  {:>9}  {what}\n{:15}{why}", seconds(*at), "");
    }
    if life.samples_with_calls() != 0 {
        *text += "\nHot lines\n";
        let row = |(line, count): (String, u32)| format!("{:>5}  {line}", percent(run.share(count)));
        list(text, run.hot_lines(number).into_iter().map(row), most);
    }
    if let Some((body, inside)) = study.main_body(number).and_then(|body| Some((body, study.inside(body)?))) {
        _ = writeln!(text, "\nCalls in its main body ({})", run.label(body));
        match inside {
            Err(error) => _ = writeln!(text, "  It cannot be replayed: {error}"),
            Ok(inside) => {
                let remark = inside.caveat().or(inside.calls.is_empty().then_some("None."));
                remark.inspect(|remark| _ = writeln!(text, "  {remark}"));
                inside.calls.iter().for_each(|node| call(text, node));
            }
        }
    }
    let calls_in = |&caller: &MethodNumber| {
        let calls = study.calls(caller).iter().filter(|call| std::ptr::eq(&*call.callee, method));
        calls.map(move |call| {
            format!(
                "{:9} in {} at {}: {}",
                call.outcome.word(),
                run.method(caller).short_name(),
                call.place(),
                call.why
            )
        })
    };
    let callers: Vec<_> = study.ranking.iter().take(CALLERS_SEARCHED).flat_map(calls_in).collect();
    if !callers.is_empty() {
        *text += "\nAs a callee of hot methods\n";
        list(text, callers.into_iter(), most);
    }
}

fn call(text: &mut String, node: &Node) {
    let (indent, word) = ("| ".repeat(node.depth), node.outcome.word());
    let reasons: Vec<_> =
        node.guard.iter().chain([&node.why]).filter(|part| !part.is_empty()).cloned().collect();
    let (callee, place) = (node.callee.short_name(), node.place());
    let line =
        format!("  {word:9} {indent}{callee} at {place}, x{:.2}  {}", node.frequency, reasons.join("; "));
    _ = writeln!(text, "{}", line.trim_end());
}
