//! Generates whole Java programs, and compares what they compute on Scorch and in HotSpot's interpreter.

mod code;
mod expand;
mod grammar;
mod tiers;

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use decisions::Tally;

use crate::jars::{Jars, Source};
use crate::programs::{Invocation, Outcome, Vm, in_parallel, reference, select};
use tiers::{CACHED, ROTATION, Tier};

const BATCH: u64 = 100;
const HOTSPOT: [&str; 3] = ["-Xint", "-XX:+UseSerialGC", "-Xmn16m"];
/// The rows of `-Xjit:stats` that count the optimizer's bodies.
const OPTIMIZED: [&str; 5] = ["warm", "hot", "veryHot", "scorching", "mid-loop"];
/// The other events that the totals show.
const TOLD: [&str; 4] = ["programs", "deoptimization", "invalidations", "optimized loops"];

pub struct Options {
    pub vm: Vm,
    pub seeds: Range<u64>,
    /// Each batch runs in all of these. If there are none, the batches take the tiers in turn.
    pub tiers: Vec<String>,
    pub jobs: NonZeroUsize,
    /// For one batch.
    pub timeout: Duration,
    /// Where compiled batches, HotSpot's results and shrunk programs are kept.
    pub cache: PathBuf,
    /// Lists the runs that have passed, which are not repeated.
    pub progress: Option<PathBuf>,
    pub shrinks: bool,
}

struct Runner<'a> {
    options: &'a Options,
    jars: Jars,
    /// What the JIT has done in the runs that passed.
    tally: Mutex<Tally>,
}

pub fn source(seed: u64) -> String {
    expand::program(seed).source()
}

/// Prints a line for each run, and what the JIT did in all. Returns whether every run matched HotSpot.
pub fn run(options: &Options) -> Result<bool> {
    ensure!(!options.seeds.is_empty(), "there is no seed in {:?}", options.seeds);
    let mut distinct = ROTATION.to_vec();
    distinct.sort_by_key(|tier| tier.name);
    distinct.dedup();
    let chosen = select(&distinct, |tier| tier.name, &options.tiers, "tier")?;
    let mut runs = Vec::new();
    for batch in options.seeds.start / BATCH..options.seeds.end.div_ceil(BATCH) {
        let seeds = options.seeds.start.max(batch * BATCH)..options.seeds.end.min((batch + 1) * BATCH);
        let in_turn = [&ROTATION[batch as usize % ROTATION.len()]];
        let tiers = if options.tiers.is_empty() { &in_turn[..] } else { &chosen };
        runs.extend(tiers.iter().map(|&&tier| (format!("{seeds:?} {}", tier.name), seeds.clone(), tier)));
    }
    let open = |path: &PathBuf| File::options().read(true).append(true).create(true).open(path);
    let progress = options.progress.as_ref().map(open).transpose().context("--progress")?;
    let earlier = progress.as_ref().map(std::io::read_to_string).transpose()?.unwrap_or_default();
    let earlier: HashSet<_> = earlier.lines().collect();

    let runner =
        Runner { options, jars: Jars::for_files(options.seeds.clone().count()), tally: Mutex::default() };
    let check = |title: &str, seeds: &Range<u64>, tier| -> Result<()> {
        if !earlier.contains(title) {
            runner.check(seeds.clone(), tier)?;
            progress.as_ref().map(|mut file| file.write_all(format!("{title}\n").as_bytes())).transpose()?;
            println!("ok     {title}");
        }
        Ok(())
    };
    let passed = in_parallel(options.jobs, &runs, |(title, seeds, tier)| {
        check(title, seeds, *tier).inspect_err(|error| println!("FAILED {title}: {error:#}")).is_ok().into()
    });
    runner.tally.into_inner()?.iter().for_each(|(event, count)| println!("{count:>12} {event}"));
    println!("{passed} passed, {} failed", runs.len() - passed);
    Ok(passed == runs.len())
}

/// Compiled programs, and the arguments that run them.
struct Batch {
    arguments: Vec<String>,
    expected: Outcome,
}

struct Run {
    outcome: Outcome,
    /// How it differs from HotSpot's, and its command.
    report: Option<String>,
}

impl Runner<'_> {
    fn batch(&self, folder: &Path, mut sources: Vec<Source>) -> Result<Batch> {
        let names: Vec<_> = sources.iter().map(|source| source.class.clone()).collect();
        sources.push(Source { class: "Harness".into(), text: include_str!("Harness.java").into() });
        let jar = self.jars.compile(folder, &sources)?;
        let first = ["-Dsun.reflect.inflationThreshold=1000", "-cp", &jar.to_string_lossy(), "Harness"]
            .map(String::from);
        let arguments: Vec<_> = first.into_iter().chain(names).collect();
        let hotspot = Invocation::new(
            Path::new("java"),
            HOTSPOT.into_iter().chain(arguments.iter().map(String::as_str)),
        );
        let expected = reference(&hotspot, &jar.with_extension("json"), self.options.timeout)?;
        ensure!(expected.exit_code() == Some(0), "on HotSpot: {}\n    $ {hotspot}", expected.stderr);
        Ok(Batch { arguments, expected })
    }

    /// Runs it once, or twice with one cache, and stops at a difference.
    fn run(&self, batch: &Batch, tier: Tier, flags: &[String], timeout: Duration) -> Result<Run> {
        let invocation = self.options.vm.invocation(flags.iter().chain(&batch.arguments).map(String::as_str));
        let cache = tempfile::tempdir()?;
        let mut outcome = invocation.run_with_cache(cache.path(), timeout)?;
        if tier == CACHED && outcome.difference(&batch.expected, false).is_none() {
            outcome = invocation.run_with_cache(cache.path(), timeout)?;
        }
        let report =
            outcome.difference(&batch.expected, false).map(|lines| format!("{lines}    $ {invocation}"));
        Ok(Run { outcome, report })
    }

    fn check(&self, seeds: Range<u64>, tier: Tier) -> Result<()> {
        let sources = seeds.clone().map(|seed| Source { class: expand::name(seed), text: source(seed) });
        let batch = self.batch(&self.options.cache, sources.collect())?;
        let flags = tier.flags(seeds.start / BATCH);
        let counting = [&flags[..], &["-Xjit:stats".into()]].concat();
        let Run { outcome, report } = self.run(&batch, tier, &counting, self.options.timeout)?;
        let Some(report) = report else { return self.count(&outcome.stderr, seeds.end - seeds.start) };
        let same = outcome.stdout.lines().zip(batch.expected.stdout.lines()).take_while(|(a, b)| a == b);
        let culprit = seeds.start + same.count() as u64;
        if self.options.shrinks && seeds.contains(&culprit) {
            bail!("\n{report}\n{}", self.shrink(culprit, tier, &flags)?);
        }
        bail!("\n{report}")
    }

    /// Programs that agree because they were never optimized prove nothing.
    fn count(&self, stats: &str, programs: u64) -> Result<()> {
        let mut own = Tally::from([("programs".into(), programs)]);
        for line in stats.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [level, bodies, ..] if OPTIMIZED.contains(&level) => {
                    own.insert(format!("{level} bodies"), bodies.parse()?);
                }
                [count, ref event @ ..] => {
                    own.extend(count.parse().ok().map(|count| (event.join(" "), count)))
                }
                [] => {}
            }
        }
        let is_optimized = |event: &str| OPTIMIZED.iter().any(|level| event.starts_with(level));
        let bodies: u64 = own.iter().filter(|(event, _)| is_optimized(event)).map(|(_, count)| count).sum();
        ensure!(bodies >= 2 * programs, "too little was optimized:\n{stats}");
        ensure!(!own.contains_key("failed compilations"), "a compilation failed:\n{stats}");
        own.retain(|event, count| {
            *count > 0 && (is_optimized(event) || TOLD.iter().any(|word| event.contains(word)))
        });
        let mut tally = self.tally.lock().expect("no holder panics");
        own.into_iter().for_each(|(event, count)| *tally.entry(event).or_default() += count);
        Ok(())
    }

    fn shrink(&self, seed: u64, tier: Tier, flags: &[String]) -> Result<String> {
        let (name, mut code) = (expand::name(seed), expand::program(seed));
        let report = |folder: &Path, text: &str| {
            let batch = self.batch(folder, vec![Source { class: name.clone(), text: text.into() }])?;
            self.run(&batch, tier, flags, self.options.timeout / 20).map(|run| run.report)
        };
        let scratch = tempfile::tempdir()?;
        if report(scratch.path(), &code.source())?.is_none() {
            return Ok(format!("{name} passes when it runs alone"));
        }
        let file = self.options.cache.join(&name).with_extension("java");
        fs::write(&file, code.source())?;
        println!("{name} differs in the tier {}, and is being shrunk in {}", tier.name, file.display());
        code.shrink(|text| {
            report(scratch.path(), text).is_ok_and(|report| report.is_some())
                && fs::write(&file, text).is_ok()
        });
        let text = code.source();
        let report = report(&self.options.cache, &text)?.unwrap_or("    It does not fail each time.".into());
        Ok(format!("shrunk to:\n{text}{report}"))
    }
}
