//! Taking a decision and recording it.

use std::fmt::Display;

use serde::Serialize;

use crate::Settings;

/// The input of one decision.
pub trait Decision: Serialize {
    /// Names the decision in the log.
    const NAME: &'static str;
    type Outcome: Serialize;

    fn decide(&self, settings: &Settings) -> Self::Outcome;
}

/// Receives the lines of the decision log, each a JSON object without its line end.
pub trait LogSink: Send + Sync {
    fn write_line(&self, line: &str);
}

/// The settings, and the log that decisions taken under them go to.
#[derive(Default)]
pub struct Policy {
    pub settings: Settings,
    log: Option<Box<dyn LogSink>>,
}

#[derive(Serialize)]
struct Header<'a> {
    settings: &'a Settings,
}

#[derive(Serialize)]
struct Record<'a, I, O> {
    decision: &'a str,
    subject: String,
    input: &'a I,
    outcome: &'a O,
}

impl Policy {
    pub fn new(settings: Settings) -> Policy {
        Policy { settings, log: None }
    }

    /// A policy that writes its settings to `log`, and then every decision.
    pub fn logging(settings: Settings, log: Box<dyn LogSink>) -> Policy {
        write(&*log, &Header { settings: &settings });
        Policy { settings, log: Some(log) }
    }

    pub fn is_logging(&self) -> bool {
        self.log.is_some()
    }

    /// Takes a decision about `subject` (a method, a call site), which is formatted only for the log.
    #[inline]
    pub fn decide<D: Decision>(&self, subject: impl Display, input: &D) -> D::Outcome {
        let outcome = input.decide(&self.settings);
        if self.is_logging() {
            self.record(D::NAME, &subject, input, &outcome);
        }
        outcome
    }

    #[cold]
    pub(crate) fn record(
        &self,
        decision: &str,
        subject: &dyn Display,
        input: &impl Serialize,
        outcome: &impl Serialize,
    ) {
        if let Some(log) = &self.log {
            write(&**log, &Record { decision, subject: subject.to_string(), input, outcome });
        }
    }
}

fn write(log: &dyn LogSink, value: &impl Serialize) {
    log.write_line(&serde_json::to_string(value).expect("records are plain data"));
}
