//! Installing a body against breaking its assumption, with the product's list of dependents and its
//! safepoints. The steps around them are those of `Job::install` and `lifetime::invalidate` in the VM.

use std::sync::Arc;

use loom::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use loom::sync::atomic::{AtomicBool, AtomicU32};

use crate::dependents::{Dependent, Dependents};
use crate::handshake::Participant;
use crate::handshake_races::{Thread, with_few_preemptions};
use crate::sync::futex;

struct Body(AtomicBool);

impl Dependent for Body {
    fn is_valid(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// All flags are relaxed, so only the code under test orders them.
#[derive(Default)]
struct Vm {
    has_subclass: AtomicBool,
    /// Whether calls go to the body that assumes there is none.
    is_entered: AtomicBool,
    dependents: Dependents<Body, ()>,
    /// A lock. Loom's own would block a thread that only tries it.
    world: AtomicU32,
}

impl Vm {
    fn install(&self) -> Arc<Body> {
        let body = Arc::new(Body(AtomicBool::new(true)));
        if self.dependents.add_if(&body, (), || !self.has_subclass.load(Relaxed)) {
            self.is_entered.store(true, Relaxed);
        }
        body
    }

    fn link_subclass(&self, linker: &Thread, other: &Thread) {
        self.has_subclass.store(true, Relaxed);
        let broken = self.dependents.broken(|()| true);
        if !broken.is_empty() {
            while self.world.compare_exchange(0, 1, Acquire, Relaxed).is_err() {
                linker.become_safe();
                futex::wait(&self.world, 1, None);
                linker.become_running();
            }
            linker.with_stopped([other].into_iter(), || {
                broken.iter().for_each(|body| body.0.store(false, Relaxed));
                self.is_entered.store(false, Relaxed);
            });
            self.world.swap(0, Release);
            futex::wake_all(&self.world);
        }
        assert!(!self.is_entered.load(Relaxed), "an instance could now reach the body");
    }
}

#[test]
fn a_body_is_refused_or_invalidated() {
    with_few_preemptions(|| {
        let (vm, [linker, compiler]) = (Arc::new(Vm::default()), Thread::all());
        let shared = vm.clone();
        let compilation = compiler.start(move |_| shared.install());
        linker.run(|linker| vm.link_subclass(linker, &compiler));
        compilation.join().unwrap();
        assert!(!vm.is_entered.load(Relaxed));
    });
}

#[test]
fn a_second_linker_waits_for_the_invalidation() {
    with_few_preemptions(|| {
        let (vm, [first, second]) = (Arc::new(Vm::default()), Thread::all());
        let _body = vm.install();
        let (shared, other) = (vm.clone(), first.clone());
        let racing = second.start(move |second| shared.link_subclass(second, &other));
        first.run(|first| vm.link_subclass(first, &second));
        racing.join().unwrap();
    });
}
