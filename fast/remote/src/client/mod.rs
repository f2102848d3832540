//! A VM's side. Whatever goes wrong with the server, each call ends in time and says so.

mod answers;
mod connection;
mod courier;

use std::io::Read;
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
    fn read(size: usize, input: &mut dyn Read) -> io::Result<Self> {
        let mut words = vec![0; size / 8];
        input.read_exact(bytemuck::cast_slice_mut(&mut words)).map(|()| Self(words))
    }

    pub fn pack(&self) -> Option<Pack<'_>> {
        Pack::new(bytemuck::cast_slice(&self.0))
    }
}

#[derive(Default)]
struct Health {
    failures_in_a_row: u32,
    rests_until: Option<Instant>,
}

impl Health {
    /// Notes the failure of an exchange, and tells whether it is news. Those that were under way together have
    /// failed once.
    fn fail(&mut self, started: Instant, ended: Instant) -> bool {
        let is_news = self.rests_until.is_none_or(|end| end <= started);
        if is_news {
            let rest = LEAST_REST * (1 << self.failures_in_a_row.min(MOST_DOUBLINGS));
            self.rests_until = Some(ended + rest.max(REST_FACTOR * (ended - started)));
            self.failures_in_a_row += 1;
        }
        is_news
    }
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
        self.exchange(self.timeout, |connection| connection.fetch(shelf, Shelf::read))
    }

    /// Like `fetch`, for a large shelf, whose size and bytes go to `read`. It may take longer, so long as they
    /// keep coming.
    pub fn fetch_at_leisure<T>(
        &self,
        shelf: Digest,
        read: impl FnOnce(usize, &mut dyn Read) -> io::Result<T>,
    ) -> Result<T, Error> {
        self.exchange(REST_FACTOR * self.timeout, |connection| connection.fetch(shelf, read))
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
        } else if health.fail(started, Instant::now()) {
            self.idle.lock().clear();
        }
        outcome.map_err(|error| Error::Unusable(tls::explain(&error)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rest_doubles_with_each_failure_in_a_row_up_to_a_limit() {
        let (mut health, mut now) = (Health::default(), Instant::now());
        let rests = [(); 11].map(|()| {
            assert!(health.fail(now, now));
            let failed = std::mem::replace(&mut now, health.rests_until.unwrap());
            (now - failed).as_secs()
        });
        assert_eq!(rests, [1, 2, 4, 8, 16, 32, 64, 128, 256, 256, 256]);
    }

    #[test]
    fn exchanges_that_fail_together_count_once_and_a_slow_failure_earns_a_long_rest() {
        let (mut health, start) = (Health::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        let are_news = [(0, 2), (0, 2), (1, 3), (1, 60)].map(|(from, to)| health.fail(at(from), at(to)));
        assert_eq!(are_news, [true, false, false, false]);
        assert_eq!((health.failures_in_a_row, health.rests_until), (1, Some(at(22))));
    }
}
