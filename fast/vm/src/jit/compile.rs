//! Running the compilers: the cold one on the thread that asks, the optimizer on threads of its own.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::time::Instant;

use abi::body::OptimizedBody;
use abi::profile::ProfileLayout;
use abi::question::{Answer, Question, Session};
use classfile::bytecode;
use control::{Entry, Request};
use policy::recompilation::{Freedom, NewBody, Plan};
use policy::{Level, ProfilingMode};

use super::assumption::Assumption;
use super::body::{ColdCode, OptimizedCode};
use super::counters::Counters;
use super::names::{Names, in_vm};
use super::oracle::VmOracle;
use super::report::Name;
use super::reuse::CodeCache;
use super::state::{Compiled, set_count};
use crate::code::Body;
use crate::{Global, MethodRef, Scope, Thread, Vm, vm};

const NO_MEMORY: &str = "there is no room left for code";

/// A request that waits for a compiler thread.
pub(super) struct Job {
    method: MethodRef,
    entry: Entry,
    _mirror: Global,
    /// Dropping it releases a thread that waits for this job.
    _done: Option<Sender<()>>,
}

/// Carries out a request, or queues it. It may reach a safepoint.
pub(super) fn submit(cx: &Scope, method: MethodRef, request: Request) {
    let jit = &vm().jit;
    let (tiers, Request { entry, priority, .. }) = (&jit.policy.settings.tiers, request);
    if !request.is_new {
        jit.queue.reprioritize(|job| job.method == method && job.entry == entry, priority);
    } else if request.level == Level::Cold {
        Compilation::begin(method, entry).cold(cx);
    } else if jit.start_threads() {
        let (done, wait) = (tiers.disable_async_compilation || tiers.count == 0).then(mpsc::channel).unzip();
        jit.queue.push(
            Job { method, entry, _mirror: Global::strong(method.class().mirror(cx)), _done: done },
            priority,
        );
        wait.map(|wait| cx.safely(move || wait.recv()));
    }
}

/// The life of a compiler thread.
pub(super) fn serve_queue() {
    Thread::attach().jit.is_compiler.store(true, Relaxed);
    while let Some(job) = vm().jit.queue.take() {
        while Compilation::begin(job.method, job.entry).optimize().is_some() {}
        in_vm(|_| drop(job));
    }
}

/// Optimized code that is yet to be installed.
pub(super) struct Product {
    pub body: OptimizedBody,
    pub profile: Option<ProfileLayout>,
    pub transcript: Vec<(Question, Answer)>,
    pub names: Names,
}

struct Compilation {
    method: MethodRef,
    entry: Entry,
    plan: Plan,
    freedom: Freedom,
    started: Instant,
}

/// A compiler's bug costs the method its new body, and no more.
fn catching<T>(compile: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(compile)).unwrap_or_else(|_| Err("the compiler panicked".to_owned()))
}

impl Compilation {
    fn begin(method: MethodRef, entry: Entry) -> Self {
        let (plan, freedom) = Compiled::decide(method, |tiers, asker| tiers.info.begin(asker, entry));
        Self { method, entry, plan, freedom, started: Instant::now() }
    }

    fn cold(&self, cx: &Scope) {
        let mut oracle = VmOracle::new(self.method);
        let installed = catching(|| {
            let (body, layout) = baseline::compile(vm().stubs.target, &mut oracle);
            cx.nested(|cx| ColdCode::install(cx, &oracle.names, body, layout))
                .ok_or_else(|| NO_MEMORY.to_owned())
        });
        match installed {
            Ok(code) => {
                let code = Compiled::of(self.method).cold.get_or_init(|| code);
                Compiled::decide(self.method, |tiers, asker| {
                    let body =
                        tiers.info.installed(asker, self.entry, self.new_body(false), code.body().size(), 0);
                    set_count(self.method, body.next_level.map_or(u32::MAX, |_| body.counter as u32));
                    Compiled::update_entry(self.method, tiers);
                });
                self.report(code.body());
            }
            Err(error) => _ = self.fail(&error),
        }
    }

    /// Gives the request that takes this one's place, if it fails.
    fn optimize(mut self) -> Option<Request> {
        let outcome = catching(|| {
            let product = self.reuse().map_or_else(|| self.run_optimizer(), Ok)?;
            in_vm(|cx| self.install(cx, product)).ok_or_else(|| NO_MEMORY.to_owned())
        });
        outcome.err().and_then(|error| self.fail(&error))
    }

    /// A hidden class has another name in every run.
    fn cache(&self) -> Option<&'static CodeCache> {
        vm().jit.cache.as_ref().filter(|_| self.entry == Entry::Call && !self.method.class().is_hidden())
    }

    /// The cache is asked once, or the method would get back the very body that it has just lost.
    fn reuse(&mut self) -> Option<Product> {
        let cache =
            self.cache().filter(|_| !Compiled::of(self.method).has_asked_cache.swap(true, Relaxed))?;
        let (level, product) = cache.load(self.method, self.plan.level)?;
        self.plan = Plan::at(level);
        Some(product)
    }

    fn run_optimizer(&self) -> Result<Product, String> {
        if vm().jit.policy.settings.tiers.fail_recompile {
            return Err("failRecompile is set".to_owned());
        }
        let request = optimizer::Request {
            level: self.plan.level,
            loop_entry: match self.entry {
                Entry::Call => None,
                Entry::Loop(header) => Some(header),
            },
            profiling: self.plan.profile,
            check: vm().options.check_jit,
            may_speculate: self.freedom.may_speculate,
            may_assume: self.freedom.may_assume,
        };
        let mut oracle = VmOracle::new(self.method);
        let mut session = Session::new(&mut oracle);
        let compiled = optimizer::compile(vm().stubs.target, &mut session, &vm().jit.policy, &request);
        let optimizer::Compiled { body, profile, field_uses, .. } =
            compiled.map_err(|error| error.to_string())?;
        let product = Product { body, profile, transcript: session.transcript(), names: oracle.names };
        vm().jit.hot_fields.report(self.method, self.plan.level, &field_uses, &product.names);
        if let Some(cache) = self.cache().filter(|_| product.profile.is_none()) {
            cache.save(self.method, self.plan.level, &product);
        }
        Ok(product)
    }

    /// `None` if memory is exhausted. It reaches no safepoint, so whatever breaks an assumption after its
    /// check finds the body in use.
    fn install(&self, cx: &Scope, Product { body, profile, transcript, ref names }: Product) -> Option<()> {
        let (jit, state) = (&vm().jit, Compiled::of(self.method));
        let profile = match profile {
            Some(layout) => Some(state.profiles.create(Counters::new(layout)?, &jit.profiles)),
            None => None,
        };
        let code = OptimizedCode::install(cx, names, body, (self.entry, self.plan.level), profile)?;
        let assumptions: Vec<_> =
            transcript.iter().filter_map(|asked| Assumption::of(cx, names, asked)).collect();
        if !assumptions.iter().all(|assumption| assumption.register(cx, &code)) {
            jit.report.count("compilations overtaken by a class or call site", 1);
            state.tiers.lock().info.abandoned(self.entry);
            return Some(());
        }
        Compiled::decide(self.method, |tiers, asker| {
            let new = self.new_body(!assumptions.is_empty());
            tiers.info.installed(asker, self.entry, new, code.body().size(), jit.clock.now());
            tiers.body(self.entry).cloned().map(|old| tiers.withdraw(&old));
            tiers.bodies.push(code.clone());
            Compiled::update_entry(self.method, tiers);
        });
        state.looped.store(0, Relaxed);
        self.report(code.body());
        Some(())
    }

    fn bytecode(&self) -> &'static [u8] {
        self.method.code().map_or(&[], |code| code.bytes())
    }

    fn new_body(&self, uses_assumptions: bool) -> NewBody {
        let mut has_loops = false;
        for (index, instruction) in bytecode::instructions(self.bytecode()) {
            instruction.for_each_target(|target| has_loops |= target <= index);
        }
        NewBody { plan: self.plan, mode: ProfilingMode::JProfiling, has_loops, uses_assumptions }
    }

    fn report(&self, body: &Body) {
        vm().jit.report.compiled(self.method, self.entry, self.plan, self.started.elapsed(), body);
    }

    fn fail(&self, error: &str) -> Option<Request> {
        if vm().options.check_jit {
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
