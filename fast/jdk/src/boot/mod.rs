//! Starting and ending the VM.

mod archive;
mod classes;
mod image;
pub mod module_graph;
mod sequence;
pub mod shutdown;

use std::sync::OnceLock;

pub use classes::BootClasses;
pub use sequence::{main_group, system_group};
use vm::{Thread, Vm};

use crate::Library;
use crate::home::Jdk;
use crate::host::ClassLibrary;
use crate::options::Options;

/// What the VM was started with.
pub struct Launch {
    pub jdk: &'static Jdk,
    pub started: std::time::Instant,
    pub options: Options,
    pub classes: BootClasses,
    /// The natives of `java.base`'s core, which must be found before Java code can load a library.
    pub libjava: Library,
}

static LAUNCH: OnceLock<Launch> = OnceLock::new();

/// # Panics
/// Before [`start`].
pub fn launch() -> &'static Launch {
    LAUNCH.get().expect("the VM has been started")
}

pub fn is_started() -> bool {
    LAUNCH.get().is_some()
}

/// Makes the VM and boots the class library on the current thread. The error is a message for the user.
pub fn start(jdk: &'static Jdk, mut options: Options) -> Result<&'static Thread, String> {
    let started = std::time::Instant::now();
    if let Some(answer) = &options.answer {
        crate::diagnostics::say(answer);
        std::process::exit(0);
    }
    os::allocator::prefer_huge_pages();
    options.vm.newest_class_version = Some(jdk.release().class_version());
    crate::agents::prepare(jdk, &mut options)?;
    let classes = BootClasses::open(jdk, &options)?;
    let libjava = Library::open(&jdk.library("java"))?;
    let options = &LAUNCH.get_or_init(|| Launch { jdk, started, options, classes, libjava }).options;
    crate::signals::survive_failed_writes();
    let cache = options.vm.cache.as_ref().and_then(|config| open_cache(config, jdk));
    let thread = Vm::create(options.vm.clone(), cache, Box::new(ClassLibrary))?;
    crate::diagnostics::start();
    vm::jit::connect(|| producer(jdk));
    crate::signals::start()?;
    thread.run(|cx| sequence::run(cx).map_err(|thrown| crate::exception::summary(cx, cx.catch(thrown))))?;
    crate::attach::booted();
    // Whoever has heard from the program may look for it with `jps`.
    crate::diagnostics::listing::publish();
    thread.run(crate::agents::start);
    Ok(thread)
}

/// Stands for this build of the VM on this JDK.
fn producer(jdk: &Jdk) -> Option<cache::Digest> {
    Some(cache::Digest::of(&(cache::this_build()?, jdk.identity().ok()?)))
}

/// A program runs just as well without its cache. Only a folder that the user named is worth a warning.
fn open_cache(config: &cache::Config, jdk: &Jdk) -> Option<cache::Store> {
    let warn = |error: &std::io::Error| {
        if let Some(directory) = &config.directory {
            eprintln!("Scorch warning: -Xshareclasses: cannot use {}: {error}", directory.display());
        }
    };
    cache::Store::open(config, producer(jdk)?).inspect_err(warn).ok()
}
