//! The one VM of this process.

use std::sync::OnceLock;

use heap::Heap;

use crate::class::Basics;
use crate::code::Stubs;
use crate::collect::Collections;
use crate::continuation::Plans;
use crate::error::Reserve;
use crate::jit::Jit;
use crate::log::Log;
use crate::module::Modules;
use crate::monitor::Monitors;
use crate::object::strings::Interned;
use crate::thread::Threads;
use crate::{Host, Options, Thread, loader, runtime};

pub struct Vm {
    pub options: Options,
    /// What earlier runs of this build have left for this JDK.
    pub cache: Option<cache::Store>,
    pub host: Box<dyn Host>,
    pub heap: Heap,
    pub threads: Threads,
    pub loaders: loader::Registry,
    pub modules: Modules,
    pub stubs: Stubs,
    pub jit: Jit,
    pub collections: Collections,
    pub log: Log,
    pub(crate) basics: OnceLock<Basics>,
    pub(crate) monitors: Monitors,
    pub(crate) plans: Plans,
    pub(crate) strings: Interned,
    pub(crate) reserve: Reserve,
}

static VM: OnceLock<Vm> = OnceLock::new();

/// # Panics
/// Before [`Vm::create`].
#[inline]
pub fn vm() -> &'static Vm {
    VM.get().expect("the VM has been created")
}

impl Vm {
    /// Makes the VM, attaches this thread in the native state and loads the classes that the VM itself
    /// needs. No Java code has run yet. The error is a message for the user.
    pub fn create(
        options: Options,
        cache: Option<cache::Store>,
        host: Box<dyn Host>,
    ) -> Result<&'static Thread, String> {
        let heap = Heap::new(options.heap).map_err(|error| error.to_string())?;
        if options.jit.diagnostics.perf_map {
            os::code::suit_profiler();
        }
        let jit = Jit::new(&options)?;
        runtime::kernels::use_instructions_of(jit.target);
        let created = Self {
            stubs: Stubs::new(jit.target, heap.card_table()).ok_or("Could not reserve memory for code")?,
            jit,
            log: Log::new(&options.log)?,
            options,
            cache,
            host,
            heap,
            threads: Threads::default(),
            loaders: loader::Registry::default(),
            modules: Modules::default(),
            collections: Collections::default(),
            basics: OnceLock::new(),
            monitors: Monitors::default(),
            plans: Plans::default(),
            strings: Interned::default(),
            reserve: Reserve::default(),
        };
        VM.set(created).map_err(|_| "A Java virtual machine already exists in this process")?;
        runtime::fault::install().map_err(|error| format!("Could not install a signal handler: {error}"))?;
        let thread = Thread::attach();
        thread.run(Basics::load)?;
        vm().stubs.finish();
        Ok(thread)
    }

    pub fn get() -> Option<&'static Self> {
        VM.get()
    }

    /// Ends the process over an error that no Java exception can report.
    pub fn abort(message: &str) -> ! {
        eprintln!("Error occurred in the Java virtual machine\n{message}");
        std::process::exit(1)
    }
}
