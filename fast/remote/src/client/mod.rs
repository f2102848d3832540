//! A VM's side. Whatever goes wrong with the server, each call ends in time and says so.

mod answers;
mod connection;
mod courier;

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, io};

use abi::question::{Answer, Oracle, Question};
use cache::Digest;
use cache::pack::Pack;
pub use courier::Courier;
use parking_lot::Mutex;
use rustls::ClientConfig;

use self::connection::Connection;
use crate::message::{Entry, Order};
use crate::{Keys, Renumbering, tls};

/// A server that has failed is left alone for this many times as long as the failure took.
const REST_FACTOR: u32 = 10;
/// And for at least this long, which doubles with each failure in a row.
const LEAST_REST: Duration = Duration::from_secs(1);
const MOST_DOUBLINGS: u32 = 8;

#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    /// The server has failed lately, and was not tried.
    Resting,
    Unusable(String),
    /// The server is well, but has failed this compilation.
    Refused(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resting => f.write_str("the server has failed lately"),
            Self::Unusable(reason) => write!(f, "the server cannot be used: {reason}"),
            Self::Refused(reason) => write!(f, "the server has failed the compilation: {reason}"),
        }
    }
}

impl std::error::Error for Error {}

/// What a local compilation would have given, and how its ids relate to the oracle's.
pub struct Outcome {
    pub request: optimizer::Request,
    pub compiled: optimizer::Compiled,
    pub transcript: Vec<(Question, Answer)>,
    pub ids: Renumbering,
    /// The records of the decisions taken, if the order asked for them.
    pub log: Vec<String>,
    pub round_trips: usize,
    /// How many answers were sent, wanted or not.
    pub answers: usize,
}

/// The entries that a server had on a shelf.
pub struct Shelf(Vec<u64>);

impl Shelf {
    pub fn pack(&self) -> Option<Pack<'_>> {
        Pack::new(bytemuck::cast_slice(&self.0))
    }
}

#[derive(Default)]
struct Health {
    failures_in_a_row: u32,
    rests_until: Option<Instant>,
}

/// Any number of threads may use it, each over a connection of its own.
pub struct Client {
    address: String,
    config: Arc<ClientConfig>,
    timeout: Duration,
    idle: Mutex<Vec<Connection>>,
    health: Mutex<Health>,
}

impl Client {
    /// `address` is `HOST:PORT`. One compilation may take `timeout`, connecting included.
    pub fn new(address: &str, keys: &Keys, timeout: Duration) -> Self {
        Self::with_config(address, tls::client_config(keys), timeout)
    }

    pub(crate) fn with_config(address: &str, config: ClientConfig, timeout: Duration) -> Self {
        let (idle, health) = Default::default();
        Self { address: address.to_owned(), config: Arc::new(config), timeout, idle, health }
    }

    /// Compiles the oracle's root method.
    pub fn compile(&self, order: Order, oracle: &mut dyn Oracle) -> Result<Outcome, Error> {
        self.exchange(self.timeout, |connection| connection.compile(order, oracle))?.map_err(Error::Refused)
    }

    pub fn fetch(&self, shelf: Digest) -> Result<Shelf, Error> {
        self.exchange(self.timeout, |connection| connection.fetch(shelf))
    }

    /// Like `fetch`, for a shelf that nothing waits for. It may take longer, so long as bytes keep coming.
    pub fn fetch_at_leisure(&self, shelf: Digest) -> Result<Shelf, Error> {
        self.exchange(REST_FACTOR * self.timeout, |connection| connection.fetch(shelf))
    }

    /// The entries must fit in one message.
    pub fn keep(&self, entries: Vec<Entry<'_>>) -> Result<(), Error> {
        self.exchange(self.timeout, |connection| connection.keep(entries))
    }

    /// How long the server will yet be left alone after its last failure.
    pub fn rest_left(&self) -> Duration {
        self.health
            .lock()
            .rests_until
            .map_or(Duration::ZERO, |end| end.saturating_duration_since(Instant::now()))
    }

    fn exchange<T>(
        &self,
        allowed: Duration,
        talk: impl FnOnce(&mut Connection) -> io::Result<T>,
    ) -> Result<T, Error> {
        let started = Instant::now();
        if !self.rest_left().is_zero() {
            return Err(Error::Resting);
        }
        let idle = self.idle.lock().pop().filter(Connection::is_fresh);
        let open = || Connection::open(&self.address, self.config.clone(), self.timeout);
        let outcome = idle.map_or_else(open, Ok).and_then(|mut connection| {
            connection.begin(started + allowed);
            let outcome = talk(&mut connection)?;
            self.idle.lock().push(connection);
            Ok(outcome)
        });
        let mut health = self.health.lock();
        if outcome.is_ok() {
            health.failures_in_a_row = 0;
        } else if health.rests_until.is_none_or(|end| end <= started) {
            // Requests that were under way together have failed once.
            let rest = LEAST_REST * (1 << health.failures_in_a_row.min(MOST_DOUBLINGS));
            health.rests_until = Some(Instant::now() + rest.max(REST_FACTOR * started.elapsed()));
            health.failures_in_a_row += 1;
            self.idle.lock().clear();
        }
        outcome.map_err(|error| Error::Unusable(tls::explain(&error)))
    }
}
