//! Helper threads, started when a collection first has work for them.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex, MutexGuard};

type Job = dyn Fn() + Sync;

#[derive(Default)]
struct State {
    job: Option<&'static Job>,
    /// How many more helpers may join the job.
    openings: usize,
    running: usize,
    dismissed: bool,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    offered: Condvar,
    finished: Condvar,
}

#[derive(Default)]
pub struct Gang {
    shared: Arc<Shared>,
    started: usize,
}

/// A collection cannot be left half done, nor a job while helpers are in it.
fn run_or_abort(job: &(dyn Fn() + Sync)) {
    if std::panic::catch_unwind(std::panic::AssertUnwindSafe(job)).is_err() {
        std::process::abort();
    }
}

impl Gang {
    /// Runs `job` on this thread, and on up to `threads - 1` helpers that turn up before that returns. A
    /// helper that the system does not schedule in time delays nobody.
    pub fn run(&mut self, threads: usize, job: &(dyn Fn() + Sync)) {
        while self.started + 1 < threads {
            let shared = self.shared.clone();
            let builder = std::thread::Builder::new().name("GC helper".into()).stack_size(256 << 10);
            if builder.spawn(move || shared.serve()).is_err() {
                break;
            }
            self.started += 1;
        }
        let mut state = self.shared.state.lock();
        // SAFETY: the job is withdrawn, and every helper has left it, before this function returns.
        state.job = Some(unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static Job>(job) });
        state.openings = threads - 1;
        for _ in 1..threads {
            self.shared.offered.notify_one();
        }
        MutexGuard::unlocked(&mut state, || run_or_abort(job));
        state.job = None;
        self.shared.finished.wait_while(&mut state, |state| state.running > 0);
    }
}

impl Shared {
    fn serve(&self) {
        let mut state = self.state.lock();
        while !state.dismissed {
            match state.job {
                Some(job) if state.openings > 0 => {
                    state.openings -= 1;
                    state.running += 1;
                    MutexGuard::unlocked(&mut state, || run_or_abort(job));
                    state.running -= 1;
                    self.finished.notify_one();
                }
                _ => self.offered.wait(&mut state),
            }
        }
    }
}

impl Drop for Gang {
    fn drop(&mut self) {
        self.shared.state.lock().dismissed = true;
        self.shared.offered.notify_all();
    }
}
