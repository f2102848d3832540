//! What the JIT has made and is making, for profilers, `jcmd` and crash reports.

use std::fs::{self, File};
use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::report::{Name, tier};
use super::state::Compiled;
use super::{Jit, ThreadState};
use crate::code::{Body, Content};
use crate::log::one_line;
use crate::{MethodRef, World, vm};

/// A run of the optimizer.
#[derive(Clone, Copy)]
pub struct Task {
    pub method: MethodRef,
    pub request: optimizer::Request,
}

impl ThreadState {
    /// What the thread is compiling.
    pub fn task(&self) -> Option<Task> {
        *self.task.lock()
    }
}

impl Body {
    /// Its tier and method.
    pub fn title(&self) -> String {
        match &self.content {
            Content::Shared => "interpreter and stubs".to_owned(),
            Content::Cold(cold) => format!("(cold) {}", Name(cold.method)),
            Content::Optimized(body) => format!("({}) {}", tier(body.level, body.entry), Name(body.method())),
        }
    }

    /// Its line in a symbol map for `perf`.
    pub fn perf_symbol(&self, title: &str) -> String {
        format!("{:x} {:x} {}\n", self.start(), self.size(), one_line(title))
    }
}

/// `perf` looks nowhere else.
pub fn perf_map_path() -> String {
    format!("/tmp/perf-{}.map", std::process::id())
}

/// It follows no link that somebody has left in that shared folder.
pub fn create_perf_map() -> io::Result<File> {
    _ = fs::remove_file(perf_map_path());
    File::create_new(perf_map_path())
}

impl Jit {
    /// The time that all finished compilations took.
    pub fn compile_time(&self) -> Duration {
        Duration::from_nanos(self.compile_nanoseconds.load(Relaxed))
    }

    /// All code that can be called.
    pub fn for_each_body(&self, _: &World<'_>, mut visit: impl FnMut(&Body)) {
        vm().stubs.for_each_body(&mut visit);
        for compiled in self.bodies.methods().into_iter().map(Compiled::of) {
            compiled.cold.get().inspect(|cold| visit(cold.body()));
            compiled.tiers.lock().bodies.iter().for_each(|code| visit(code.body()));
        }
    }
}
