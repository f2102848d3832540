//! Shelves as the hashes of a Redis or Valkey server.

mod connection;

use std::collections::BTreeSet;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cache::Digest;
use redis::{ConnectionInfo, Pipeline, Value};
use remote::message::MAX_SHELF;
use remote::server::{Change, SharedStore};

use self::connection::Connection;
use super::log::Complaints;
use crate::Result;

/// Several servers add to a shelf, so it can outgrow its limit until one of them reads it.
const LARGEST_SHELF: usize = 2 * MAX_SHELF;
/// How long the compile server goes on alone after a failure.
const REST: Duration = Duration::from_secs(10);
/// Redis forgets a shelf that has not been used for this many seconds.
const LIFETIME: u64 = 14 * 24 * 3600;

pub struct Redis {
    info: ConnectionInfo,
    state: Mutex<State>,
    failures: Complaints,
}

#[derive(Default)]
struct State {
    idle: Vec<Connection>,
    last_failure: Option<Instant>,
}

fn key(shelf: Digest) -> String {
    format!("scorch:{shelf:?}")
}

impl Redis {
    /// A server that does not answer now is probably misnamed, so that is an error. Later failures are not.
    pub fn connect(url: &str) -> Result<Self> {
        let info = url.parse().map_err(|error| format!("--redis: {error}"))?;
        let redis = Self { info, state: Mutex::default(), failures: Complaints::default() };
        let pong = redis.run(redis::pipe().cmd("PING"), 0);
        pong.map_err(|error| format!("--redis: no answer: {}", remote::printable(&error.to_string())))?;
        Ok(redis)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self, commands: &Pipeline, payload: usize) -> io::Result<Value> {
        let idle = self.state().idle.pop();
        let mut connection = idle.map_or_else(|| Connection::open(&self.info), Ok)?;
        let outcome = connection.run(commands, payload)?;
        self.state().idle.push(connection);
        Ok(outcome)
    }

    fn attempt<T>(&self, talk: impl FnOnce() -> io::Result<T>) -> Option<T> {
        if self.state().last_failure.is_some_and(|failure| failure.elapsed() < REST) {
            return None;
        }
        let outcome = talk().inspect_err(|error| {
            self.failures.say(format_args!("going on without Redis for {} seconds: {error}", REST.as_secs()));
            *self.state() = State { idle: Vec::new(), last_failure: Some(Instant::now()) };
        });
        outcome.ok()
    }
}

impl SharedStore for Redis {
    fn load(&self, shelf: Digest) -> Vec<(Vec<u8>, Vec<u8>)> {
        let mut commands = redis::pipe();
        commands.cmd("EXPIRE").arg(key(shelf)).arg(LIFETIME).cmd("HGETALL").arg(key(shelf));
        let read = || {
            let fields = self.run(&commands, LARGEST_SHELF).inspect_err(|error| {
                // No server could ever read it, and so none would trim it.
                if error.kind() == io::ErrorKind::FileTooLarge {
                    _ = self.run(redis::pipe().cmd("UNLINK").arg(key(shelf)), 0);
                }
            });
            redis::from_redis_value(fields?).map_err(|_| io::Error::other("a reply is not a hash"))
        };
        self.attempt(read).unwrap_or_default()
    }

    fn save(&self, changes: &[Change]) {
        let mut commands = redis::pipe();
        for Change { shelf, field, value } in changes {
            commands
                .cmd(if value.is_some() { "HSET" } else { "HDEL" })
                .arg(key(*shelf))
                .arg(field)
                .arg(value);
        }
        for shelf in BTreeSet::from_iter(changes.iter().map(|change| change.shelf)) {
            commands.cmd("EXPIRE").arg(key(shelf)).arg(LIFETIME);
        }
        if !changes.is_empty() {
            self.attempt(|| self.run(&commands, 0));
        }
    }
}
