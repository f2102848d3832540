//! Reading a `-Xjit:vlog` file into the story of each method.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use abi::Target;
use journal::{
    Blob, BodyName, Catalog, Event, Installation, JavaMethod, Line, MethodNumber, Position, Setback,
    SetbackKind, plain,
};
use policy::recompilation::{Plan, Sample, Trigger};
use policy::settings::MethodPattern;
use policy::{Level, Settings};
use serde::Deserialize;

use crate::Result;

/// The interpreter, then the levels.
pub const TIERS: [&str; 6] = ["interpreter", "cold", "warm", "hot", "veryHot", "scorching"];

pub fn tier_of(level: Option<Level>) -> usize {
    level.map_or(0, |level| level as usize + 1)
}

/// The decision that asked for a compilation.
pub enum Cause {
    Trigger(Trigger),
    /// With its judgement.
    Sample(Sample, String),
}

pub struct Body {
    installation: Installation,
    pub cause: Option<Cause>,
    /// An index of [`Run::codes`].
    pub code: Option<usize>,
    /// See [`Event::Retraced`].
    pub retraced: Option<Blob>,
    pub samples: u32,
}

impl std::ops::Deref for Body {
    type Target = Installation;

    fn deref(&self) -> &Installation {
        &self.installation
    }
}

pub enum Step {
    /// An index of [`Run::bodies`].
    Installed(usize),
    /// Its cause is one plain line, and its frames are not empty.
    Setback(Setback),
}

/// What happened to one method. Times are microseconds.
#[derive(Default)]
pub struct Life {
    pub first_seen: Option<u64>,
    pub steps: Vec<(u64, Step)>,
    /// By tier. They include those in the callees that it has inlined.
    pub samples: [u32; TIERS.len()],
    /// The same samples, by their frames.
    pub spots: HashMap<Vec<Position>, u32>,
    /// The samples at the entries of the methods that it calls, by the frames of the call.
    pub call_spots: HashMap<Vec<Position>, u32>,
    pub left_alone: Option<String>,
}

impl Life {
    pub fn sample_count(&self) -> u32 {
        self.samples.iter().sum()
    }

    /// A loop that makes calls has no poll of its own, so its time shows at the entries of its callees.
    pub fn samples_with_calls(&self) -> u32 {
        self.sample_count() + self.call_spots.values().sum::<u32>()
    }

    pub fn setbacks(&self) -> impl Iterator<Item = &Setback> {
        self.steps.iter().filter_map(|(_, step)| match step {
            Step::Setback(setback) => Some(setback),
            Step::Installed(_) => None,
        })
    }

    /// The samples in the interpreter and in cold code.
    pub fn slow_samples(&self) -> u32 {
        self.samples[..2].iter().sum()
    }

    pub fn has_story(&self) -> bool {
        self.first_seen.is_some()
    }
}

pub struct Run {
    pub settings: Settings,
    pub program: String,
    pub target: Target,
    pub catalog: Catalog,
    /// By method number.
    pub lives: Vec<Life>,
    pub bodies: Vec<Body>,
    pub codes: Vec<(BodyName, Blob)>,
    /// The time and the tier of each.
    pub samples: Vec<(u64, usize)>,
    pub duration: u64,
    /// What makes a report partial or doubtful.
    pub caveats: Vec<String>,
}

#[derive(Deserialize)]
struct Header {
    settings: Settings,
}

#[derive(Deserialize)]
pub struct Record<I, O> {
    pub subject: String,
    pub input: I,
    pub outcome: O,
}

#[derive(Deserialize)]
struct Promotion {
    plan: Option<Plan>,
    reason: String,
}

struct Reader {
    run: Run,
    /// By method, and by whether they are for a loop.
    causes: HashMap<(String, bool), Cause>,
    /// Of compilations that are yet to be installed.
    codes: HashMap<(MethodNumber, Option<u32>), usize>,
    latest: HashMap<BodyName, usize>,
    has_ended: bool,
}

impl Run {
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_with(path, |_, _, _| Some(()))
    }

    /// Also hands each decision's name and line to `visit`, which gives `None` for one that is damaged.
    pub fn read_with(
        path: &Path,
        mut visit: impl FnMut(&Settings, &str, &str) -> Option<()>,
    ) -> Result<Self> {
        let unreadable = |error| format!("cannot read {}: {error}", path.display());
        let mut file = BufReader::with_capacity(1 << 20, File::open(path).map_err(unreadable)?);
        let mut bytes = Vec::new();
        (&mut file).take(HEADER.len() as u64).read_to_end(&mut bytes).map_err(unreadable)?;
        if bytes != HEADER.as_bytes() {
            let fault = if bytes.is_empty() { "is empty" } else { "is not a log of the JIT" };
            return Err(format!("{} {fault}; make one with scorch -Xjit:vlog=FILE", path.display()));
        }
        let foreign = |error: &dyn std::fmt::Display| {
            let error = plain(&error.to_string());
            format!(
                "{} is cut short at its start, or is from another version of Scorch: {error}",
                path.display()
            )
        };
        file.read_until(b'\n', &mut bytes).map_err(unreadable)?;
        let Header { settings } = serde_json::from_slice(&bytes).map_err(|error| foreign(&error))?;
        bytes.clear();
        file.read_until(b'\n', &mut bytes).map_err(unreadable)?;
        let Ok(Line { event: Event::Start { program, build, target }, .. }) = serde_json::from_slice(&bytes)
        else {
            return Err(foreign(&"line 2 does not start a run"));
        };

        let mut reader = Reader::new(settings, &program, target);
        let mut caveat = None;
        for number in 3.. {
            bytes.clear();
            if file.read_until(b'\n', &mut bytes).map_err(unreadable)? == 0 {
                break;
            }
            let Some(line) = bytes.strip_suffix(b"\n") else {
                reader.has_ended = false;
                break;
            };
            // Classes and methods go by their places in the log, so nothing after a gap can be trusted.
            if str::from_utf8(line).ok().and_then(|line| reader.line(line, &mut visit)).is_none() {
                caveat = Some(format!(
                    "Line {number} of the log is damaged. This covers only what comes before it."
                ));
                break;
            }
        }
        let Reader { mut run, has_ended, .. } = reader;
        let cut =
            "The log is cut short: its VM crashed, was killed or still runs. This covers only what is there.";
        run.caveats.extend(caveat.or((!has_ended).then(|| cut.to_owned())));
        if run.catalog.lacks_images {
            run.caveats.push(
                "Some classes in the log are damaged, so source lines and code are missing.".to_owned(),
            );
        }
        if build != journal::BUILD {
            run.caveats.push(
                "The log is from another build of Scorch, whose compiler may decide otherwise.".to_owned(),
            );
        }
        Ok(run)
    }

    pub fn method(&self, number: MethodNumber) -> &JavaMethod {
        &self.catalog.methods[number as usize]
    }

    pub fn life(&self, number: MethodNumber) -> &Life {
        &self.lives[number as usize]
    }

    /// A number of samples as a part of all.
    pub fn share(&self, samples: u32) -> f64 {
        f64::from(samples) / self.samples.len().max(1) as f64
    }

    /// The bodies that a method has had, in order.
    pub fn bodies_of(&self, method: MethodNumber) -> impl DoubleEndedIterator<Item = &Body> {
        self.life(method).steps.iter().filter_map(|(_, step)| match step {
            Step::Installed(index) => Some(&self.bodies[*index]),
            Step::Setback(_) => None,
        })
    }

    /// Those of all methods.
    pub fn setbacks(&self) -> impl Iterator<Item = &Setback> {
        self.lives.iter().flat_map(Life::setbacks)
    }

    pub fn top_tier(&self, method: MethodNumber) -> usize {
        tier_of(self.bodies_of(method).map(|body| body.name.level).max())
    }

    /// The methods to which anything happened, from the hottest.
    pub fn ranking(&self) -> Vec<MethodNumber> {
        let mut methods: Vec<_> =
            (0..self.lives.len() as u32).filter(|&it| self.life(it).has_story()).collect();
        methods.sort_by_cached_key(|&it| Reverse((self.life(it).samples_with_calls(), self.top_tier(it))));
        methods
    }

    /// The methods that the user means by `offer`, `Queue.offer`, `a.b.Queue.offer(I)Z` or `a.b.*`, from the hottest.
    pub fn find(&self, wanted: &str) -> Result<Vec<MethodNumber>> {
        let wanted = wanted.replace('/', ".");
        let tail = if wanted.contains('(') { "" } else { "(*" };
        let pattern = MethodPattern(format!("{wanted}{tail}|*.{wanted}{tail}|*${wanted}{tail}"));
        let is_meant = |method: &JavaMethod| {
            pattern.matches(&method.spelling().replace('/', ".")) || pattern.matches(&method.title())
        };
        let mut found: Vec<_> =
            (0..self.lives.len() as u32).filter(|&it| is_meant(self.method(it))).collect();
        found.sort_by_key(|&it| Reverse((self.life(it).sample_count(), self.life(it).has_story())));
        if found.is_empty() {
            let word = wanted.split('(').next().and_then(|name| name.rsplit('.').next()).unwrap_or_default();
            let names = self.ranking().into_iter().map(|it| self.method(it).short_name());
            let near: Vec<_> =
                names.filter(|name| name.to_lowercase().contains(&word.to_lowercase())).take(5).collect();
            let hint =
                if near.is_empty() { String::new() } else { format!("; there are {}", near.join(", ")) };
            return Err(format!("no method {wanted} was compiled, inlined or sampled in this log{hint}"));
        }
        Ok(found)
    }
}

const HEADER: &str = "{\"settings\":";

impl Reader {
    fn new(settings: Settings, program: &str, target: Target) -> Self {
        let (catalog, lives, bodies, codes, samples, caveats) = Default::default();
        let program = plain(program);
        let run =
            Run { settings, program, target, catalog, lives, bodies, codes, samples, duration: 0, caveats };
        Self { run, causes: HashMap::new(), codes: HashMap::new(), latest: HashMap::new(), has_ended: false }
    }

    /// `None` if it is damaged.
    fn line(
        &mut self,
        line: &str,
        visit: &mut impl FnMut(&Settings, &str, &str) -> Option<()>,
    ) -> Option<()> {
        if line.starts_with(Line::PREFIX) {
            return self.event(serde_json::from_str(line).ok()?);
        }
        let (decision, _) = line.strip_prefix("{\"decision\":\"")?.strip_suffix('}')?.split_once('"')?;
        match decision {
            "trigger" => {
                let record: Record<Trigger, Option<Plan>> = serde_json::from_str(line).ok()?;
                let key = (record.subject, matches!(record.input, Trigger::Loop { .. }));
                self.causes.extend(record.outcome.map(|_| (key, Cause::Trigger(record.input))));
            }
            "sample" => {
                let Record::<Sample, Promotion> { subject, input, outcome } =
                    serde_json::from_str(line).ok()?;
                self.causes
                    .extend(outcome.plan.map(|_| ((subject, false), Cause::Sample(input, outcome.reason))));
            }
            _ => {}
        }
        visit(&self.run.settings, decision, line)
    }

    fn life(&mut self, method: MethodNumber, at: u64) -> Option<&mut Life> {
        let life = self.run.lives.get_mut(method as usize)?;
        life.first_seen.get_or_insert(at);
        Some(life)
    }

    fn known(&self, frames: Vec<Position>) -> Option<Vec<Position>> {
        let is_known = |&(method, _): &Position| (method as usize) < self.run.lives.len();
        (!frames.is_empty() && frames.iter().all(is_known)).then_some(frames)
    }

    fn event(&mut self, Line { event, at }: Line) -> Option<()> {
        self.run.duration = self.run.duration.max(at);
        match event {
            Event::Installed(installation) => {
                let (name, index) = (installation.name, self.run.bodies.len());
                self.life(name.method, at)?.steps.push((at, Step::Installed(index)));
                let cause =
                    self.causes.remove(&(self.run.method(name.method).spelling(), name.loop_entry.is_some()));
                let is_optimized = name.level != Level::Cold;
                let code = is_optimized.then(|| self.codes.remove(&(name.method, name.loop_entry))).flatten();
                self.run.bodies.push(Body { installation, cause, code, retraced: None, samples: 0 });
                self.latest.insert(name, index);
            }
            Event::Setback(Setback { body, kind, cause }) => {
                let (kind, cause) = match kind {
                    SetbackKind::Deoptimized(frames) => {
                        (SetbackKind::Deoptimized(self.known(frames)?), &*cause)
                    }
                    SetbackKind::Failed => (kind, cause.lines().next().unwrap_or_default()),
                    _ => (kind, &*cause),
                };
                self.life(body.method, at)?
                    .steps
                    .push((at, Step::Setback(Setback { body, kind, cause: plain(cause) })));
            }
            Event::Retraced { body, code } => {
                if let Some(&index) = self.latest.get(&body) {
                    self.run.bodies[index].retraced = Some(code);
                }
            }
            Event::Image(image) => self.run.catalog.add_image(&image),
            Event::Method { class, name, descriptor, image, index } => {
                self.run.catalog.add_method([class, name, descriptor], image, index)?;
                self.run.lives.push(Life::default());
            }
            Event::Code { body, code } => {
                self.life(body.method, at)?;
                self.codes.insert((body.method, body.loop_entry), self.run.codes.len());
                self.run.codes.push((body, code));
            }
            Event::LeftAlone { method, cause } => self.life(method, at)?.left_alone = Some(plain(&cause)),
            Event::Sample { frames, .. } if frames.is_empty() => {}
            Event::Sample { body, frames, caller } => {
                if let Some(&(method, _)) = caller.last() {
                    let caller = self.known(caller)?;
                    *self.life(method, at)?.call_spots.entry(caller).or_default() += 1;
                }
                let (frames, tier) = (self.known(frames)?, tier_of(body.map(|body| body.level)));
                let life = self.life(frames.last()?.0, at)?;
                life.samples[tier] += 1;
                *life.spots.entry(frames).or_default() += 1;
                self.run.samples.push((at, tier));
                if let Some(&index) = body.and_then(|body| self.latest.get(&body)) {
                    self.run.bodies[index].samples += 1;
                }
            }
            Event::End => self.has_ended = true,
            Event::Start { .. } => return None,
        }
        Some(())
    }
}
