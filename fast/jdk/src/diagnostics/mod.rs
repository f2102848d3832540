//! What a running or dying VM tells its user: thread dumps, heap dumps, `jcmd`'s commands and crash reports.

pub mod commands;
mod crash;
mod exhaustion;
mod facts;
pub mod heap_dump;
mod histogram;
pub mod listing;
pub mod locks;
mod operations;
mod snapshot;
mod thread_dump;

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

pub use crash::abort;
pub use exhaustion::memory_exhausted;
pub use operations::attach_operation;
use vm::log::Topic;
use vm::{Scope, vm};

use crate::boot::launch;
use crate::options::flags::{Flags, table as flag};

/// The text of an answer, or of why there is none.
pub type Answer = Result<String, String>;

pub fn flags() -> &'static Flags {
    &launch().options.flags
}

/// Nobody could be told of a failure.
pub fn say(text: &str) {
    _ = std::io::stdout().write_all(text.as_bytes());
}

/// Call it once the VM exists, before any Java code runs.
pub fn start() {
    crash::prepare();
    vm().log.write(Topic::Collection, format_args!("Using Scorch"));
    if flags().get(flag::PrintVMOptions) {
        let given = launch().options.arguments.iter().filter_map(|option| option.strip_prefix(b"-XX:"));
        given.for_each(|flag| say(&format!("VM option '{}'\n", String::from_utf8_lossy(flag))));
    }
    flags().settle(flag::MaxHeapSize, vm().heap.usage().maximum);
    if let abi::Target::X64(level) = vm().stubs.target {
        flags().settle(flag::UseAVX, level.avx().into());
        flags().settle(flag::MaxVectorSize, [16, 32, 32, 64][level as usize]);
    }
    if flags().get(flag::PrintCommandLineFlags) {
        say(&flags().line());
    }
    if flags().get(flag::PrintFlagsFinal) {
        say(&flags().listing());
    }
}

/// Call it before the process ends in order.
pub fn stop() {
    crash::yield_to_report();
    listing::withdraw();
}

/// What `SIGQUIT` prints.
pub fn print_dump(cx: &Scope) {
    let detail =
        thread_dump::Detail { synchronizers: flags().get(flag::PrintConcurrentLocks), allocation: false };
    let mut text = format!("{}Heap\n{}\n", thread_dump::describe(cx, detail), facts::heap());
    if flags().get(flag::PrintClassHistogram) {
        text += &histogram::describe(cx, true);
    }
    cx.safely(|| say(&text));
}

/// Runs the shell commands of an option, which semicolons or its repetition separate, and waits for each.
fn run_commands(option: &str, commands: &OsStr) {
    if commands.is_empty() {
        return;
    }
    say(&format!("# -XX:{option}=\"{}\"\n", commands.display()));
    let pid = std::process::id().to_string();
    for command in commands.as_bytes().split(|byte| b";\n".contains(byte)).map(<[u8]>::trim_ascii) {
        // Only `%p` is ours: a command such as `date +%t` has its own uses for the sign.
        let mut expanded = Vec::new();
        let mut rest = command;
        while let [first, after @ ..] = rest {
            let found = rest.strip_prefix(b"%p");
            expanded.extend_from_slice(found.map_or(std::slice::from_ref(first), |_| pid.as_bytes()));
            rest = found.unwrap_or(after);
        }
        let command = OsStr::from_bytes(&expanded);
        say(&format!("#   Executing /bin/sh -c \"{}\"...\n", command.display()));
        if let Err(error) = std::process::Command::new("/bin/sh").arg("-c").arg(command).status() {
            say(&format!("#   It could not be started: {error}\n"));
        }
    }
}
