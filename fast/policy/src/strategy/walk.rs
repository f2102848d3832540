//! Running a strategy: S3, S4 and S9.

use std::fmt::Display;

use serde::Serialize;

use super::{Analyses, Entry, MAX_ROUNDS, Pass, PassInfo, State, Step};
use crate::settings::Passes;
use crate::{Policy, Settings};

/// The optimizer's side of a walk.
pub trait Compilation<P> {
    type Error;

    /// Asked at the start and after each pass.
    fn state(&self) -> State;

    /// Runs `pass`, whose entry has the number `index` (S9).
    fn run(&mut self, pass: P, index: u32, requests: &mut Requests) -> Result<(), Self::Error>;
}

/// S4: the passes and groups that a pass asks for.
#[derive(Debug, Default, Serialize)]
pub struct Requests(Vec<&'static str>);

impl Requests {
    pub fn request(&mut self, pass_or_group: &'static str) {
        self.0.push(pass_or_group);
    }
}

/// S9: the transformation gate of one compilation.
#[derive(Debug)]
pub struct Gate {
    left: u32,
}

impl Gate {
    pub fn new(settings: &Settings) -> Gate {
        Gate { left: settings.passes.last_opt_transformation_index }
    }

    /// How many more changes it allows.
    pub fn left(&self) -> u32 {
        self.left
    }

    /// Whether the next optional change may be made.
    pub fn allows(&mut self) -> bool {
        let allowed = self.left > 0;
        self.left -= u32::from(allowed);
        allowed
    }
}

/// S17, S22: the states of the analyses in a compilation that is under way. The others are absent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Freshness {
    valid: Analyses,
    stale: Analyses,
}

impl Freshness {
    /// Notes that `pass` runs, and tells whether it may.
    pub fn run(&mut self, pass: PassInfo) -> bool {
        let may_run = pass.consumes & !self.valid == 0 && pass.consumes_optionally & self.stale == 0;
        self.stale = (self.stale | self.valid & !pass.preserves) & !pass.produces;
        self.valid = self.valid & pass.preserves | pass.produces;
        may_run
    }
}

#[derive(Serialize)]
struct Effect {
    state: State,
    requests: Requests,
}

/// S22: all that the model needs to list the passes run.
#[derive(Serialize)]
#[serde(bound = "P: Pass")]
struct Script<'a, P> {
    strategy: &'a [Entry<'a, P>],
    start: State,
    effects: Vec<Effect>,
}

struct Walk<'a, C> {
    options: &'a Passes,
    compilation: &'a mut C,
    state: State,
    next_index: u32,
    requested: Vec<&'static str>,
    finished: Vec<&'static str>,
    /// Kept only for the log.
    trace: Option<Vec<((u32, &'static str), Effect)>>,
}

impl Policy {
    /// Runs the passes that `strategy` selects, and stops at the first that fails.
    pub fn walk<P: Pass, C: Compilation<P>>(
        &self,
        subject: impl Display,
        strategy: &[Entry<'_, P>],
        compilation: &mut C,
    ) -> Result<(), C::Error> {
        let start = compilation.state();
        let mut walk = Walk {
            options: &self.settings.passes,
            compilation,
            state: start,
            next_index: 0,
            requested: Vec::new(),
            finished: Vec::new(),
            trace: self.is_logging().then(Vec::new),
        };
        walk.entries(strategy)?;
        if let Some(trace) = walk.trace {
            let (ran, effects): (Vec<_>, _) = trace.into_iter().unzip();
            self.record("passes", &subject, &Script { strategy, start, effects }, &ran);
        }
        Ok(())
    }
}

impl<C> Walk<'_, C> {
    fn entries<P: Pass>(&mut self, entries: &[Entry<'_, P>]) -> Result<(), C::Error>
    where
        C: Compilation<P>,
    {
        for entry in entries {
            let name = entry.name();
            let holds = entry.holds(self.state, self.requested.contains(&name));
            match entry.step {
                Step::Pass(pass) => {
                    let index = self.next_index;
                    self.next_index += 1;
                    let wanted = pass.info().required || self.options_allow(name, index, entry.must_be_done);
                    if holds && wanted && !self.finished.contains(&name) {
                        self.run(pass, index)?;
                        self.finished.extend(entry.last_run.then_some(name));
                    }
                }
                Step::Group(group) if holds => {
                    for _ in 0..MAX_ROUNDS {
                        self.requested.retain(|&requested| requested != name);
                        self.entries(group.entries)?;
                        let mut members = group.entries.iter().map(Entry::name).chain([name]);
                        if !group.repeats || !members.any(|member| self.requested.contains(&member)) {
                            break;
                        }
                    }
                }
                Step::Group(_) => {}
            }
        }
        Ok(())
    }

    fn options_allow(&self, name: &str, index: u32, must_be_done: bool) -> bool {
        let options = self.options;
        (must_be_done || (options.first_opt_index..=options.last_opt_index).contains(&index))
            && !options.disable_opt_index.contains(&index)
            && !options.disabled_passes.iter().any(|disabled| disabled.eq_ignore_ascii_case(name))
    }

    fn run<P: Pass>(&mut self, pass: P, index: u32) -> Result<(), C::Error>
    where
        C: Compilation<P>,
    {
        let name = pass.info().name;
        let mut requests = Requests::default();
        self.compilation.run(pass, index, &mut requests)?;
        self.state = self.compilation.state();
        self.requested.retain(|&requested| requested != name);
        self.requested.extend(&requests.0);
        if let Some(trace) = &mut self.trace {
            trace.push(((index, name), Effect { state: self.state, requests }));
        }
        Ok(())
    }
}
