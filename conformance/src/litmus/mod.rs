//! Litmus tests of the Java memory model, for each kind of access and each tier.

mod accesses;
mod shapes;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::jars::{Jars, Source};
use crate::programs::{Vm, select};
use shapes::{Shape, Test, Witness};

struct Tier {
    name: &'static str,
    flag: &'static str,
    optimizes: bool,
}

impl Tier {
    fn must_witness(&self, shape: Shape) -> bool {
        shape.witness == Witness::Processor || shape.witness == Witness::Optimizer && self.optimizes
    }
}

const TIERS: [Tier; 4] = [
    Tier { name: "interpreter", flag: "-Xint", optimizes: false },
    Tier { name: "cold", flag: "-Xjit:count=2,optLevel=cold", optimizes: false },
    Tier { name: "warm", flag: "-Xjit:secondLevel=warm", optimizes: true },
    Tier { name: "scorching", flag: "-Xjit:secondLevel=scorching", optimizes: true },
];
/// Nearly all samples run in the tier's own code.
const EARLY: &str = "-Xjit:count=2,warmCount=50,reprofileCount=10,samplingPeriod=0,disableAsyncCompilation";

pub struct Options {
    pub vm: Vm,
    /// For each test, with all its threads running at once.
    pub samples: u64,
    /// The tiers to run; all if empty.
    pub tiers: Vec<String>,
    /// For one tier.
    pub timeout: Duration,
    /// Where the compiled tests are kept.
    pub cache: PathBuf,
}

/// Prints a line for each tier and shape. Returns whether no outcome was forbidden, and the tests could have seen one.
pub fn run(options: &Options) -> Result<bool> {
    let tiers = select(&TIERS, |tier| tier.name, &options.tiers, "tier")?;
    let processors = std::thread::available_parallelism()?.get();
    let (tests, left_out): (Vec<_>, Vec<_>) =
        shapes::tests().into_iter().partition(|test| test.shape.actors.len() <= processors);
    ensure!(!tests.is_empty(), "litmus tests need two processors");
    let source = |(number, test): (usize, &Test)| Source {
        class: format!("Test{number}"),
        text: format!(
            "import java.lang.invoke.VarHandle;\nclass Test{number} extends Litmus {{\nTest{number}() {{ super({}); }}\n{}\n}}",
            test.shape.actors.len(),
            test.methods
        ),
    };
    let mut sources = vec![Source { class: "Litmus".into(), text: include_str!("Litmus.java").into() }];
    sources.extend(tests.iter().enumerate().map(source));
    let (jar, samples) =
        (Jars::for_files(sources.len()).compile(&options.cache, &sources)?, options.samples.to_string());
    let jar = jar.to_string_lossy();

    let mut failures = 0;
    for tier in tiers {
        let flags = [EARLY, tier.flag, "-Xshareclasses:none", "-cp", &jar, "Litmus", &samples];
        let tries = |test: &Test| if test.is_control && tier.must_witness(test.shape) { "30" } else { "1" };
        let classes = sources[1..].iter().zip(&tests).flat_map(|(source, test)| [&source.class, tries(test)]);
        let invocation = options.vm.invocation(flags.into_iter().chain(classes));
        let outcome = invocation.run(options.timeout)?;
        let parse = |(test, line): (_, &str)| {
            let (weak, missing) = line.split_once(' ')?;
            Some(Counts {
                test,
                weak: weak.parse().ok()?,
                samples: options.samples - missing.parse::<u64>().ok()?,
            })
        };
        let counts: Vec<_> = tests.iter().zip(outcome.stdout.lines()).map_while(parse).collect();
        if let Some(Test { shape, variant, .. }) = tests.get(counts.len()) {
            println!(
                "FAILED {:<12}{}, {variant}: {}\n{}",
                tier.name, shape.name, outcome.end, outcome.stderr
            );
            failures += 1;
        }
        let shapes = counts.chunk_by(|a, b| a.test.shape.name == b.test.shape.name);
        failures += shapes.filter(|counts| !judge(tier, counts, options.samples)).count();
    }
    if !left_out.is_empty() {
        println!("{} tests were left out, which need more than {processors} processors", left_out.len());
    }
    println!("{} tests in each tier, {failures} failures", tests.len());
    Ok(failures == 0)
}

struct Counts<'a> {
    test: &'a Test,
    /// Those in which all actors ran at once.
    samples: u64,
    weak: u64,
}

/// Prints the line for the tests of one shape, and returns whether they pass.
fn judge(tier: &Tier, counts: &[Counts], wanted_samples: u64) -> bool {
    let shape = counts[0].test.shape;
    let (forbidding, allowing): (Vec<_>, Vec<_>) = counts.iter().partition(|counts| counts.test.is_forbidden);
    let seen_by = |tests: &[&Counts]| -> Vec<_> {
        let seeing = tests.iter().filter(|counts| counts.weak > 0);
        seeing.map(|counts| format!("{} ({})", counts.test.variant, counts.weak)).collect()
    };
    let (violations, witnesses) = (seen_by(&forbidding), seen_by(&allowing));
    let is_expected = tier.must_witness(shape);
    let samples: u64 = counts.iter().map(|counts| counts.samples).sum();
    let was_busy = allowing.iter().any(|counts| counts.samples < wanted_samples);
    let (verdict, text) = match (&violations[..], &witnesses[..]) {
        ([_, ..], _) => ("FAILED", format!("forbidden, but seen with {}", violations.join(", "))),
        (_, []) if is_expected && was_busy => {
            ("unsure", "the machine is too busy for threads to race".into())
        }
        (_, []) if is_expected => {
            ("FAILED", "not seen where it is allowed, so the tests prove nothing".into())
        }
        _ => {
            let (forbid, allow, seeing) = (forbidding.len(), allowing.len(), witnesses.len());
            let times: u64 = allowing.iter().map(|counts| counts.weak).sum();
            ("ok", format!("{forbid} tests forbid it; {seeing} of {allow} others saw it, {times} times"))
        }
    };
    println!("{verdict:<7}{:<12}{:<17}{samples:>9} samples: {text}", tier.name, shape.name);
    verdict != "FAILED"
}
