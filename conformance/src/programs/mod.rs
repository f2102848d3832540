//! Runs Java programs on HotSpot and on Scorch in each tier, and compares what they print and return.

mod build;
mod outcome;
mod program;

pub(crate) use build::cached;
pub use outcome::{Invocation, Outcome, Vm};

use anyhow::{Context, Result, ensure};
use build::{Builder, Jdk};
use program::Program;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The ways in which Scorch runs each program: a name and its flags.
const TIERS: [(&str, &[&str]); 6] = [
    ("default", &[]),
    ("interpreter", &["-Xint"]),
    ("cold", &["-Xjit:count=0,optLevel=cold"]),
    (
        "eager",
        &[
            "-Xcheck:jit",
            "-Xjit:count=2,warmCount=200,profilingCount=200,reprofileCount=50,disableAsyncCompilation",
        ],
    ),
    ("scorching", &["-Xcheck:jit", "-Xjit:count=0,optLevel=scorching"]),
    ("gc", &["-Xcheck:gc"]),
];

/// These run once more, from the cache that their first run has filled.
const REPEATED_TIERS: [&str; 2] = ["default", "eager"];

pub struct Options {
    pub folder: PathBuf,
    pub vm: Vm,
    /// The command of the C compiler for the VM's processor, if that is not this machine's.
    pub cross_compiler: Option<Vec<String>>,
    /// The JDK of both VMs, if not that of the `java` on `PATH`. A VM for another processor finds its own.
    pub jdk: Option<PathBuf>,
    /// The programs to run; all if empty.
    pub only: Vec<String>,
    /// The tiers to run; all if empty.
    pub tiers: Vec<String>,
    pub jobs: NonZeroUsize,
    pub timeout: Duration,
    /// Where compiled programs and HotSpot's results are kept.
    pub cache: PathBuf,
}

/// Prints a line for each run and a total. Returns whether every run matched HotSpot.
pub fn run(options: &Options) -> Result<bool> {
    let folder = options.folder.canonicalize().with_context(|| options.folder.display().to_string())?;
    let all = program::discover(&folder)?;
    ensure!(!all.is_empty(), "no Java program under {}", folder.display());
    let jdk = Jdk::find(options.jdk.as_deref())?;
    let mut programs = select(&all, |program| &program.name, &options.only, "program")?;
    programs.retain(|program| program.runs_on(jdk.release));
    ensure!(!programs.is_empty(), "none of these programs runs on JDK {}", jdk.release);
    let is_named = options.jdk.is_some() && options.cross_compiler.is_none();
    let vm = if is_named { options.vm.on_jdk(&jdk.home) } else { options.vm.clone() };
    let tiers = select(&TIERS, |tier| tier.0, &options.tiers, "tier")?;
    let builder = Builder::new(&folder, &all, &options.cache, jdk)?;

    let passed = in_parallel(options.jobs, &programs, |program| {
        let passed = check(program, &builder, &vm, &tiers, options);
        passed.inspect_err(|error| println!("FAILED {}: {error:#}", program.name)).unwrap_or(0)
    });
    let failed = programs.len() * tiers.len() - passed;
    println!("{passed} passed, {failed} failed");
    Ok(failed == 0)
}

/// Starts the work on the items in their order, and sums its results.
pub(crate) fn in_parallel<T: Sync>(
    jobs: NonZeroUsize,
    items: &[T],
    work: impl Fn(&T) -> usize + Sync,
) -> usize {
    let (next, sum) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let job = || {
        while let Some(item) = items.get(next.fetch_add(1, Relaxed)) {
            sum.fetch_add(work(item), Relaxed);
        }
    };
    std::thread::scope(|scope| (0..jobs.get()).for_each(|_| _ = scope.spawn(job)));
    sum.into_inner()
}

pub(crate) fn select<'a, T>(
    all: &'a [T],
    name: fn(&T) -> &str,
    wanted: &[String],
    what: &str,
) -> Result<Vec<&'a T>> {
    let names: Vec<_> = all.iter().map(name).collect();
    for wanted in wanted {
        ensure!(names.contains(&wanted.as_str()), "no {what} '{wanted}'; there are: {}", names.join(", "));
    }
    Ok(all.iter().filter(|item| wanted.is_empty() || wanted.iter().any(|w| w == name(item))).collect())
}

/// Returns the number of tiers in which `program` matched HotSpot.
fn check(
    program: &Program,
    builder: &Builder,
    vm: &Vm,
    tiers: &[&(&str, &[&str])],
    options: &Options,
) -> Result<usize> {
    let (arguments, timeout) = (builder.arguments(program, None)?, options.timeout);
    let for_hotspot = program.hotspot_flags.iter().chain(&arguments).map(String::as_str);
    let hotspot = Invocation::new(&builder.jdk.home.join("bin/java"), for_hotspot);
    let expected = reference(&hotspot, &builder.result_file(program), timeout)?;
    let arguments = builder.arguments(program, options.cross_compiler.as_deref())?;
    let invocation =
        |flags: &[&str]| vm.invocation(flags.iter().copied().chain(arguments.iter().map(String::as_str)));
    let mut passed = 0;
    for (tier, flags) in tiers {
        let variants = program.variants.iter().filter(|(own, _)| own == tier).map(|(_, flag)| flag.as_str());
        let mut matches = true;
        let (cache, again) =
            (tempfile::tempdir()?, REPEATED_TIERS.contains(tier).then_some((None, "cached")));
        let runs = [(None, "")].into_iter().chain(again).chain(variants.map(|flag| (Some(flag), flag)));
        for (variant, label) in runs {
            let (invocation, start) = (invocation(&[flags, variant.as_slice()].concat()), Instant::now());
            if let Some(report) = invocation
                .run_with_cache(cache.path(), timeout)?
                .difference(&expected, program.compares_stderr)
            {
                matches = false;
                println!("FAILED {:<24}{tier} {label}\n{report}    $ {invocation}", program.name);
            } else {
                let seconds = start.elapsed().as_secs_f64();
                println!("ok     {:<24}{tier:<12}{seconds:6.1} s {label}", program.name);
            }
        }
        passed += usize::from(matches);
    }
    Ok(passed)
}

/// HotSpot's outcome, from `file` if it is there.
pub(crate) fn reference(hotspot: &Invocation, file: &Path, timeout: Duration) -> Result<Outcome> {
    if let Some(outcome) = fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
        return Ok(outcome);
    }
    let outcome = hotspot.run(timeout)?;
    // Two VMs that both fail to start a program agree, but that proves nothing.
    let ran = outcome.exit_code().is_some_and(|code| code == 0 || !outcome.stdout.is_empty());
    ensure!(ran, "on HotSpot: {}, without a result\n{}    $ {hotspot}", outcome.end, outcome.stderr);
    fs::write(file, serde_json::to_vec(&outcome)?)?;
    Ok(outcome)
}
