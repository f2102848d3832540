//! Where the compilers meet the running VM. `policy` decides and `control` remembers; this acts.

mod assumption;
mod bisection;
mod body;
mod bursts;
mod cached;
mod compile;
mod constancy;
mod counters;
mod deoptimize;
mod deputy;
mod events;
mod eviction;
mod hot_fields;
mod inventory;
mod lifetime;
mod names;
mod optimize;
mod oracle;
mod other_target;
pub mod preview;
mod remote;
mod report;
mod retrace;
mod settings;
mod state;
mod target;
mod topic;
mod transfer;
mod triggers;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Once, OnceLock};
use std::time::Duration;

pub use self::remote::connect;
pub use body::{Cold, Optimized};
use cache::guard::{Existing, create_private};
pub(crate) use cached::class_published;
pub use cached::static_field_exposed;
use control::profile::{Reclaimer, Reclaiming};
use control::queue::Queue;
use control::{LogFile, SampleClock, Ticker};
pub(crate) use deoptimize::{deoptimize, deoptimize_to_throw};
pub use events::{describe_constant, java_method, task_of};
pub(crate) use hot_fields::collecting;
pub use inventory::{Task, create_perf_map, perf_map_path};
use journal::{Event, Journal};
pub use lifetime::call_site_changed;
pub(crate) use lifetime::{class_linked, classes_redefined, classes_unloading, collected};
use parking_lot::Mutex;
use policy::Policy;
pub use state::{ClassState, MethodState, ThreadState};
pub(crate) use triggers::{
    back_edge_overflow, exception_passed, invocation_overflow, method_prepared, sample,
};

use crate::code::Body;
use crate::{Options, Scope, vm};

pub struct Jit {
    /// What all code is made for.
    pub(crate) target: abi::Target,
    policy: settings::CurrentPolicy,
    log: Option<LogFile>,
    /// Writes to `log`.
    journal: Option<Box<Journal>>,
    retracer: retrace::Retracer,
    bisection: bisection::Bisection,
    report: report::Report,
    heritage: cached::Heritage,
    remote: OnceLock<remote::Remote>,
    queue: Queue<compile::Job>,
    /// Set by the first request for the optimizer: whether any compiler thread could be started.
    has_compiler: OnceLock<bool>,
    /// The compiler threads that have a job.
    busy_compilers: AtomicUsize,
    deputy: deputy::Deputy,
    has_sampler: Once,
    has_profiler: Once,
    /// The sampler and the profiler thread.
    tickers: Mutex<Vec<Ticker>>,
    clock: SampleClock,
    compile_nanoseconds: std::sync::atomic::AtomicU64,
    profiles: Reclaimer<counters::Counters>,
    call_sites: assumption::CallSites,
    bodies: lifetime::Bodies,
    code_cache: eviction::CodeCache,
    hot_fields: hot_fields::HotFields,
}

impl Jit {
    pub(crate) fn new(options: &Options) -> Result<Self, String> {
        let settings = options.jit.clone();
        optimizer::check_settings(&settings).map_err(|error| error.to_string())?;
        remote::check_settings(&settings)?;
        let create = |path: &String| {
            let file = create_private(&crate::log::expand_path(path.as_ref()), Existing::Overwrite);
            file.map(LogFile::new).map_err(|error| format!("-Xjit:vlog: cannot write {path}: {error}"))
        };
        let log = settings.diagnostics.vlog.as_ref().map(create).transpose()?;
        let reclaiming = match &settings.profiles {
            profiles if profiles.disable_profiling_data_reclamation => Reclaiming::Never,
            profiles if profiles.disable_profiler_thread => Reclaiming::ByLastOwner,
            _ => Reclaiming::BySweep,
        };
        let report = report::Report::new(&settings.diagnostics)?;
        let policy = match &log {
            Some(log) => Policy::logging(settings, Box::new(log.clone())),
            None => Policy::new(settings),
        };
        let target = target::choose(options);
        let journal = log.clone().map(|log| Box::new(Journal::new(Box::new(log), &options.program, target)));
        target::record_choice(&policy, options);
        Ok(Self {
            target,
            report,
            policy: policy.into(),
            journal,
            log,
            retracer: retrace::Retracer::default(),
            bisection: bisection::Bisection::default(),
            heritage: cached::Heritage::new(options, target),
            remote: OnceLock::new(),
            queue: Queue::default(),
            has_compiler: OnceLock::new(),
            busy_compilers: AtomicUsize::new(0),
            deputy: deputy::Deputy::default(),
            has_sampler: Once::new(),
            has_profiler: Once::new(),
            tickers: Mutex::default(),
            clock: SampleClock::default(),
            compile_nanoseconds: 0.into(),
            profiles: Reclaimer::new(reclaiming),
            call_sites: assumption::CallSites::default(),
            bodies: lifetime::Bodies::default(),
            code_cache: eviction::CodeCache::new(options),
            hot_fields: hot_fields::HotFields::default(),
        })
    }

    /// A program goes on without the threads that it cannot have.
    fn start_sampler(&'static self) {
        let period = Duration::from_micros(self.policy.settings.sampling.sampling_period.into());
        let start = || Ticker::start("Sampler", period, self.clock.ticks(period, request_samples));
        if !period.is_zero() {
            self.has_sampler.call_once(|| self.tickers.lock().extend(start()));
        }
    }

    /// R3.
    pub(crate) fn caches_stack_maps(&self) -> bool {
        !self.policy.settings.tiers.dont_use_fast_stackwalk
    }

    /// Whether a thread goes on while the code that it has asked for is compiled.
    fn compiles_in_the_background(&self) -> bool {
        let tiers = &self.policy.settings.tiers;
        !tiers.disable_async_compilation && tiers.count != 0
    }

    fn is_starting_up(&self) -> bool {
        self.clock.now() < self.policy.settings.sampling.startup_samples.into()
    }

    /// Starts the compiler threads and the sampler, once, and tells whether there is a compiler thread.
    fn start_threads(&'static self) -> bool {
        *self.has_compiler.get_or_init(|| {
            let settings = &self.policy.settings;
            self.start_sampler();
            cached::start_checkpoints();
            let count = match settings.tiers.compiler_threads {
                0 => os::limits::processors().div_ceil(2),
                count => count as usize,
            };
            let start = |index| {
                std::thread::Builder::new()
                    .name(format!("Compiler {index}"))
                    .stack_size(optimizer::STACK_SIZE)
                    .spawn(move || compile::serve_queue(index >= count))
            };
            (0..count + remote::extra_threads(count)).map_while(|index| start(index).ok()).count() != 0
        })
    }

    /// P17: starts the thread that frees and tidies the profiles of optimized bodies, if it is wanted.
    fn start_profiler(&'static self) {
        let settings = &self.policy.settings.profiles;
        let period = Duration::from_millis(settings.sweep_period.max(1).into());
        let sweep = move || {
            self.report.count("profiles freed", self.profiles.sweep(counters::Counters::forget_rare_classes));
            period
        };
        if !settings.disable_profiler_thread && !settings.disable_profiling_data_reclamation {
            self.has_profiler
                .call_once(|| self.tickers.lock().extend(Ticker::start("Profiler", period, sweep)));
        }
    }

    /// Names the interpreter or a stub for `-Xjit:perfMap`.
    pub(crate) fn name_shared_code(&self, body: &Body, name: &str) {
        self.report.name_code(body, || name.to_owned());
    }

    /// The process is about to end. A compilation that is under way is not waited for.
    pub fn shut_down(&self, cx: &Scope) {
        self.queue.close();
        std::mem::take(&mut *self.tickers.lock()).into_iter().for_each(Ticker::stop);
        cached::keep_histories(|_| true);
        cached::keep_run();
        remote::shut_down();
        self.report.print_totals();
        self.retracer.finish(cx);
        self.journal.as_ref().inspect(|journal| journal.write(Event::End));
        if let Some(Err(error)) = self.log.as_ref().map(LogFile::close) {
            eprintln!("-Xjit:vlog: the log is incomplete: {error}");
        }
    }
}

/// Tells whether any thread was running.
fn request_samples() -> bool {
    vm().threads.count(|thread| {
        thread.is_running() && !thread.jit.is_compiler.load(Relaxed) && thread.request_sample()
    }) != 0
}
