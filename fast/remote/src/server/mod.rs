//! The server: a thread for each connection.

mod compilation;
mod conversation;
mod recency;
mod shelves;
mod throttle;

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use abi::Target;
use abi::question::Oracle;
use policy::Policy;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
pub use shelves::{Change, SharedStore, Shelves};
pub use throttle::Throttle;

use self::conversation::Conversation;
use crate::channel::Socket;
use crate::{Keys, PublicKey, tls};

/// A peer has this long to prove who it is.
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
/// A client that is silent for this long is let go.
pub(crate) const IDLE_LIMIT: Duration = Duration::from_secs(600);

/// The type of [`optimizer::compile`].
pub type Compiler = fn(
    Target,
    &mut dyn Oracle,
    &Policy,
    &optimizer::Request,
) -> Result<optimizer::Compiled, optimizer::Error>;

/// What a server tells its operator. Its text may be a peer's: see [`printable`](crate::printable).
pub enum Event<'a> {
    Compiled {
        order: &'a crate::message::Order,
        outcome: Result<usize, &'a str>,
        time: Duration,
    },
    Fetched {
        entries: usize,
        bytes: usize,
    },
    Kept {
        entries: usize,
    },
    /// A connection has ended in another way than by the client's leaving.
    Dropped {
        peer: SocketAddr,
        reason: &'a str,
    },
}

impl fmt::Display for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compiled { order, outcome, time } => {
                let (level, subject, isa) = (order.request.level, &order.subject, order.target.isa());
                match outcome {
                    Ok(size) => {
                        write!(f, "+ ({level}) {subject} for {isa:?}, {size} bytes, {} us", time.as_micros())
                    }
                    Err(reason) => write!(f, "! ({level}) {subject} for {isa:?}: {reason}"),
                }
            }
            Self::Fetched { entries, bytes } => write!(f, "> {entries} cached entries, {bytes} bytes"),
            Self::Kept { entries } => write!(f, "< {entries} entries to keep"),
            Self::Dropped { peer, reason } => write!(f, "dropped {peer}: {reason}"),
        }
    }
}

pub struct Server {
    pub shelves: Shelves,
    pub compiler: Compiler,
    pub report: Box<dyn Fn(Event<'_>) + Send + Sync>,
}

impl Server {
    /// Serves the clients that `keys` trusts, at most `most_connections` at a time. When there is no room, the
    /// peer that has been longest about proving who it is makes way.
    pub fn listen(self, listener: &TcpListener, keys: &Keys, most_connections: usize) -> ! {
        // Each connection's thread holds a reference, so their count is that of the connections.
        let shared = Arc::new((self, Arc::new(tls::server_config(keys))));
        let mut unproven = VecDeque::<Weak<TcpStream>>::new();
        loop {
            let Ok((stream, peer)) = listener.accept() else {
                // The process may be out of descriptors until a client leaves.
                thread::sleep(Duration::from_millis(50));
                continue;
            };
            let drop_peer =
                move |server: &Self, reason: &str| (server.report)(Event::Dropped { peer, reason });
            unproven.retain(|stream| stream.strong_count() != 0);
            if Arc::strong_count(&shared) > most_connections {
                let Some(oldest) = unproven.pop_front().and_then(|stream| stream.upgrade()) else {
                    drop_peer(&shared.0, "there are too many connections");
                    continue;
                };
                _ = oldest.shutdown(Shutdown::Both);
            }
            let Ok(handle) = stream.try_clone().map(Arc::new) else { continue };
            unproven.push_back(Arc::downgrade(&handle));
            let own = shared.clone();
            let started = thread::Builder::new().stack_size(optimizer::STACK_SIZE).spawn(move || {
                if let Err(error) = own.0.admit(stream, handle, own.1.clone()) {
                    drop_peer(&own.0, &tls::explain(&error));
                }
            });
            if let Err(error) = started {
                drop_peer(&shared.0, &error.to_string());
            }
        }
    }

    /// The listener can close the connection through `handle`, for as long as that is held.
    fn admit(&self, stream: TcpStream, handle: Arc<TcpStream>, config: Arc<ServerConfig>) -> io::Result<()> {
        let mut socket = Socket::new(stream, HANDSHAKE_LIMIT, Instant::now() + HANDSHAKE_LIMIT)?;
        let mut tls = ServerConnection::new(config).map_err(io::Error::other)?;
        if let Err(error) = tls.complete_io(&mut socket) {
            // Closing with input unread would reset the connection, and the peer might never see the reason.
            _ = socket
                .flush()
                .and_then(|()| io::copy(&mut Read::by_ref(&mut socket).take(1 << 20), &mut io::sink()));
            return Err(error);
        }
        let client = tls::peer(&tls)?;
        drop(handle);
        socket.deadline = None;
        socket.set_patience(IDLE_LIMIT)?;
        self.converse(client, StreamOwned::new(tls, socket))
    }

    /// Serves a client that has been authenticated, until it leaves or breaks the protocol.
    pub fn converse(&self, client: PublicKey, stream: impl Read + Write) -> io::Result<()> {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, TimedOut, UnexpectedEof};
        let mut conversation = Conversation::new(self, client, stream);
        loop {
            match conversation.serve_request() {
                // A VM ends whenever its program does.
                Err(error)
                    if [BrokenPipe, ConnectionReset, TimedOut, UnexpectedEof].contains(&error.kind()) =>
                {
                    return Ok(());
                }
                outcome => outcome?,
            }
        }
    }
}
