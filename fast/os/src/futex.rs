//! Sleeping on a word of memory.

use std::io;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

/// Sleeps if `word` holds `expected`. May return for no reason. Answers `false` if the time ran out.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) -> bool {
    let timeout = timeout.map(|timeout| libc::timespec {
        tv_sec: timeout.as_secs().try_into().unwrap_or(i64::MAX),
        tv_nsec: timeout.subsec_nanos().into(),
    });
    let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: both pointers outlive the call.
    let status = unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), operation, expected, timeout) };
    status == 0 || io::Error::last_os_error().raw_os_error() != Some(libc::ETIMEDOUT)
}

pub fn wake_one(word: &AtomicU32) {
    wake(word, 1);
}

pub fn wake_all(word: &AtomicU32) {
    wake(word, i32::MAX);
}

fn wake(word: &AtomicU32, count: i32) {
    // SAFETY: waking reads and writes no memory.
    unsafe {
        libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, count)
    };
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering::SeqCst;

    use super::*;

    #[test]
    fn a_wait_ends_by_timeout_or_by_wake() {
        let word = AtomicU32::new(0);
        assert!(!wait(&word, 0, Some(Duration::from_millis(1))));
        std::thread::scope(|scope| {
            let sleeper = scope.spawn(|| wait(&word, 0, Some(Duration::MAX)));
            word.store(1, SeqCst);
            wake_one(&word);
            assert!(sleeper.join().unwrap());
        });
    }
}
