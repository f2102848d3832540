//! What the JIT tells the user: `-Xjit:verbose`, `stats`, `perfMap` and `dump`.

use std::fmt::{self, Display, Write as _};
use std::fs::File;
use std::io::Write as _;
use std::time::{Duration, Instant};

use abi::body::Site;
use cache::guard::{Existing, create_private};
use control::Entry;
use control::stats::Stats;
use parking_lot::Mutex;
use policy::Level;
use policy::settings::Diagnostics;

use super::body::{Optimized, OptimizedCode};
use super::compile::Compilation;
use super::events;
use crate::MethodRef;
use crate::code::{Body, Content};

/// A method as logs and patterns spell it.
pub(super) struct Name(pub MethodRef);

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0)
    }
}

pub(super) struct Report {
    settings: Diagnostics,
    pub started: Instant,
    stats: Option<Mutex<Stats>>,
    perf_map: Option<File>,
}

/// A closed standard error is no reason to stop the program.
fn print(text: impl Display) {
    std::io::stderr().write_all(text.to_string().as_bytes()).ok();
}

pub(super) fn tier(level: Level, entry: Entry) -> String {
    match entry {
        Entry::Call => level.to_string(),
        Entry::Loop(header) => format!("{level} loop@{header}"),
    }
}

/// The frames of a site, from the innermost.
fn position(body: &Optimized, site: &Site) -> String {
    let frames = body.tables.frames_at(site);
    let places: Vec<_> = frames
        .map(|frame| format!("{}@{}", Name(body.methods[frame.method.0 as usize]), frame.bytecode_index))
        .collect();
    places.join(" < ")
}

impl Report {
    pub fn new(settings: &Diagnostics) -> Result<Self, String> {
        let perf_map = settings.perf_map.then(super::create_perf_map).transpose();
        let refuse = |error| format!("-Xjit:perfMap: cannot write {}: {error}", super::perf_map_path());
        Ok(Self {
            settings: settings.clone(),
            started: Instant::now(),
            stats: settings.stats.then(Mutex::default),
            perf_map: perf_map.map_err(refuse)?,
        })
    }

    pub fn say(&self, line: impl FnOnce() -> String) {
        if self.settings.verbose {
            print(format_args!("[jit {:8.3}] {}\n", self.started.elapsed().as_secs_f64(), line()));
        }
    }

    pub fn count(&self, event: impl Display, times: usize) {
        self.stats.as_ref().filter(|_| times != 0).inspect(|stats| stats.lock().count(event, times as u64));
    }

    /// Names a piece of code for `perf`.
    pub fn name_code(&self, body: &Body, name: impl FnOnce() -> String) {
        if let Some(mut file) = self.perf_map.as_ref() {
            file.write_all(body.perf_symbol(&name()).as_bytes()).ok();
        }
    }

    pub fn compiled(&self, compilation: &Compilation, time: Duration, body: &Body) {
        let &Compilation { method, entry, plan, is_from_cache, career, .. } = compilation;
        let (bytecode, size) = (method.code().map_or(0, |code| code.bytes().len()), body.size());
        events::installed(compilation, time, body);
        match &self.stats {
            Some(_) if is_from_cache => self.count(format_args!("{} bodies from the cache", plan.level), 1),
            Some(stats) => stats.lock().compiled(plan.level, entry, bytecode, size as usize, time),
            None => {}
        }
        let kind = match (is_from_cache, plan.profile) {
            (true, _) => " cached",
            (false, true) => " profiling",
            (false, false) => "",
        };
        let title = || format!("({}{kind}) {}", tier(plan.level, entry), Name(method));
        self.name_code(body, title);
        self.say(|| {
            format!(
                "+ {} at {:#x}, {bytecode} -> {size} bytes, {} us{}",
                title(),
                body.start(),
                time.as_micros(),
                career.map(|career| format!("; {career}")).unwrap_or_default()
            )
        });
        if self.settings.dump.iter().any(|pattern| pattern.matches(&Name(method).to_string())) {
            print(format_args!("{}\n{}", title(), dump(body)));
        }
    }

    pub fn cloned(&self, clone: &OptimizedCode) {
        let title = || format!("({} clone) {}", clone.level, Name(clone.method()));
        self.count("instrumented clones", 1);
        self.name_code(clone.body(), title);
        self.say(|| format!("+ {} at {:#x}", title(), clone.body().start()));
    }

    pub fn failed(&self, method: MethodRef, level: Level, error: &str) {
        self.count("failed compilations", 1);
        self.say(|| format!("! ({level}) {}: {error}", Name(method)));
    }

    pub fn rejected(&self, method: MethodRef, level: Level, reason: impl Display) {
        events::rejected(method, level, &reason);
        self.count("cached bodies rejected", 1);
        self.say(|| format!("? ({level}) {}: cached code rejected: {reason}", Name(method)));
    }

    pub fn invalidated(&self, body: &Optimized, cause: impl Display) {
        events::invalidated(body, &cause);
        self.count("invalidations", 1);
        self.say(|| format!("- ({}) {}: {cause}", tier(body.level, body.entry), Name(body.method())));
    }

    pub fn evicted(&self, method: MethodRef, level: Level, entry: Entry, cause: &str) {
        events::evicted(method, level, entry, cause);
        self.say(|| format!("- ({}) {}: evicted, since {cause}", tier(level, entry), Name(method)));
    }

    pub fn deoptimized(&self, body: &Optimized, site: &Site, cause: impl Display) {
        events::deoptimized(body, site, &cause);
        self.count(format_args!("deoptimizations: {cause}"), 1);
        self.say(|| format!("< ({}) {cause} at {}", tier(body.level, body.entry), position(body, site)));
    }

    pub fn print_totals(&self) {
        self.stats.as_ref().inspect(|stats| print(&*stats.lock()));
    }
}

/// Writes the code to a file, and tells how to disassemble it and what its addresses stand for.
fn dump(body: &Body) -> String {
    let path = std::env::temp_dir().join(format!("scorch-{}-{:x}.bin", std::process::id(), body.start()));
    // SAFETY: this is the body's code, which is readable and never changes.
    let code = unsafe { std::slice::from_raw_parts(body.address_at(0) as *const u8, body.size() as usize) };
    // An earlier body may have had this address.
    _ = std::fs::remove_file(&path);
    if let Err(error) = create_private(&path, Existing::Refuse).and_then(|mut file| file.write_all(code)) {
        return format!("  cannot write {}: {error}\n", path.display());
    }
    let machine = if cfg!(target_arch = "x86_64") { "i386:x86-64 -M intel" } else { "powerpc:common64 -EL" };
    let mut text =
        format!("  objdump -D -b binary -m {machine} --adjust-vma={:#x} {}\n", body.start(), path.display());
    let mut note = |offset, what: String| _ = writeln!(text, "  {:x}: {what}", body.address_at(offset));
    match &body.content {
        Content::Shared => {}
        Content::Cold(cold) => {
            cold.tables.positions.iter().for_each(|&(offset, index)| note(offset, format!("@{index}")))
        }
        Content::Optimized(optimized) => {
            for site in &optimized.tables.sites {
                let purpose = site.reason.map_or("call".to_owned(), |reason| format!("{reason:?}"));
                note(site.return_offset, format!("{purpose} at {}", position(optimized, site)));
            }
        }
    }
    text
}
