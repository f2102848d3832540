//! The HTML report. Its data is JSON in small pieces, which `page.js` parses when it shows them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;

use journal::{JavaMethod, Legend, MethodNumber, Setback, SetbackKind, plain};
use serde_json::{Value, json};

use super::findings;
use super::sources::Sources;
use super::story::seconds;
use super::study::Study;
use crate::listing::{Row, bytecode};
use crate::log::{Body, Run, Step, TIERS, tier_of};

/// The columns of the timeline.
const MOST_COLUMNS: usize = 90;
/// Of one method. Its hottest are shown.
const MOST_BODIES: usize = 3;

struct Page<'a> {
    study: &'a Study<'a>,
    html: String,
    /// By address, since a legend shares its methods with the catalog.
    numbers: HashMap<*const JavaMethod, MethodNumber>,
    /// The methods whose source and bytecode are wanted.
    listed: HashSet<MethodNumber>,
}

/// `chosen` or else the `most` hottest methods have their code on the page, and so have those of the findings.
pub fn write(study: &Study<'_>, sources: &Sources, chosen: Option<Vec<MethodNumber>>, most: usize) -> String {
    let (run, findings) = (study.run, findings::of(study));
    let is_optimized = |method: &MethodNumber| study.main_body(*method).is_some();
    let hottest = || {
        let optimized = study.ranking.iter().copied().filter(is_optimized).take(most);
        optimized.chain(study.ranking.iter().copied().take(most)).collect()
    };
    let mut detailed: Vec<_> = chosen.map_or_else(hottest, |chosen| chosen.into_iter().take(most).collect());
    let first = detailed.first().copied();
    detailed.extend(findings.iter().filter_map(|finding| finding.method));
    let mut shown = study.ranking.clone();
    shown.extend(detailed.iter().filter(|&&method| !run.life(method).has_story()));

    let numbers = run.catalog.methods.iter().map(std::sync::Arc::as_ptr).zip(0..).collect();
    let html = include_str!("page.html").replace("/* page.css */", include_str!("page.css"));
    let mut page = Page { study, html, numbers, listed: detailed.iter().copied().collect() };
    let entry = |&number: &MethodNumber| {
        let (method, life) = (run.method(number), run.life(number));
        json!([
            number,
            method.title(),
            plain(&method.class.replace('/', ".")),
            life.samples_with_calls(),
            spans(run, number)
        ])
    };
    let overview = json!({
        "program": run.program, "summary": run.summary(), "caveats": run.caveats, "findings": findings,
        "duration": run.duration.max(1), "tiers": TIERS, "samples": run.samples.len(), "columns": columns(run),
        "methods": Vec::from_iter(shown.iter().map(entry)), "first": first,
    });
    page.piece("run", &overview);
    shown.iter().for_each(|&method| page.method(method, detailed.contains(&method)));
    let mut listed = Vec::from_iter(std::mem::take(&mut page.listed));
    listed.sort_unstable();
    listed
        .into_iter()
        .for_each(|method| page.piece(&format!("s{method}"), &source(run.method(method), sources)));
    page.html + "<script>\n" + include_str!("page.js") + "</script>\n"
}

/// The samples of each tier, in each stretch of time.
fn columns(run: &Run) -> Vec<[u32; TIERS.len()]> {
    let mut columns = vec![[0; TIERS.len()]; (run.samples.len() / 4).clamp(1, MOST_COLUMNS)];
    let count = columns.len() as u128;
    for &(at, tier) in &run.samples {
        columns[(u128::from(at) * count / (u128::from(run.duration) + 1)) as usize][tier] += 1;
    }
    columns
}

/// Each time from which the method's best code is of a tier, and whether a loss has brought it there.
fn spans(run: &Run, method: MethodNumber) -> Vec<(u64, usize, bool)> {
    let life = run.life(method);
    let (mut spans, mut live) = (Vec::from_iter(life.first_seen.map(|at| (at, 0, false))), BTreeMap::new());
    for (at, step) in &life.steps {
        let is_loss = match step {
            Step::Installed(index) => {
                let body = &run.bodies[*index];
                live.insert((body.code.is_some(), body.name.loop_entry), body.name.level);
                false
            }
            Step::Setback(Setback { kind: SetbackKind::Failed | SetbackKind::Rejected, .. }) => continue,
            Step::Setback(setback) if setback.cause == Setback::CLOSED_ARENA => continue,
            Step::Setback(Setback { body, .. }) => {
                live.retain(|&(_, entry), level| (entry, *level) != (body.loop_entry, body.level));
                // Cold code that optimized code has replaced is no loss.
                body.level != policy::Level::Cold || live.is_empty()
            }
        };
        spans.push((*at, tier_of(live.values().copied().max()), is_loss));
    }
    spans
}

fn source(method: &JavaMethod, sources: &Sources) -> Value {
    let instructions = method.code().into_iter().flat_map(bytecode::instructions);
    let rows: Vec<_> = instructions.map(|(index, text)| (index, text, method.line_at(index))).collect();
    let lines = || rows.iter().filter_map(|row| row.2.map(usize::from));
    // The line before the first is usually the declaration's.
    let range = lines().min().zip(lines().max()).map(|(first, last)| first.saturating_sub(1)..=last + 1);
    let text = sources.of(method).zip(range).map(|(text, range)| {
        let lines = (1..).zip(text.lines()).filter(|(number, _)| range.contains(number));
        Vec::from_iter(lines.map(|(number, line)| (number, plain(&line.replace('\t', "    ")))))
    });
    json!({ "name": method.short_name(), "file": method.source_file().map(|it| plain(&it)), "source": text, "bytecode": rows })
}

impl Page<'_> {
    /// With no `<` in it, no text can end the element.
    fn piece(&mut self, id: &str, data: &Value) {
        let data = data.to_string().replace('<', "\\u003c");
        _ = writeln!(self.html, "<script type=\"application/json\" id=\"data-{id}\">{data}</script>");
    }

    /// The number of a method that is to have its source on the page.
    fn list(&mut self, method: &JavaMethod) -> MethodNumber {
        let number = self.numbers[&std::ptr::from_ref(method)];
        self.listed.insert(number);
        number
    }

    fn method(&mut self, number: MethodNumber, is_detailed: bool) {
        let run = self.study.run;
        let (method, life) = (run.method(number), run.life(number));
        let step = |(at, step): &(u64, Step)| {
            let tier = if let Step::Installed(index) = step {
                Some(tier_of(Some(run.bodies[*index].name.level)))
            } else {
                None
            };
            let (what, why) = run.tell(step);
            json!([seconds(*at), tier, what, why])
        };
        let mut bodies: Vec<_> =
            run.bodies_of(number).filter(|body| is_detailed && body.code.is_some()).rev().collect();
        bodies.sort_by_key(|body| std::cmp::Reverse(body.samples));
        let bodies: Vec<_> = bodies.into_iter().take(MOST_BODIES).map(|body| self.body(body)).collect();
        let mut heat: BTreeMap<String, u32> = BTreeMap::new();
        for (frames, count) in life.spots.iter().chain(&life.call_spots).filter(|_| is_detailed) {
            let lines = frames
                .iter()
                .filter_map(|&(method, index)| Some((method, run.method(method).line_at(index)?)));
            HashSet::<_>::from_iter(lines)
                .into_iter()
                .for_each(|(method, line)| *heat.entry(format!("{method}:{line}")).or_default() += count);
        }
        let data = json!({
            "signature": method.to_string(), "source": method.source_at(0), "leftAlone": life.left_alone,
            "steps": Vec::from_iter(life.steps.iter().map(step)), "isDetailed": is_detailed, "bodies": bodies, "heat": heat,
        });
        self.piece(&format!("m{number}"), &data);
    }

    fn body(&mut self, body: &Body) -> Value {
        let (study, run) = (self.study, self.study.run);
        let (label, tier) = (run.label(body), tier_of(Some(body.name.level)));
        let inside = match study.inside(body).expect("the body is optimized") {
            Ok(inside) => inside,
            Err(error) => {
                return json!({ "label": label, "tier": tier, "caveat": format!("It cannot be replayed: {error}") });
            }
        };
        let mut calls = Vec::new();
        for node in &inside.calls {
            let callee = (node.outcome == super::inlining::Outcome::Inlined).then(|| self.list(&node.callee));
            calls.push(json!({
                "depth": node.depth, "outcome": node.outcome.word(), "name": node.callee.short_name(),
                "place": node.place(), "frequency": f64::from(node.frequency), "why": node.why, "guard": node.guard,
                "remedy": node.remedy, "caller": self.list(&node.caller), "callee": callee,
                "line": node.caller.line_at(node.bytecode_index),
            }));
        }
        let ir =
            inside.ir(run).map(|listing| self.rows(listing.brief_ir(), listing.legend)).unwrap_or_default();
        let listing = inside.code(run);
        let code = listing.code().unwrap_or_else(|error| vec![Row { text: error, frames: Vec::new() }]);
        let code = self.rows(code, listing.legend);
        json!({
            "label": label, "tier": tier, "caveat": inside.caveat(), "calls": calls,
            "ir": ir, "code": code,
        })
    }

    /// A row is its text, or a list of its text and its places, which are as in `12:31`: a method and a line.
    fn rows(&self, rows: Vec<Row>, legend: &Legend) -> Vec<Value> {
        let place = |&(id, index): &(abi::MethodId, u32)| {
            let method = legend.method(id);
            Some(format!("{}:{}", self.numbers[&std::sync::Arc::as_ptr(method)], method.line_at(index)?))
        };
        let row = |Row { text, frames }| {
            let text = text.split(" ; ").map(str::trim_end).collect::<Vec<_>>().join(" ; ");
            let places = frames.iter().filter_map(place);
            if frames.is_empty() { text.into() } else { [text].into_iter().chain(places).collect() }
        };
        rows.into_iter().map(row).collect()
    }
}
