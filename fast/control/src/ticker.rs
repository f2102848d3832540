//! A thread that does something at intervals: the sampler, and the profiler thread (P17).

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

pub struct Ticker {
    stop: Sender<()>,
    thread: JoinHandle<()>,
}

impl Ticker {
    /// Calls `tick` after `delay`, and then again after each delay that it returns.
    pub fn start(
        name: &str,
        mut delay: Duration,
        mut tick: impl FnMut() -> Duration + Send + 'static,
    ) -> io::Result<Ticker> {
        let (stop, stopped) = mpsc::channel();
        let thread = Builder::new().name(name.to_owned()).spawn(move || {
            while stopped.recv_timeout(delay) == Err(RecvTimeoutError::Timeout) {
                delay = tick();
            }
        })?;
        Ok(Ticker { stop, thread })
    }

    /// Waits for the thread to end.
    pub fn stop(self) {
        drop(self.stop);
        // A panic on that thread has already been reported.
        let _ = self.thread.join();
    }
}
