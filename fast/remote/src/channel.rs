//! Messages on a stream, each after its length in four bytes; and a socket that does not wait for ever.

use std::io::{self, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::message::MAX_MESSAGE;

pub fn breach(what: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what.into())
}

fn within(length: usize, limit: usize) -> io::Result<usize> {
    let excess = || breach(format!("a message of {length} bytes is over the limit of {limit}"));
    Some(length).filter(|&length| length <= limit).ok_or_else(excess)
}

pub struct Channel<S> {
    pub stream: S,
    outgoing: Vec<u8>,
    incoming: Vec<u8>,
}

impl<S: Read + Write> Channel<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, outgoing: Vec::new(), incoming: Vec::new() }
    }

    /// The message leaves with the next [`flush`](Self::flush), or before the next one is received.
    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut bytes = std::mem::take(&mut self.outgoing);
        bytes.extend([0; 4]);
        let start = bytes.len();
        bytes = postcard::to_extend(message, bytes).map_err(io::Error::other)?;
        let length = within(bytes.len() - start, MAX_MESSAGE)? as u32;
        bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
        self.outgoing = bytes;
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        if !self.outgoing.is_empty() {
            self.stream.write_all(&self.outgoing)?;
            self.outgoing.clear();
        }
        self.stream.flush()
    }

    fn receive_length(&mut self, limit: usize) -> io::Result<usize> {
        let mut length = [0; 4];
        self.flush()?;
        self.stream.read_exact(&mut length)?;
        within(u32::from_le_bytes(length) as usize, limit)
    }

    pub fn receive<'a, T: Deserialize<'a>>(&'a mut self) -> io::Result<T> {
        let length = self.receive_length(MAX_MESSAGE)?;
        self.incoming.resize(length, 0);
        self.stream.read_exact(&mut self.incoming)?;
        match postcard::take_from_bytes(&self.incoming) {
            Ok((message, [])) => Ok(message),
            _ => Err(breach("a message is malformed")),
        }
    }

    /// Sends whole words that are used as they are, without decoding.
    pub fn send_words(&mut self, bytes: &[u8]) -> io::Result<()> {
        let length = u32::try_from(bytes.len()).map_err(io::Error::other)?;
        let (start, rest) = bytes.split_at(bytes.len().min(1 << 16));
        self.outgoing.extend(length.to_le_bytes().iter().chain(start));
        self.flush()?;
        self.stream.write_all(rest)
    }

    /// `read` is given their size in bytes. What it leaves unread is skipped.
    pub fn receive_words<T>(
        &mut self,
        limit: usize,
        read: impl FnOnce(usize, &mut dyn Read) -> io::Result<T>,
    ) -> io::Result<T> {
        let size = Some(self.receive_length(limit)?).filter(|size| size % 8 == 0);
        let size = size.ok_or_else(|| breach("a shelf is malformed"))?;
        let mut input = Read::by_ref(&mut self.stream).take(size as u64);
        let outcome = read(size, &mut input)?;
        io::copy(&mut input, &mut io::sink()).map(|_| outcome)
    }
}

pub struct Socket {
    reader: BufReader<TcpStream>,
    /// How long one read or write may wait, and what the socket has been told of that.
    patience: Duration,
    timeout: Duration,
    /// No read or write goes on for long after this, so a peer cannot hold on by trickling.
    pub deadline: Option<Instant>,
}

impl Socket {
    pub fn new(stream: TcpStream, patience: Duration, deadline: Instant) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        let reader = BufReader::with_capacity(1 << 16, stream);
        let mut socket = Self { reader, patience, timeout: patience, deadline: Some(deadline) };
        socket.set_patience(patience).map(|()| socket)
    }

    pub fn set_patience(&mut self, patience: Duration) -> io::Result<()> {
        self.patience = patience;
        self.set_timeout(patience)
    }

    fn set_timeout(&mut self, timeout: Duration) -> io::Result<()> {
        self.timeout = timeout;
        self.reader.get_ref().set_read_timeout(Some(timeout))?;
        self.reader.get_ref().set_write_timeout(Some(timeout))
    }

    fn in_time<T>(
        &mut self,
        mut act: impl FnMut(&mut BufReader<TcpStream>) -> io::Result<T>,
    ) -> io::Result<T> {
        loop {
            let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let timeout = left.map_or(self.patience, |left| left.min(self.patience));
            if timeout.is_zero() {
                break;
            }
            // Most exchanges are over long before this takes a system call.
            if timeout.abs_diff(self.timeout) > self.patience / 16 {
                self.set_timeout(timeout)?;
            }
            match act(&mut self.reader) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // TLS would take this for a socket that does not block, and let the caller try again.
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                outcome => return outcome,
            }
        }
        Err(io::ErrorKind::TimedOut.into())
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.in_time(|reader| reader.read(buffer))
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.in_time(|reader| reader.get_mut().write(bytes))
    }

    fn write_vectored(&mut self, parts: &[io::IoSlice<'_>]) -> io::Result<usize> {
        self.in_time(|reader| reader.get_mut().write_vectored(parts))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn no_wait_outlasts_the_deadline_by_more_than_a_sixteenth_of_the_patience() {
        const HOUR: Duration = Duration::from_secs(3600);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let mut socket = Socket::new(stream, 16 * HOUR, Instant::now()).unwrap();
        assert_eq!(socket.write(&[0]).unwrap_err().kind(), io::ErrorKind::TimedOut);
        for hours in [40, 16, 14, 5, 1, 12] {
            socket.deadline = Some(Instant::now() + hours * HOUR);
            let limits = socket.in_time(|reader| {
                Ok([reader.get_ref().read_timeout()?.unwrap(), reader.get_ref().write_timeout()?.unwrap()])
            });
            for limit in limits.unwrap() {
                assert!(limit.abs_diff(hours.min(16) * HOUR) <= HOUR, "{limit:?} with {hours} hours left");
            }
        }
    }
}
