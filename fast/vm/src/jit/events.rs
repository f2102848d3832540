//! The events of `-Xjit:vlog`, and replay files. Without a log, each event costs one test.

use std::fmt::Display;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use abi::body::{OptimizedBody, Site};
use abi::question::{Answer, Question, Session};
use cache::Digest;
use classfile::mutf8;
use control::Entry;
use journal::{
    BodyName, Code, Event, JavaMethod, Journal, Legend, MethodNumber, Origin, Position, Recording,
};
use optimizer::Request;
use policy::{Level, Policy};

use super::body::Optimized;
use super::compile::{Compilation, catching};
use super::names::{Names, in_vm};
use super::oracle::VmOracle;
use crate::frame::{Frame, FrameKind, Frames};
use crate::{Class, Local, MethodRef, Scope, Thread, vm};

/// How long a crash report waits for its replay file.
const PATIENCE: Duration = Duration::from_secs(5);

pub fn java_method(method: MethodRef) -> JavaMethod {
    let [class, name, descriptor] =
        [method.class().name(), method.name(), method.descriptor()].map(|text| mutf8::to_string(text).into());
    JavaMethod {
        class,
        name,
        descriptor,
        declaration: Some((method.info().image().clone(), method.info().index())),
    }
}

/// Says nothing of the object's contents, which may be the program's secrets.
pub fn describe_constant(object: Local<'_>) -> String {
    Class::of_mirror(object)
        .map_or_else(|| format!("a constant {}", object.class()), |class| format!("{class}.class"))
}

fn legend(names: &Names) -> Legend {
    let describe = |object: Option<Local<'_>>| object.map(describe_constant).unwrap_or_default();
    in_vm(|cx| Legend {
        classes: names.classes.iter().map(ToString::to_string).collect(),
        methods: names.methods.iter().map(|&method| Arc::new(java_method(method))).collect(),
        objects: names.objects(cx).map(describe).collect(),
    })
}

#[derive(Clone, Copy)]
struct Log(&'static Journal);

impl Log {
    fn method(self, method: MethodRef) -> MethodNumber {
        self.0.method(java_method(method))
    }

    fn body(self, method: MethodRef, level: Level, entry: Entry) -> BodyName {
        BodyName { method: self.method(method), level, loop_entry: entry.loop_header() }
    }

    fn compiling(self, compilation: &Compilation) -> BodyName {
        self.body(compilation.method, compilation.plan.level, compilation.entry)
    }

    fn optimized(self, body: &Optimized) -> BodyName {
        self.body(body.method(), body.level, body.entry)
    }

    fn positions(self, frame: &Frame) -> Vec<Position> {
        match frame.kind() {
            FrameKind::Entry | FrameKind::Mount => Vec::new(),
            FrameKind::Optimized(body) => self.frames(body, frame.site(body)),
            _ => {
                let (method, bytecode_index) = frame.baseline_position();
                vec![(self.method(method), bytecode_index)]
            }
        }
    }

    fn frames(self, body: &Optimized, site: &Site) -> Vec<Position> {
        let frames = body.tables.frames_at(site);
        frames
            .map(|frame| (self.method(body.methods[frame.method.0 as usize]), frame.bytecode_index))
            .collect()
    }
}

#[inline]
fn note(event: impl FnOnce(Log) -> Event) {
    if let Some(journal) = &vm().jit.journal {
        journal.write(event(Log(journal)));
    }
}

#[inline]
fn note_code(compilation: &Compilation, names: &Names, origin: impl FnOnce() -> Origin) {
    if let Some(journal) = &vm().jit.journal {
        journal.code(Log(journal).compiling(compilation), Code { legend: legend(names), origin: origin() });
        flush();
    }
}

/// New code may be what ends the process.
fn flush() {
    vm().jit.log.as_ref().inspect(|file| file.flush());
}

pub(super) fn installed(compilation: &Compilation, time: Duration, size: u32) {
    note(|log| Event::Installed {
        body: log.compiling(compilation),
        size,
        microseconds: time.as_micros() as u64,
        is_profiling: compilation.plan.profile,
        is_cached: compilation.is_from_cache,
    });
    flush();
}

pub(super) fn failed(compilation: &Compilation, error: &str) {
    note(|log| Event::Failed { body: log.compiling(compilation), error: error.to_owned() });
    flush();
}

pub(super) fn left_alone(method: MethodRef) {
    let cause = match () {
        _ if vm().options.interpret_only => "-Xint is set",
        _ if method.tracks_locks() => "it does not lock and unlock in pairs",
        _ => "-Xjit:limit or exclude rules it out",
    };
    note(|log| Event::LeftAlone { method: log.method(method), cause: cause.to_owned() });
}

pub(super) fn rejected(method: MethodRef, level: Level, cause: &dyn Display) {
    note(|log| Event::Rejected { method: log.method(method), level, cause: cause.to_string() });
}

pub(super) fn invalidated(body: &Optimized, cause: &dyn Display) {
    note(|log| Event::Invalidated { body: log.optimized(body), cause: cause.to_string() });
}

pub(super) fn deoptimized(body: &Optimized, site: &Site, cause: &dyn Display) {
    note(|log| Event::Deoptimized {
        body: log.optimized(body),
        cause: cause.to_string(),
        frames: log.frames(body, site),
    });
}

pub(super) fn sampled(cx: &Scope) {
    note(|log| {
        let mut stack = Frames::of(cx);
        let frame = stack.next().expect("generated code has called the runtime");
        let frames = log.positions(&frame);
        let body = match frame.kind() {
            FrameKind::Optimized(body) => Some(log.optimized(body)),
            FrameKind::Cold(cold) => Some(log.body(cold.method, Level::Cold, Entry::Call)),
            _ => None,
        };
        let caller = stack.next().filter(|_| matches!(frames[..], [(_, 0)]));
        Event::Sample {
            body,
            frames,
            caller: caller.map(|caller| log.positions(&caller)).unwrap_or_default(),
        }
    });
}

pub(super) fn reused(compilation: &Compilation, body: &OptimizedBody, names: &Names) {
    note_code(compilation, names, || Origin::Cache(Box::new(body.clone())));
}

fn recording(
    request: Request,
    transcript: &[(Question, Answer)],
    outcome: Result<&OptimizedBody, &String>,
) -> Recording {
    Recording {
        target: vm().stubs.target,
        settings: vm().jit.bisection.policy().settings.clone(),
        request,
        transcript: transcript.to_vec(),
        outcome: outcome.map(Digest::of).map_err(String::clone),
    }
}

/// The optimizer has made a body, or failed to.
pub(super) fn optimized(
    compilation: &Compilation,
    request: Request,
    (transcript, names): (&[(Question, Answer)], &Names),
    outcome: Result<&OptimizedBody, &String>,
) {
    note_code(compilation, names, || Origin::Compiler(Box::new(recording(request, transcript, outcome))));
}

/// Adds to a fatal error where its compilation has been saved.
pub(super) fn with_replay_file(
    error: String,
    request: Request,
    (transcript, names): (&[(Question, Answer)], &Names),
) -> String {
    let contents = journal::replay_file(
        &vm().options.program,
        legend(names),
        recording(request, transcript, Err(&error)),
    );
    let path = std::env::temp_dir().join(format!("scorch-{}.replay", std::process::id()));
    let created = std::fs::File::options().write(true).create_new(true).mode(0o600).open(&path);
    match created.and_then(|mut file| file.write_all(&contents)) {
        Ok(()) => format!("{error}\n`scorch-tool replay {}` repeats this compilation", path.display()),
        Err(cause) => format!("{error}\ncannot write {}: {cause}", path.display()),
    }
}

/// For a crash report: the contents of a replay file, from compiling this body's method once more. The answers
/// are today's, so the code may differ. A crashed VM may hold any lock, so another thread does the work.
pub fn replay_file_of(body: &Optimized) -> Option<Vec<u8>> {
    let request = Request {
        level: body.level,
        loop_entry: body.entry.loop_header(),
        profiling: body.profile.is_some(),
        check: vm().options.check_jit,
        may_speculate: true,
        may_assume: true,
        relocatable: super::cached::is_keeping(),
    };
    replay_file_for(body.method(), request)
}

pub(super) fn replay_file_for(method: MethodRef, request: Request) -> Option<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    let compile = move || {
        Thread::attach();
        let (mut oracle, policy) = (VmOracle::new(method), Policy::new(vm().jit.policy.settings.clone()));
        let mut session = Session::new(&mut oracle);
        let compiled = catching(|| {
            optimizer::compile(vm().stubs.target, &mut session, &policy, &request)
                .map_err(|error| error.to_string())
        });
        let recording =
            recording(request, &session.transcript(), compiled.as_ref().map(|compiled| &compiled.body));
        let contents = journal::replay_file(&vm().options.program, legend(&oracle.names), recording);
        drop(oracle);
        // SAFETY: nothing of this thread is used again.
        unsafe { Thread::detach() };
        sender.send(contents).ok();
    };
    std::thread::Builder::new().stack_size(optimizer::STACK_SIZE).spawn(compile).ok()?;
    receiver.recv_timeout(PATIENCE).ok()
}
