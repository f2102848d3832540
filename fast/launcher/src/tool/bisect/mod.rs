//! `scorch-tool bisect`: from a wrong result to the method, the pass and the transformation (S9) that cause it.

mod difference;
mod trial;

use std::ffi::OsString;
use std::path::PathBuf;

use journal::{Code, JavaMethod, Legend, Origin, Recording};
use serde::de::IgnoredAny;

use self::trial::Trials;
use crate::Result;
use crate::listing::{Body, Listing};
use crate::log::{Record, Run};

/// Narrow a wrong result down to one method, pass and transformation, and write a replay file
///
/// A run is wrong if its standard output or its exit status differs from the interpreter's. The program is run
/// a few dozen times, without the cache, so it must be safe to repeat. The status is 0 if a culprit was found.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  scorch-tool bisect -- -cp app.jar com.example.Main input.txt
  scorch-tool bisect --wrong-if ArrayIndexOutOfBounds --repeat 3 -- -Xjit:stress=7 -jar app.jar")]
pub struct Arguments {
    /// Count a run as wrong only if its standard output or error has this text. For programs whose output varies
    #[arg(long, value_name = "TEXT")]
    wrong_if: Option<String>,
    /// Count settings as right only after this many right runs. For faults that come and go
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Stop a run after this long [default: 10 more than five times the interpreter's time]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// The standard input of each run [default: none]
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// The replay file to write [default: bisect.replay, or the next free name like it]
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The VM to run [default: the scorch beside this program]
    #[arg(long, value_name = "FILE")]
    vm: Option<PathBuf>,
    /// The JDK to run on [default: JAVA_HOME, else that of the java on PATH]
    #[arg(long, value_name = "DIR")]
    jdk: Option<PathBuf>,
    /// What follows `scorch` in the command that goes wrong
    #[arg(last = true, required = true, value_name = "ARGS")]
    command: Vec<OsString>,
}

/// Ways to run the JIT, from the most repeatable.
const MODES: [(&str, &str); 3] = [
    ("the JIT, in step and without samples", "compilerThreads=1,disableAsyncCompilation,samplingPeriod=0"),
    ("the JIT, in step", "compilerThreads=1,disableAsyncCompilation"),
    ("the JIT, in the background", "compilerThreads=1"),
];
const COLD_ONLY: &str = "lastCompilation=0";
const UNSTEADY: &str = "the fault comes and goes under the same settings: try a larger --repeat";

pub fn run(arguments: Arguments) -> Result {
    let mut trials = Trials::start(&arguments)?;
    if trials.is_wrong("cold code only", COLD_ONLY, true)? {
        return crate::print(&blame_cold_code(&mut trials)?);
    }
    for (what, settings) in MODES {
        if trials.is_wrong(what, settings, true)? {
            return Search { trials, settings: settings.to_owned() }
                .blame_optimizer(arguments.output.clone());
        }
    }
    Err(match trials.complaint() {
        Some(complaint) => format!("it fails in the same way in the interpreter: {complaint}"),
        None => "every run gave the right result. A fault that comes and goes needs --repeat".to_owned(),
    })
}

/// The least number above `right` that is wrong, given that `wrong` is.
fn first_wrong(
    mut right: usize,
    mut wrong: usize,
    mut is_wrong: impl FnMut(usize) -> Result<bool>,
) -> Result<usize> {
    while wrong - right > 1 {
        let middle = right.midpoint(wrong);
        *(if is_wrong(middle)? { &mut wrong } else { &mut right }) = middle;
    }
    Ok(wrong)
}

/// Matches the method in every run, and needs no quoting in a file of options.
fn pattern(method: &JavaMethod) -> String {
    // A hidden class's name ends with its address, and a lambda's has a serial number too.
    let stem = method
        .class
        .rsplit_once("+0x")
        .map(|(stem, _)| stem.trim_end_matches(|it: char| it.is_ascii_digit()));
    let letter = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/_$;()<>[-".contains(&byte) { byte.into() } else { '?' }
    };
    let [class, name, descriptor] = [stem.unwrap_or(&method.class), &method.name, &method.descriptor]
        .map(|text| String::from_iter(text.bytes().map(letter)));
    format!("{class}{}.{name}{descriptor}", if stem.is_some() { "*" } else { "" })
}

/// The fewest of `methods` that go wrong when `setting` allows no others. All of them do.
fn fewest<'a>(
    trials: &mut Trials<'_>,
    setting: &str,
    methods: impl Iterator<Item = &'a JavaMethod>,
) -> Result<Vec<String>> {
    let mut seen = std::collections::HashSet::new();
    let mut suspects: Vec<_> = methods.map(pattern).filter(|it| seen.insert(it.clone())).collect();
    let mut needed = Vec::new();
    let mut is_wrong = |what: String, methods: &[String]| {
        trials.is_wrong(&what, &format!("{setting}={{{}}}", methods.join("|")), false)
    };
    while !suspects.is_empty() {
        let count = first_wrong(0, suspects.len(), |count| {
            is_wrong(
                format!("methods: the first {count} of {}", suspects.len()),
                &[&needed, &suspects[..count]].concat(),
            )
        })?;
        suspects.truncate(count);
        needed.extend(suspects.pop());
        if is_wrong(format!("methods: only the {} found", needed.len()), &needed)? {
            // The order in which they were compiled varies from run to run.
            needed.sort();
            return Ok(needed);
        }
    }
    Err(UNSTEADY.to_owned())
}

fn unlogged(error: String) -> String {
    format!("the run has left no log, as when ARGS name a vlog of their own: {error}")
}

fn blame_cold_code(trials: &mut Trials<'_>) -> Result<String> {
    let symptom = trials.symptom.clone();
    if !trials.is_interpreter_steady()? {
        return Err(format!(
            "the result varies even in the interpreter, so use --wrong-if: {}",
            trials.symptom
        ));
    }
    let run = Run::read(&trials.log()).map_err(unlogged)?;
    let compiled = run.bodies.iter().map(|body| run.method(body.name.method));
    let methods = fewest(trials, &format!("{COLD_ONLY},limit"), compiled)?.join("|");
    Ok(format!(
        "\nSymptom:         {symptom}\nCompiler:        the cold one, which has no passes\nMethod:          {methods}\n\
         To see its code: scorch-tool compile --level cold\nTo avoid it:     '-Xjit:exclude={{{methods}}}'\n"
    ))
}

/// The last compilation of a logged run.
struct Specimen {
    program: String,
    legend: Legend,
    recording: Recording,
    /// The index and the name of each that ran.
    passes: Vec<(u32, String)>,
}

impl Specimen {
    fn transformations(&self) -> Result<usize> {
        Ok(self.recording.replay()?.account.transformations as usize)
    }

    fn ir(&self) -> Result<Vec<String>> {
        let replay = self.recording.replay()?;
        let body = Body::compiled(&replay.ir, &replay.compiled);
        let listing = Listing { target: self.recording.target, body, legend: &self.legend };
        Ok(listing.brief_ir().into_iter().map(|row| row.text).collect())
    }
}

struct Search<'a> {
    trials: Trials<'a>,
    /// They give a wrong result, and grow as the search goes on.
    settings: String,
}

/// What the search within one compilation has found.
struct Culprit {
    lines: Vec<(&'static str, String)>,
    wrong: Specimen,
    /// With one change less, and its settings.
    right: Option<(Specimen, String)>,
}

impl Search<'_> {
    fn is_wrong(&mut self, what: &str, more: &str) -> Result<bool> {
        self.trials.is_wrong(what, &format!("{},{more}", self.settings), false)
    }

    /// A logged run, with whether it was wrong.
    fn specimen(&mut self, what: &str, more: &str) -> Result<(bool, Specimen)> {
        let is_wrong = self.trials.is_wrong(what, &format!("{},{more}", self.settings), true)?;
        let mut passes = Vec::new();
        let run = Run::read_with(&self.trials.log(), |_, decision, line| {
            if decision == "passes" {
                passes = serde_json::from_str::<Record<IgnoredAny, _>>(line).ok()?.outcome;
            }
            Some(())
        })?;
        let Code { legend, origin } = run.catalog.code(&run.codes.last().ok_or(UNSTEADY)?.1)?;
        let Origin::Compiler(recording) = origin else {
            return Err("ARGS must leave the cache off".to_owned());
        };
        Ok((is_wrong, Specimen { program: run.program, legend, recording: *recording, passes }))
    }

    /// A specimen whose result the search has already settled.
    fn confirm(&mut self, what: &str, more: &str, expected: bool) -> Result<Specimen> {
        let (is_wrong, specimen) = self.specimen(what, more)?;
        if is_wrong == expected { Ok(specimen) } else { Err(UNSTEADY.to_owned()) }
    }

    fn blame_optimizer(mut self, output: Option<PathBuf>) -> Result {
        let run = Run::read(&self.trials.log()).map_err(unlogged)?;
        let optimized = run.codes.iter().map(|(body, _)| run.method(body.method));
        let methods = fewest(&mut self.trials, &format!("{},optimizeOnly", self.settings), optimized)?;
        self.settings += &format!(",optimizeOnly={{{}}}", methods.join("|"));

        self.confirm("compilations: all of those methods'", "", true)?;
        let count = Run::read(&self.trials.log())?.codes.len();
        let last = first_wrong(0, count, |last| {
            self.is_wrong(
                &format!("compilations: the first {last} of {count}"),
                &format!("lastCompilation={last}"),
            )
        })?;
        self.settings += &format!(",lastCompilation={last}");

        let Culprit { lines: found, wrong, right } = self.blame_pass()?;
        let (method, request) = (&wrong.legend.methods[0], wrong.recording.request);
        let source = method.source_at(0).map(|source| format!(" ({source})")).unwrap_or_default();
        let entry =
            request.loop_entry.map(|header| format!(", entered at the loop {}", method.position(header)));
        let mut lines = vec![
            ("Symptom", self.trials.symptom.clone()),
            ("Method", format!("{method}{source}")),
            ("Compilation", format!("{}{}", request.level, entry.unwrap_or_default())),
        ];
        let others: Vec<_> =
            methods.iter().filter(|it| **it != pattern(method)).map(String::as_str).collect();
        lines.extend((!others.is_empty()).then(|| ("Only together with", others.join(", "))));
        lines.extend(found);
        lines.push(("Wrong with", format!("-Xshareclasses:none '-Xjit:{}'", self.settings)));
        lines.extend(right.as_ref().map(|(_, more)| ("Right if you add", format!("-Xjit:{more}"))));
        lines.push(("To avoid it", format!("'-Xjit:exclude={{{}}}'", pattern(method))));
        let mut report = format!("\nFound in {} runs\n", self.trials.count);
        report.extend(lines.iter().map(|(title, text)| format!("  {:19} {text}\n", format!("{title}:"))));
        if let Some((right, _)) = right {
            report += &format!("\nThe change in the IR\n{}", difference::between(&right.ir()?, &wrong.ir()?));
        }
        crate::print(&report)?;

        let names = (1..).map(|number| {
            PathBuf::from(if number == 1 {
                "bisect.replay".into()
            } else {
                format!("bisect-{number}.replay")
            })
        });
        let path =
            output.into_iter().chain(names.filter(|path| !path.exists())).next().expect("some name is free");
        crate::write_private(&path, &journal::replay_file(&wrong.program, wrong.legend, wrong.recording))?;
        crate::print(&format!("\nRepeat the compilation with: scorch-tool replay {}\n", path.display()))
    }

    fn blame_pass(&mut self) -> Result<Culprit> {
        let whole = self.confirm("passes: all", "", true)?;
        if let Err(error) = &whole.recording.outcome {
            let error = journal::plain(error.lines().next().unwrap_or_default());
            return Ok(Culprit { lines: vec![("It fails", error)], wrong: whole, right: None });
        }
        let passes = whole.passes;
        let up_to = |count: usize| format!("lastOptIndex={}", passes[count - 1].0);
        if passes.is_empty() {
            return Err("the log does not name the passes".to_owned());
        }
        let count = first_wrong(0, passes.len(), |count| {
            self.is_wrong(
                &format!("passes: the first {count} of {}, up to {}", passes.len(), passes[count - 1].1),
                &up_to(count),
            )
        })?;
        let (index, name) = &passes[count - 1];
        self.settings += &format!(",{}", up_to(count));
        let wrong = self.confirm(&format!("passes: with {name}"), "", true)?;
        // The first stands for the parser.
        if count == 1 {
            let needs_inlining = !self.is_wrong("no inlining", "disableInlining")?;
            let hint = if needs_inlining { ", and only with inlining" } else { "" };
            let lines = vec![("Pass", format!("none: it is in the parser or the back end{hint}"))];
            return Ok(Culprit { lines, wrong, right: None });
        }
        let before = self.confirm(&format!("passes: without {name}"), &up_to(count - 1), false)?;
        let mut lines = vec![("Pass", format!("{name} (index {index})"))];

        let (first, last) = (before.transformations()?, wrong.transformations()?);
        let allowing = |count: usize| format!("lastOptTransformationIndex={count}");
        if last <= first || self.is_wrong("transformations: none in that pass", &allowing(first))? {
            lines.push(("Transformation", "one that the pass does not number".to_owned()));
            return Ok(Culprit { lines, wrong, right: Some((before, up_to(count - 1))) });
        }
        let culprit = first_wrong(first, last, |count| {
            self.is_wrong(
                &format!("transformations: the first {} of {}", count - first, last - first),
                &allowing(count),
            )
        })?;
        let right = self.confirm("transformations: all before the culprit", &allowing(culprit - 1), false)?;
        self.settings += &format!(",{}", allowing(culprit));
        let wrong = self.confirm("transformations: the culprit too", "", true)?;
        lines.push((
            "Transformation",
            format!("{} of the pass's {} (index {culprit})", culprit - first, last - first),
        ));
        Ok(Culprit { lines, wrong, right: Some((right, allowing(culprit - 1))) })
    }
}
