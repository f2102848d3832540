//! The events of `-Xjit:vlog`, and replay files. Without a log, each event costs one test.

use std::fmt::Display;
use std::io::Write;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use abi::body::{OptimizedBody, Site};
use abi::question::{Answer, Question, Session};
use cache::Digest;
use cache::guard::{Existing, create_private};
use classfile::mutf8;
use control::Entry;
use journal::{
    BodyName, Code, Event, Installation, JavaMethod, Journal, Legend, MethodNumber, Origin, Position,
    Recording, Setback, SetbackKind,
};
use optimizer::Request;
use policy::{Level, Policy};

use super::Task;
use super::body::Optimized;
use super::compile::{Compilation, catching};
use super::names::{Names, in_vm};
use super::optimize::Product;
use super::oracle::VmOracle;
use crate::code::Body;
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
    note(|log| Event::Code {
        body: log.compiling(compilation),
        code: log.0.code(Code { legend: legend(names), origin: origin() }),
    });
    flush();
}

fn setback(body: BodyName, kind: SetbackKind, cause: &dyn Display) -> Event {
    Event::Setback(Setback { body, kind, cause: cause.to_string() })
}

/// New code may be what ends the process.
fn flush() {
    vm().jit.log.as_ref().inspect(|file| file.flush());
}

pub(super) fn installed(compilation: &Compilation, time: Duration, body: &Body) {
    note(|log| {
        vm().jit.retracer.installed(body, compilation.is_from_cache);
        Event::Installed(Installation {
            name: log.compiling(compilation),
            size: body.size(),
            microseconds: time.as_micros() as u64,
            is_profiling: compilation.plan.profile,
            is_cached: compilation.is_from_cache,
        })
    });
    flush();
}

pub(super) fn failed(compilation: &Compilation, error: &str) {
    note(|log| setback(log.compiling(compilation), SetbackKind::Failed, &error));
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
    note(|log| setback(log.body(method, level, Entry::Call), SetbackKind::Rejected, cause));
}

pub(super) fn invalidated(body: &Optimized, cause: &dyn Display) {
    note(|log| setback(log.optimized(body), SetbackKind::Invalidated, cause));
}

pub(super) fn deoptimized(body: &Optimized, site: &Site, cause: &dyn Display) {
    note(|log| setback(log.optimized(body), SetbackKind::Deoptimized(log.frames(body, site)), cause));
}

pub(super) fn evicted(method: MethodRef, level: Level, entry: Entry, cause: &str) {
    note(|log| setback(log.body(method, level, entry), SetbackKind::Evicted, &cause));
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
        caller.iter().chain([&frame]).for_each(|frame| vm().jit.retracer.sampled(frame.body));
        Event::Sample {
            body,
            frames,
            caller: caller.map(|caller| log.positions(&caller)).unwrap_or_default(),
        }
    });
}

pub(super) fn reused(compilation: &Compilation, product: &Product) {
    let body = || OptimizedBody { code: product.code.clone(), tables: (*product.tables).clone() };
    note_code(compilation, &product.names, || Origin::Cache(Box::new(body())));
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
    match create_private(&path, Existing::Refuse).and_then(|mut file| file.write_all(&contents)) {
        Ok(()) => format!("{error}\n`scorch-tool replay {}` repeats this compilation", path.display()),
        Err(cause) => format!("{error}\ncannot write {}: {cause}", path.display()),
    }
}

/// What compiles this body's method once more. The answers are then today's, so the code may differ.
pub fn task_of(body: &Optimized) -> Task {
    let request = Request {
        level: body.level,
        loop_entry: body.entry.loop_header(),
        profiling: body.profile.is_some(),
        check: vm().options.check_jit,
        may_speculate: true,
        may_assume: true,
        relocatable: super::cached::is_keeping(),
    };
    Task { method: body.method(), request }
}

/// Runs `work` on a new thread that is fit for the optimizer.
pub(super) fn on_own_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<mpsc::Receiver<T>> {
    let (sender, receiver) = mpsc::channel();
    let life = move || {
        Thread::attach();
        let result = work();
        // SAFETY: nothing of this thread is used again.
        unsafe { Thread::detach() };
        sender.send(result).ok();
    };
    std::thread::Builder::new().stack_size(optimizer::STACK_SIZE).spawn(life).ok().map(|_| receiver)
}

/// A compilation whose code is thrown away.
fn record(Task { method, request }: Task, policy: &Policy) -> (Legend, Recording) {
    let mut oracle = VmOracle::new(method);
    let mut session = Session::new(&mut oracle);
    let compiled = catching(|| {
        optimizer::compile(vm().stubs.target, &mut session, policy, &request)
            .map_err(|error| error.to_string())
    });
    let recording =
        recording(request, &session.transcript(), compiled.as_ref().map(|compiled| &compiled.body));
    (legend(&oracle.names), recording)
}

pub(super) fn retraced(task: Task) {
    note(|log| {
        let (legend, recording) = record(task, &vm().jit.policy);
        let Request { level, loop_entry, .. } = task.request;
        Event::Retraced {
            body: BodyName { method: log.method(task.method), level, loop_entry },
            code: log.0.code(Code { legend, origin: Origin::Compiler(Box::new(recording)) }),
        }
    });
}

impl Task {
    /// The contents of one, for a crash report. A crashed VM may hold any lock, so another thread does the work.
    pub fn replay_file(self) -> Option<Vec<u8>> {
        let contents = on_own_thread(move || {
            let (legend, recording) = record(self, &Policy::new(vm().jit.policy.settings.clone()));
            journal::replay_file(&vm().options.program, legend, recording)
        });
        contents?.recv_timeout(PATIENCE).ok()
    }
}
