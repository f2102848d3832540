//! Cold compilations that a spare processor makes, while the method goes on in the interpreter.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::compile::compile_cold;
use super::names::in_vm;
use super::state::set_count;
use crate::{Global, MethodRef, Scope, Thread, vm};

/// Waking a thread costs the caller a good part of a compilation, so while jobs keep coming the deputy looks for
/// them instead: this often, and so many times in vain.
const LOOK_PERIOD: Duration = Duration::from_micros(100);
const LOOKS: u32 = 16;

struct Job {
    method: MethodRef,
    _mirror: Option<Global>,
}

#[derive(Default)]
pub(super) struct Deputy {
    jobs: Mutex<VecDeque<Job>>,
    /// Nobody waits on this while the deputy is looking.
    offered: Condvar,
    has_thread: OnceLock<bool>,
}

impl Deputy {
    /// Whether the deputy takes on the method's pending compilation. If it is late, the method asks again.
    pub fn offer(&'static self, cx: &Scope, method: MethodRef) -> bool {
        let (jit, class) = (&vm().jit, method.class());
        let start = || std::thread::Builder::new().name("Cold compiler".to_owned()).spawn(|| self.serve());
        let is_taken = jit.compiles_in_the_background()
            && jit.busy_compilers.load(Relaxed) + 1 < os::limits::processors()
            && *self.has_thread.get_or_init(|| start().is_ok());
        if is_taken {
            set_count(method, jit.policy.settings.tiers.count.saturating_mul(2));
            let mirror = (!class.is_permanent()).then(|| Global::strong(class.mirror(cx)));
            self.jobs.lock().push_back(Job { method, _mirror: mirror });
            self.offered.notify_one();
        }
        is_taken
    }

    /// Whether the method's compilation was still waiting, and is now the caller's.
    pub fn take_back(&self, method: MethodRef) -> bool {
        let mut jobs = self.jobs.lock();
        jobs.iter().position(|job| job.method == method).and_then(|index| jobs.remove(index)).is_some()
    }

    fn serve(&self) {
        Thread::attach().jit.is_compiler.store(true, Relaxed);
        loop {
            let job = self.next_job();
            in_vm(move |cx| {
                compile_cold(cx, job.method);
                drop(job);
            });
        }
    }

    fn next_job(&self) -> Job {
        let mut looks = 0;
        loop {
            let mut jobs = self.jobs.lock();
            if let Some(job) = jobs.pop_front() {
                return job;
            }
            looks += 1;
            if looks > LOOKS {
                self.offered.wait(&mut jobs);
            } else {
                drop(jobs);
                std::thread::sleep(LOOK_PERIOD);
            }
        }
    }
}
