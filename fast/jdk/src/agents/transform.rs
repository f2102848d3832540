//! Passing class files through the agents' transformers.

use std::ptr;

use vm::class::package_of;
use vm::loader::{LoaderKind, Subject, Transformed};
use vm::module::Audience;
use vm::{KnownMethod, Scope, vm};

use super::environment::{Environment, Event};
use crate::export::ToC;
use crate::jni::{Env, items};
use crate::{c, exception};

static TRANSFORMED_BY_AGENT: KnownMethod =
    KnownMethod::new("jdk/internal/module/Modules", "transformedByAgent", "(Ljava/lang/Module;)V");

/// See [`vm::Host::transform`].
pub fn transform(cx: &Scope, subject: Subject<'_>, bytes: &[u8]) -> Option<Transformed> {
    let once = run_transformers(cx, subject, bytes, false);
    retransform(cx, subject, once.as_deref().unwrap_or(bytes))
        .or(once.map(|bytes| Transformed { bytes, initial: None }))
}

/// Runs only the transformers that can retransform.
pub(super) fn retransform(cx: &Scope, subject: Subject<'_>, initial: &[u8]) -> Option<Transformed> {
    run_transformers(cx, subject, initial, true)
        .map(|bytes| Transformed { bytes, initial: Some(initial.into()) })
}

/// `None` if the class file is as it was.
fn run_transformers(
    cx: &Scope,
    subject: Subject<'_>,
    bytes: &[u8],
    can_retransform: bool,
) -> Option<Vec<u8>> {
    let mut changed: Option<Vec<u8>> = None;
    for environment in Environment::all().into_iter().filter(|one| one.can_retransform() == can_retransform) {
        changed =
            cx.nested(|cx| offer(cx, environment, subject, changed.as_deref().unwrap_or(bytes))).or(changed);
    }
    changed
        .inspect(|_| cx.nested(|cx| let_module_read_agents(cx, subject)))
        .filter(|changed| changed != bytes)
}

fn offer(cx: &Scope, environment: &Environment, subject: Subject<'_>, bytes: &[u8]) -> Option<Vec<u8>> {
    let callback = environment.callbacks(Event::ClassFileLoad)?.class_file_load?;
    let (env, name) = (Env::of(cx.thread()), subject.name.map(c::string));
    let name = name.as_deref().map_or(ptr::null(), |name| name.as_ptr());
    let (mut new_length, mut new) = (0, ptr::null_mut());
    env.with_frame(cx, || {
        let (redefined, loader) = (subject.redefined.to_c(cx), subject.loader.object(cx).to_c(cx));
        let (domain, length, start) =
            (subject.protection_domain.to_c(cx), bytes.len() as i32, bytes.as_ptr());
        // SAFETY: these are the event's parameters.
        unsafe {
            env.call_out(cx, || {
                callback(
                    environment,
                    env,
                    redefined,
                    loader,
                    name,
                    domain,
                    length,
                    start,
                    &mut new_length,
                    &mut new,
                )
            })
        }
    });
    // SAFETY: the agent has allocated that many bytes, for the VM to free.
    (!new.is_null()).then(|| unsafe {
        let copy = items(new, new_length).to_vec();
        libc::free(new.cast());
        copy
    })
}

/// Transformed code calls the agent's classes, which are in the unnamed module of the boot or application loader.
fn let_module_read_agents(cx: &Scope, subject: Subject<'_>) {
    let Some(module) = subject.name.and_then(|name| subject.loader.named_module_of_package(package_of(name)))
    else {
        return;
    };
    let loaders = vm()
        .loaders
        .all()
        .into_iter()
        .filter(|loader| matches!(loader.kind(), LoaderKind::Boot | LoaderKind::Application));
    let unread: Vec<_> =
        loaders.map(|loader| loader.unnamed_module()).filter(|other| !module.reads(other)).collect();
    // The VM is told first, since telling the library loads classes, which may be transformed too.
    unread.iter().for_each(|other| module.add_reads(Audience::Only(other)));
    if !unread.is_empty() {
        exception::ignore(cx, TRANSFORMED_BY_AGENT.call(cx, &[module.object(cx).into()]));
    }
}
