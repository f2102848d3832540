//! `scorch`: finds a JDK and hands the command line to its launcher library.

// Rust's own start-up would ignore SIGPIPE, which child processes inherit, and take SIGSEGV.
#![no_main]

mod discover;
mod dlopen;
mod jli;
mod programs;
mod role;

use std::ffi::{OsString, c_int};

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    os::allocator::tune();
    // The first barrier registers the process, which takes milliseconds once it has a second thread.
    os::barrier::on_all_threads();
    run(std::env::args_os().collect()).unwrap_or_else(|message| {
        eprintln!("Error: {message}");
        1
    })
}

fn run(mut arguments: Vec<OsString>) -> Result<c_int, String> {
    jli::launch(role::Role::of_this_process(&mut arguments)?, arguments)
}
