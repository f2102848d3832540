//! Shelves as the hashes of a Redis or Valkey server.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cache::Digest;
use redis::{Client, Connection, FromRedisValue, Pipeline, RedisResult};
use remote::server::{Change, SharedStore};

use crate::Result;

/// Well within what a VM allows the compile server by default.
const TIMEOUT: Duration = Duration::from_secs(1);
/// How long the compile server goes on alone after a failure.
const REST: Duration = Duration::from_secs(10);
/// Redis forgets a shelf that has not been used for this many seconds.
const LIFETIME: u64 = 14 * 24 * 3600;

pub struct Redis {
    client: Client,
    state: Mutex<State>,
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
        let client = Client::open(url).map_err(|error| format!("--redis: {error}"))?;
        let redis = Self { client, state: Mutex::default() };
        redis.run::<()>(redis::pipe().cmd("PING")).map_err(|error| format!("--redis: no answer: {error}"))?;
        Ok(redis)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self) -> RedisResult<Connection> {
        let connection = self.client.get_connection_with_timeout(TIMEOUT)?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        connection.set_write_timeout(Some(TIMEOUT)).map(|()| connection)
    }

    fn run<T: FromRedisValue>(&self, commands: &Pipeline) -> RedisResult<T> {
        let idle = self.state().idle.pop();
        let mut connection = idle.map_or_else(|| self.open(), Ok)?;
        let outcome = commands.query(&mut connection)?;
        self.state().idle.push(connection);
        Ok(outcome)
    }

    fn attempt<T: FromRedisValue>(&self, commands: &Pipeline) -> Option<T> {
        if self.state().last_failure.is_some_and(|failure| failure.elapsed() < REST) {
            return None;
        }
        let outcome = self.run(commands).inspect_err(|error| {
            super::say(format_args!("going on without Redis for {} seconds: {error}", REST.as_secs()));
            *self.state() = State { idle: Vec::new(), last_failure: Some(Instant::now()) };
        });
        outcome.ok()
    }
}

impl SharedStore for Redis {
    fn load(&self, shelf: Digest) -> Vec<(Vec<u8>, Vec<u8>)> {
        let mut commands = redis::pipe();
        commands.cmd("EXPIRE").arg(key(shelf)).arg(LIFETIME).ignore().cmd("HGETALL").arg(key(shelf));
        self.attempt(&commands).map(|(fields,)| fields).unwrap_or_default()
    }

    fn save(&self, changes: &[Change]) {
        let mut commands = redis::pipe();
        for Change { shelf, field, value } in changes {
            let command = commands.cmd(if value.is_some() { "HSET" } else { "HDEL" });
            command.arg(key(*shelf)).arg(field).arg(value).ignore();
        }
        for shelf in BTreeSet::from_iter(changes.iter().map(|change| change.shelf)) {
            commands.cmd("EXPIRE").arg(key(shelf)).arg(LIFETIME).ignore();
        }
        if !changes.is_empty() {
            self.attempt::<()>(&commands);
        }
    }
}
