//! Initialization (JVMS 5.5).

use std::sync::atomic::Ordering;

use parking_lot::{Condvar, Mutex};

use super::{Class, State};
use crate::error::{self, Remembered};
use crate::{KnownClass, KnownField, KnownMethod, Local, Reference, Result, Scope, Thrown};

static ERROR: KnownClass = KnownClass::new("java/lang/Error");
static WRAPPER: KnownMethod =
    KnownMethod::new("java/lang/ExceptionInInitializerError", "<init>", "(Ljava/lang/Throwable;)V");
static WRAPPER_CLASS: KnownClass = KnownClass::new("java/lang/ExceptionInInitializerError");
static THREAD_NAME: KnownField<Reference> = KnownField::new("java/lang/Thread", "name");

/// Guards the changes from and to [`State::Initializing`]. Waiting is rare, so all classes share it.
static CHANGE: Mutex<()> = Mutex::new(());
static FINISHED: Condvar = Condvar::new();

impl Class {
    /// Returns once the class is initialized, or at once if this thread is initializing it.
    #[inline]
    pub fn initialize(&'static self, cx: &Scope) -> Result<()> {
        if self.is_initialized() { Ok(()) } else { cx.nested(|cx| self.initialize_now(cx)) }
    }

    fn initialize_now(&'static self, cx: &Scope) -> Result<()> {
        self.link(cx)?;
        loop {
            let guard = CHANGE.lock();
            match self.state() {
                State::Initialized => return Ok(()),
                State::Initializing if self.initializer.load(Ordering::Relaxed) == cx.id() => return Ok(()),
                State::Initializing => {
                    drop(guard);
                    cx.safely(|| {
                        FINISHED.wait_while(&mut CHANGE.lock(), |()| self.state() == State::Initializing)
                    });
                }
                State::Failed => {
                    drop(guard);
                    return Err(self.throw_failed(cx));
                }
                State::Loaded | State::Linked => {
                    self.initializer.store(cx.id(), Ordering::Relaxed);
                    self.header.state.store(State::Initializing as u8, Ordering::Release);
                    break;
                }
            }
        }

        let outcome = self.initialize_supertypes(cx).and_then(|()| self.run_initializer(cx));
        if outcome.is_ok()
            && self.is_concrete()
            && !self.header.has_finalizer
            && !self.header.layout.has_own_size()
        {
            self.header.allocation_size.store(self.header.instance_size, Ordering::Release);
        }
        let guard = CHANGE.lock();
        let state = if outcome.is_ok() { State::Initialized } else { State::Failed };
        self.header.state.store(state as u8, Ordering::Release);
        drop(guard);
        FINISHED.notify_all();
        outcome
    }

    fn initialize_supertypes(&'static self, cx: &Scope) -> Result<()> {
        cx.check_stack()?;
        self.set_constant_fields(cx)?;
        if self.is_interface() {
            return Ok(());
        }
        self.superclass.map_or(Ok(()), |class| class.initialize(cx))?;
        self.initialize_interfaces(cx, &mut Vec::new())
    }

    /// Those with default methods, each after its own superinterfaces.
    fn initialize_interfaces(&self, cx: &Scope, seen: &mut Vec<u32>) -> Result<()> {
        cx.check_stack()?;
        for &interface in &self.interfaces {
            if seen.contains(&interface.word()) {
                continue;
            }
            seen.push(interface.word());
            interface.initialize_interfaces(cx, seen)?;
            let has_code =
                |method: &crate::Method| !method.flags().is_static() && !method.flags().is_abstract();
            if !interface.is_initialized() && interface.methods().iter().any(has_code) {
                interface.initialize(cx)?;
            }
        }
        Ok(())
    }

    fn run_initializer(&'static self, cx: &Scope) -> Result<()> {
        let initializer = self.find_method(b"<clinit>", b"()V").filter(|method| method.flags().is_static());
        let Some(Err(thrown)) = initializer.map(|method| method.call(cx, &[])) else { return Ok(()) };
        let exception = cx.catch(thrown);
        self.remember_failure(cx, exception);
        Err(match ERROR.is_supertype_of(exception.class()) {
            true => cx.throw_object(exception),
            false => cx.raise(|cx| WRAPPER.construct(cx, &[exception.into()])),
        })
    }

    /// Keeps only words, since the exception's stack trace would keep classes alive.
    fn remember_failure(&self, cx: &Scope, exception: Local<'_>) {
        let text = |string: Option<Local<'_>>| string.map(|string| cx.text_of(string));
        let message = text(error::MESSAGE.get(cx, exception)).map(|message| format!(": {message}"));
        let thread = text(cx.current_thread().and_then(|thread| THREAD_NAME.get(cx, thread)));
        let (message, thread) = (message.unwrap_or_default(), thread.unwrap_or_default());
        let summary = format!("Exception {}{message} [in thread \"{thread}\"]", exception.class());
        match WRAPPER_CLASS.get(cx) {
            Ok(class) => drop(self.initialization_error.set(Remembered::new(class, &summary))),
            Err(thrown) => drop(cx.catch(thrown)),
        }
    }

    fn throw_failed(&self, cx: &Scope) -> Thrown {
        match self.initialization_error.get().map(|error| error.make(cx)).transpose() {
            Ok(cause) => cx.throw_named(
                error::NO_CLASS_DEF_FOUND,
                Some(&format!("Could not initialize class {self}")),
                cause,
            ),
            Err(thrown) => thrown,
        }
    }
}
