//! What the options ask for at the first `OutOfMemoryError`.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use vm::Scope;

use super::heap_dump::{self, Order};
use super::{crash, flags, listing, run_commands, say};
use crate::options::flags::table as flag;

pub fn memory_exhausted(cx: &Scope, message: &str) {
    static HAS_HAPPENED: AtomicBool = AtomicBool::new(false);
    if HAS_HAPPENED.swap(true, Relaxed) {
        // The thread that came first is about to end the process.
        while flags().get(flag::ExitOnOutOfMemoryError) || flags().get(flag::CrashOnOutOfMemoryError) {
            cx.safely(std::thread::park);
        }
        return;
    }
    let error = format!("java.lang.OutOfMemoryError: {message}");
    if flags().get(flag::HeapDumpOnOutOfMemoryError) {
        let gzip_level = Some(flags().get(flag::HeapDumpGzipLevel)).filter(|&level| level != 0);
        let path = dump_path(gzip_level.is_some());
        say(&format!("{error}\nDumping heap to {} ...\n", path.display()));
        let order = Order { path: &path, only_live: true, overwrite: false, gzip_level };
        say(&heap_dump::write(cx, order).unwrap_or_else(|failure| failure + "\n"));
    }
    let commands = flags().get(flag::OnOutOfMemoryError);
    if !commands.is_empty() {
        say(&format!("#\n# {error}\n"));
        cx.safely(|| run_commands("OnOutOfMemoryError", &commands));
    }
    if flags().get(flag::CrashOnOutOfMemoryError) {
        say(&format!("Aborting due to {error}\n"));
        crash::abort(error);
    }
    if flags().get(flag::ExitOnOutOfMemoryError) {
        say(&format!("Terminating due to {error}\n"));
        crate::attach::stop();
        listing::withdraw();
        // SAFETY: the process ends here.
        unsafe { libc::_exit(3) };
    }
}

fn dump_path(is_compressed: bool) -> PathBuf {
    let given = vm::log::expand_path(flags().get(flag::HeapDumpPath).as_ref());
    let name = format!("java_pid{}.hprof{}", std::process::id(), if is_compressed { ".gz" } else { "" });
    if given.as_os_str().is_empty() || given.is_dir() { given.join(name) } else { given }
}
