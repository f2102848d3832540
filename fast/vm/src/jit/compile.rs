//! Running the compilers: the cold one on the thread that asks or its deputy, the optimizer on threads of its own.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::time::Instant;

use cache::History;
use classfile::{Code, bytecode};
use control::{Career, Entry, Request};
use heap::Strength;
use policy::Level;
use policy::recompilation::{Freedom, HeadStart, NewBody, Plan};

use super::cached::{self, ColdProduct};
use super::names::in_vm;
use super::optimize::Product;
use super::report::Name;
use super::state::Compiled;
use crate::code::Body;
use crate::{Global, MethodRef, Scope, Thread, Vm, vm};

pub(super) const NO_MEMORY: &str = "there is no room left for code";

/// A request that waits for a compiler thread.
pub(super) struct Job {
    /// Valid only while `mirror` is not null.
    method: MethodRef,
    entry: Entry,
    /// Waiting does not keep the class alive, or a long queue would hold on to dropped loaders.
    mirror: Global,
    /// Dropping it releases a thread that waits for this job.
    _done: Option<Sender<()>>,
}

/// Carries out a request, or queues it. It may reach a safepoint.
pub(super) fn submit(cx: &Scope, method: MethodRef, request: Request) {
    let jit = &vm().jit;
    let Request { entry, priority, .. } = request;
    if request.is_new && jit.code_cache.puts_off(method, entry) {
        return;
    }
    if request.level == Level::Cold {
        let is_ours =
            if request.is_new { !jit.deputy.offer(cx, method) } else { jit.deputy.take_back(method) };
        if is_ours {
            compile_cold(cx, method);
        }
    } else if !request.is_new {
        let is_job = |job: &Job| !job.mirror.is_null() && job.method == method && job.entry == entry;
        jit.queue.reprioritize(is_job, priority);
    } else if jit.start_threads() {
        let (done, wait) = (!jit.compiles_in_the_background()).then(mpsc::channel).unzip();
        let mirror = Global::new(Strength::Owned, Some(method.class().mirror(cx)));
        jit.queue.push(Job { method, entry, mirror, _done: done }, priority);
        wait.map(|wait| cx.safely(move || wait.recv()));
    }
}

/// Carries out the method's pending request for cold code.
pub(super) fn compile_cold(cx: &Scope, method: MethodRef) {
    outliving_panic(|| Compilation::begin(method, Entry::Call).cold(cx));
}

/// The life of a compiler thread. An extra one works only while the compile server does.
pub(super) fn serve_queue(is_extra: bool) {
    Thread::attach().jit.is_compiler.store(true, Relaxed);
    while let Some(job) = vm().jit.queue.take() {
        let pin = in_vm(|cx| job.mirror.get(cx).map(Global::strong));
        if pin.is_some() && vm().jit.bisection.admits(job.method) {
            vm().jit.busy_compilers.fetch_add(1, Relaxed);
            outliving_panic(|| while Compilation::begin(job.method, job.entry).optimize().is_some() {});
            vm().jit.busy_compilers.fetch_sub(1, Relaxed);
        }
        in_vm(|_| drop((job, pin)));
        if is_extra {
            super::remote::sleep_while_resting();
        }
    }
}

pub(super) struct Compilation {
    pub method: MethodRef,
    pub entry: Entry,
    pub plan: Plan,
    pub freedom: Freedom,
    pub is_from_cache: bool,
    /// `None` in a first compile.
    pub career: Option<Career>,
    started: Instant,
}

/// A compiler's bug costs the method its new body, and no more.
pub(super) fn catching<T>(compile: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    // Constants are folded here, and a C library may have left this thread, or the one that started it, another mode.
    let outcome = os::float::in_standard_mode(|| panic::catch_unwind(AssertUnwindSafe(compile)));
    outcome.unwrap_or_else(|_| Err("the compiler panicked".to_owned()))
}

/// A panic in the decisions around a compiler leaves the request pending for good, and the thread alive.
fn outliving_panic(compile: impl FnOnce()) {
    _ = panic::catch_unwind(AssertUnwindSafe(compile));
}

pub(super) fn has_loops(method: MethodRef) -> bool {
    method.code().is_some_and(Code::has_loops)
}

pub(super) fn back_edges(method: MethodRef) -> u32 {
    let (code, mut count) = (method.code().map_or(&[][..], |code| code.bytes()), 0);
    for (index, instruction) in bytecode::instructions(code) {
        instruction.for_each_target(|target| count += u32::from(target <= index));
    }
    count
}

impl Compilation {
    fn begin(method: MethodRef, entry: Entry) -> Self {
        let started = Instant::now();
        let (career, (plan, freedom)) = Compiled::decide(method, |tiers, asker| {
            (
                tiers.info.note_compile(asker, started - vm().jit.report.started),
                tiers.info.begin(asker, entry),
            )
        });
        Self { method, entry, plan, freedom, is_from_cache: false, career, started }
    }

    /// Installs a body from the cache on this thread, unless a compilation has been asked for meanwhile.
    pub fn adopt(cx: &Scope, method: MethodRef, entry: Entry, level: Level, product: Product) -> bool {
        if !Compiled::of(method).tiers.lock().info.claim(entry, Plan::at(level)) {
            return false;
        }
        vm().jit.start_sampler();
        let compilation = Self { is_from_cache: true, ..Self::begin(method, entry) };
        if compilation.install(cx, product, None).is_none() {
            compilation.fail(NO_MEMORY).inspect(|&retry| submit(cx, method, retry));
        }
        Compiled::of(method).tiers.lock().body(entry).is_some()
    }

    fn cold(mut self, cx: &Scope) {
        let installed = catching(|| {
            super::other_target::compile_cold(self.method);
            let ColdProduct { body, layout, names, is_from_cache } = cached::cold_body(self.method);
            self.is_from_cache = is_from_cache;
            let room = vm().jit.code_cache.claim(self.method, body.code.bytes.len());
            room.and_then(|()| cx.nested(|cx| Compiled::of(self.method).cold.fill(cx, &names, body, layout)))
                .ok_or_else(|| NO_MEMORY.to_owned())
        });
        match installed {
            Ok(code) => {
                Compiled::decide(self.method, |tiers, asker| {
                    let body =
                        tiers.info.installed(asker, self.entry, self.new_body(false), code.body().size(), 0);
                    let count = match cached::history(self.method) {
                        _ if body.next_level.is_none() => u32::MAX,
                        _ if tiers.info.has_lost() => asker.policy.settings.tiers.reprofile_count,
                        Some(History { activity, .. }) if !tiers.shelf.is_waiting(Entry::Call) => {
                            asker.decide(HeadStart { count: body.counter as u32, activity })
                        }
                        _ => body.counter as u32,
                    };
                    tiers.count(self.method, asker, count);
                    Compiled::update_entry(self.method, tiers);
                });
                self.report(code.body());
            }
            Err(error) => _ = self.fail(&error),
        }
    }

    pub fn new_body(&self, uses_assumptions: bool) -> NewBody {
        let mode = vm().jit.policy.settings.profiling_mode();
        NewBody { plan: self.plan, mode, has_loops: has_loops(self.method), uses_assumptions }
    }

    pub fn report(&self, body: &Body) {
        let time = self.started.elapsed();
        vm().jit.compile_nanoseconds.fetch_add(time.as_nanos() as u64, Relaxed);
        vm().jit.report.compiled(self, time, body);
    }

    pub fn fail(&self, error: &str) -> Option<Request> {
        if error == NO_MEMORY && super::eviction::postpone(self.method, self.entry) {
            return None;
        }
        super::events::failed(self, error);
        if vm().options.check_jit && !error.contains(optimizer::TOO_LARGE) {
            Vm::abort(&format!(
                "-Xcheck:jit: compiling {} at {} failed: {error}",
                Name(self.method),
                self.plan.level
            ));
        }
        vm().jit.report.failed(self.method, self.plan.level, error);
        Compiled::decide(self.method, |tiers, asker| tiers.info.failed(asker, self.entry, self.plan))
    }
}
