//! What `SIGQUIT` prints.

use std::fmt::Write as _;
use std::io::Write as _;

use classfile::mutf8;
use vm::frame::JavaFrames;
use vm::{Scope, World};

use crate::threads;

pub fn print(cx: &Scope) {
    let dump = cx.stop_the_world(describe);
    // Nobody could be told of a failure.
    let _ = cx.safely(|| std::io::stdout().write_all(dump.as_bytes()));
}

fn describe(world: &World<'_>) -> String {
    let (cx, mut dump) = (world.scope(), String::from("Full thread dump:\n"));
    for thread in world.threads() {
        let Some(object) = thread.object(cx) else { continue };
        let _ = writeln!(dump, "\n\"{}\"", threads::name(cx, object));
        for frame in JavaFrames::of_stopped(world, thread).filter(|frame| !frame.method.is_hidden()) {
            let (class, name) = (frame.method.class(), mutf8::to_string(frame.method.name()));
            let line = frame.method.line_at(frame.bytecode_index).map(|line| format!(":{line}"));
            let _ = writeln!(dump, "\tat {class}.{name}{}", line.unwrap_or_default());
        }
    }
    dump + "\n"
}
