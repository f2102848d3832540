//! Exceptions that no Java code will catch.

use std::io::Write;

use vm::{KnownMethod, Local, Scope, error};

static PRINT_STACK_TRACE: KnownMethod = KnownMethod::new("java/lang/Throwable", "printStackTrace", "()V");

/// Clears the pending exception, if there is one.
#[inline]
pub fn take(cx: &Scope) -> Option<Local<'_>> {
    cx.check_exception().err().map(|thrown| cx.catch(thrown))
}

/// The value, unless an exception prevented it. That is dropped.
pub fn ignore<T>(cx: &Scope, result: vm::Result<T>) -> Option<T> {
    result.map_err(|thrown| cx.catch(thrown)).ok()
}

/// Prints the stack trace to `System.err`, or at least the [`summary`] if that cannot be done.
pub fn print(cx: &Scope, exception: Local<'_>) {
    if ignore(cx, PRINT_STACK_TRACE.call(cx, &[exception.into()])).is_none() {
        _ = writeln!(std::io::stderr(), "{}", summary(cx, exception));
    }
}

/// The classes and messages of an exception and its causes. Runs no Java code.
pub fn summary(cx: &Scope, exception: Local<'_>) -> String {
    const MOST_CAUSES: usize = 8;
    let cause = |&effect: &Local<'_>| error::CAUSE.get(cx, effect).filter(|&cause| cause != effect);
    let line = |exception: Local<'_>| match error::MESSAGE.get(cx, exception) {
        Some(message) => format!("{}: {}", exception.class(), cx.text_of(message)),
        None => exception.class().to_string(),
    };
    let chain = std::iter::successors(Some(cx.keep(exception)), cause).take(MOST_CAUSES);
    chain.map(line).collect::<Vec<_>>().join("\nCaused by: ")
}
