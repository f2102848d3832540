//! Takes entries to the server in the background, many at a time.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use cache::{Digest, Key};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Client;
use crate::message::{Bytes, Entry, MAX_MESSAGE, MAX_SHELF};

/// How long an entry waits for company.
const GATHERING: Duration = Duration::from_millis(200);
/// No less than a message needs for an entry, apart from its contents.
const OVERHEAD: usize = 128;

/// The entries of one message.
#[derive(Default)]
struct Batch {
    entries: Vec<(Digest, Key, Box<[u8]>)>,
    bytes: usize,
}

#[derive(Default)]
struct Outbox {
    batches: Vec<Batch>,
    is_sending: bool,
    is_hurried: bool,
}

#[derive(Default)]
pub struct Courier {
    outbox: Mutex<Outbox>,
    changed: Condvar,
}

impl Courier {
    /// Starts its thread, which does `first` before all else.
    pub fn start(client: Arc<Client>, first: impl FnOnce(&Client) + Send + 'static) -> io::Result<Arc<Self>> {
        let courier = Arc::<Self>::default();
        let own = courier.clone();
        std::thread::Builder::new().name("Courier".to_owned()).spawn(move || {
            first(&client);
            own.deliver_for_ever(&client);
        })?;
        Ok(courier)
    }

    /// Never waits for the server. What is too large, or comes too fast, is dropped.
    pub fn post(&self, shelf: Digest, key: Key, contents: &[u8]) {
        let (size, batches) = (contents.len() + OVERHEAD, &mut self.outbox.lock().batches);
        if size > MAX_MESSAGE || batches.len() > MAX_SHELF / MAX_MESSAGE {
            return;
        }
        if batches.last().is_none_or(|batch| batch.bytes + size > MAX_MESSAGE) {
            batches.push(Batch::default());
            self.changed.notify_all();
        }
        let batch = batches.last_mut().expect("there is a batch with room");
        batch.entries.push((shelf, key, contents.into()));
        batch.bytes += size;
    }

    /// Sends what there is at once from now on, and waits no longer than `patience` for it to arrive.
    pub fn finish(&self, patience: Duration) {
        let mut outbox = self.outbox.lock();
        outbox.is_hurried = true;
        self.changed.notify_all();
        self.changed.wait_while_for(
            &mut outbox,
            |outbox| outbox.is_sending || !outbox.batches.is_empty(),
            patience,
        );
    }

    fn deliver_for_ever(&self, client: &Client) {
        let mut outbox = self.outbox.lock();
        loop {
            self.changed.wait_while(&mut outbox, |outbox| outbox.batches.is_empty());
            self.changed.wait_while_for(&mut outbox, |outbox| !outbox.is_hurried, GATHERING);
            let batches = std::mem::take(&mut outbox.batches);
            outbox.is_sending = true;
            MutexGuard::unlocked(&mut outbox, || {
                for Batch { entries, .. } in batches {
                    let entries = entries.iter().map(|&(shelf, key, ref bytes)| Entry {
                        shelf,
                        key,
                        contents: Bytes(bytes),
                    });
                    // What the server misses, a later client compiles again.
                    _ = client.keep(entries.collect());
                }
            });
            outbox.is_sending = false;
            self.changed.notify_all();
        }
    }
}
