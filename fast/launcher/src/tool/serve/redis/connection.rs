//! A connection to Redis whose exchanges are bounded in size and time, which the library's own are not.

use std::io::{self, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use redis::{ConnectionAddr, ConnectionInfo, Parser, Pipeline, Value};

/// For one read or write. It is well within what a VM allows the compile server by default.
const PATIENCE: Duration = Duration::from_secs(1);
/// For a whole exchange, so that Redis cannot hold on by trickling.
const LONGEST_EXCHANGE: Duration = Duration::from_secs(10);

trait Stream: Read + Write + Send {}

impl<S: Read + Write + Send> Stream for S {}

struct Bounded<'a> {
    stream: io::Take<&'a mut dyn Stream>,
    deadline: Instant,
}

impl Bounded<'_> {
    fn in_time(&self) -> io::Result<()> {
        if Instant::now() < self.deadline { Ok(()) } else { Err(io::ErrorKind::TimedOut.into()) }
    }
}

impl Read for Bounded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.in_time().and_then(|()| self.stream.read(buffer))
    }
}

impl Write for Bounded<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.in_time().and_then(|()| self.stream.get_mut().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// After an error it is of no more use.
pub struct Connection(Box<dyn Stream>);

impl Connection {
    pub fn open(info: &ConnectionInfo) -> io::Result<Self> {
        let mut connection = Self(match info.addr() {
            ConnectionAddr::Tcp(host, port) => {
                let mut stream = Err(io::Error::other("its name has no address"));
                for address in (host.as_str(), *port).to_socket_addrs()? {
                    stream = stream.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
                }
                let stream = stream?;
                stream.set_nodelay(true)?;
                stream.set_read_timeout(Some(PATIENCE))?;
                stream.set_write_timeout(Some(PATIENCE))?;
                Box::new(stream)
            }
            ConnectionAddr::Unix(path) => {
                let stream = UnixStream::connect(path)?;
                stream.set_read_timeout(Some(PATIENCE))?;
                stream.set_write_timeout(Some(PATIENCE))?;
                Box::new(stream)
            }
            _ => return Err(io::Error::other("TLS is not supported")),
        });
        let (settings, mut greeting) = (info.redis_settings(), redis::pipe());
        if let Some(password) = settings.password() {
            greeting.cmd("AUTH").arg(settings.username()).arg(password);
        }
        if settings.db() != 0 {
            greeting.cmd("SELECT").arg(settings.db());
        }
        connection.run(greeting.cmd("PING"), 0).map(|_| connection)
    }

    /// The reply to the last command. The error is `FileTooLarge` if the replies have more than `payload` bytes
    /// beyond a status line each.
    pub fn run(&mut self, commands: &Pipeline, payload: usize) -> io::Result<Value> {
        const STATUS_LINE: usize = 512;
        let limit = (payload + commands.len() * STATUS_LINE) as u64;
        let stream = Read::take(&mut *self.0 as &mut dyn Stream, limit);
        let mut bounded = Bounded { stream, deadline: Instant::now() + LONGEST_EXCHANGE };
        bounded.write_all(&commands.get_packed_pipeline())?;
        let mut parser = Parser::new();
        (0..commands.len()).try_fold(Value::Nil, |_, _| {
            parser.parse_value(&mut bounded).and_then(Value::extract_error).map_err(|error| {
                match bounded.stream.limit() {
                    0 => {
                        io::Error::new(io::ErrorKind::FileTooLarge, format!("a reply is over {limit} bytes"))
                    }
                    _ => io::Error::other(error),
                }
            })
        })
    }
}
