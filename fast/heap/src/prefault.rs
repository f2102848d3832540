//! A thread that has the system supply the heap's next pages while the program is still filling the last.

use std::ops::Range;
use std::sync::mpsc::{self, SyncSender};

use crate::space::HUGE_PAGE;

/// A request that waits behind more than these would come too late.
const BACKLOG: usize = 2;

#[derive(Default)]
pub struct Prefaulter {
    /// Set by the first request: `None` if there is no processor or thread to spare.
    requests: Option<Option<SyncSender<Range<usize>>>>,
}

impl Prefaulter {
    /// Never waits, and changes no contents.
    pub fn request(&mut self, pages: Range<usize>) {
        if let Some(requests) = self.requests.get_or_insert_with(start) {
            _ = requests.try_send(pages);
        }
    }
}

/// A page at a time, since no thread can change a mapping meanwhile.
fn populate(pages: Range<usize>) -> std::io::Result<()> {
    let mut starts = pages.clone().step_by(HUGE_PAGE);
    starts.try_for_each(|start| os::memory::populate(start..pages.end.min(start + HUGE_PAGE)))
}

fn start() -> Option<SyncSender<Range<usize>>> {
    (os::limits::processors() > 1).then_some(())?;
    let (requests, received) = mpsc::sync_channel(BACKLOG);
    let builder = std::thread::Builder::new().name("Heap prefaulter".into()).stack_size(64 << 10);
    builder.spawn(move || received.into_iter().try_for_each(populate)).ok()?;
    Some(requests)
}
