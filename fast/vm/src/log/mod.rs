//! `-Xlog` and `-verbose`: lines about collections and classes, in HotSpot's form.

mod file;

use std::fmt::{self, Write as _};
use std::io::Write as _;
use std::path::PathBuf;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use file::LogFile;
pub use file::{Rotation, expand_path};
use os::calendar::{self, Zone};
use parking_lot::Mutex;

/// What there are lines about. All are of the level `info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Collection,
    ClassLoad,
    ClassUnload,
}

impl Topic {
    pub const ALL: [Self; 3] = [Self::Collection, Self::ClassLoad, Self::ClassUnload];

    pub const fn tags(self) -> &'static str {
        match self {
            Self::Collection => "gc",
            Self::ClassLoad => "class,load",
            Self::ClassUnload => "class,unload",
        }
    }

    const fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// What a line may start with. They are written in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decoration {
    Time,
    UniversalTime,
    Uptime,
    TimeMillis,
    UptimeMillis,
    TimeNanos,
    UptimeNanos,
    Host,
    Process,
    Thread,
    Level,
    Tags,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Destination {
    #[default]
    Output,
    Error,
    File(PathBuf),
}

/// A change to what goes to one destination.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub destination: Destination,
    /// Each is turned on or off, in this order.
    pub topics: Vec<(Topic, bool)>,
    /// `None` leaves them as they are.
    pub decorations: Option<Vec<Decoration>>,
    pub rotation: Rotation,
}

impl Request {
    /// For standard output.
    pub fn switching(topics: &[Topic], is_on: bool) -> Self {
        Self { topics: topics.iter().map(|&topic| (topic, is_on)).collect(), ..Self::default() }
    }
}

struct Output {
    destination: Destination,
    topics: u8,
    decorations: Vec<Decoration>,
    file: Option<LogFile>,
}

pub struct Log {
    started: Instant,
    /// The topics of all outputs.
    topics: AtomicU8,
    outputs: Mutex<Vec<Output>>,
}

impl Log {
    pub(crate) fn new(requests: &[Request]) -> Result<Self, String> {
        let log = Self { started: Instant::now(), topics: AtomicU8::new(0), outputs: Mutex::default() };
        requests.iter().try_for_each(|request| log.configure(request)).map(|()| log)
    }

    /// The error is a message for the user.
    pub fn configure(&self, request: &Request) -> Result<(), String> {
        let outputs = &mut *self.outputs.lock();
        let output = match outputs.iter().position(|output| output.destination == request.destination) {
            Some(index) => &mut outputs[index],
            None => {
                let file = match &request.destination {
                    Destination::File(path) => Some(LogFile::open(path, request.rotation)?),
                    Destination::Output | Destination::Error => None,
                };
                let decorations = vec![Decoration::Uptime, Decoration::Level, Decoration::Tags];
                outputs.push_mut(Output {
                    destination: request.destination.clone(),
                    topics: 0,
                    decorations,
                    file,
                })
            }
        };
        for &(topic, is_on) in &request.topics {
            output.topics = output.topics & !topic.bit() | if is_on { topic.bit() } else { 0 };
        }
        if let Some(decorations) = &request.decorations {
            output.decorations.clone_from(decorations);
            output.decorations.sort();
        }
        self.topics.store(outputs.iter().fold(0, |topics, output| topics | output.topics), Relaxed);
        Ok(())
    }

    /// Whether the topic goes to standard output.
    pub fn is_verbose(&self, topic: Topic) -> bool {
        let has_it =
            |output: &Output| output.destination == Destination::Output && output.topics & topic.bit() != 0;
        self.outputs.lock().iter().any(has_it)
    }

    #[inline]
    pub fn write(&self, topic: Topic, message: fmt::Arguments<'_>) {
        if self.topics.load(Relaxed) & topic.bit() != 0 {
            self.write_everywhere(topic, message);
        }
    }

    /// A full disk or a closed pipe is no reason to stop the program.
    #[cold]
    fn write_everywhere(&self, topic: Topic, message: fmt::Arguments<'_>) {
        let message = one_line(&message.to_string());
        for output in self.outputs.lock().iter_mut().filter(|output| output.topics & topic.bit() != 0) {
            let mut line = String::new();
            output
                .decorations
                .iter()
                .for_each(|&each| _ = write!(line, "[{}]", self.decoration(each, topic)));
            _ = writeln!(line, "{}{message}", if output.decorations.is_empty() { "" } else { " " });
            _ = match (&mut output.file, &output.destination) {
                (Some(file), _) => file.write(line.as_bytes()),
                (None, Destination::Error) => std::io::stderr().write_all(line.as_bytes()),
                (None, _) => std::io::stdout().write_all(line.as_bytes()),
            };
        }
    }

    fn decoration(&self, decoration: Decoration, topic: Topic) -> String {
        const ISO_8601: &str = "%FT%T.%f%z";
        let (now, uptime) = (SystemTime::now(), self.started.elapsed());
        let since_epoch = now.duration_since(UNIX_EPOCH).unwrap_or_default();
        match decoration {
            Decoration::Time => calendar::format(now, Zone::Local, ISO_8601),
            Decoration::UniversalTime => calendar::format(now, Zone::Universal, ISO_8601),
            Decoration::Uptime => format!("{:.3}s", uptime.as_secs_f64()),
            Decoration::TimeMillis => format!("{}ms", since_epoch.as_millis()),
            Decoration::UptimeMillis => format!("{}ms", uptime.as_millis()),
            Decoration::TimeNanos => format!("{}ns", since_epoch.as_nanos()),
            Decoration::UptimeNanos => format!("{}ns", uptime.as_nanos()),
            Decoration::Host => {
                std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().to_owned()
            }
            Decoration::Process => std::process::id().to_string(),
            // SAFETY: the call has no preconditions.
            Decoration::Thread => unsafe { libc::gettid() }.to_string(),
            Decoration::Level => "info".to_owned(),
            Decoration::Tags => topic.tags().to_owned(),
        }
    }
}

/// Names of classes and threads may hold anything, but must not pass for further lines.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    text.chars().for_each(|each| {
        if each.is_control() { line.extend(each.escape_default()) } else { line.push(each) }
    });
    line
}
