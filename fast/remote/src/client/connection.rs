//! One connection to a server.

use std::io::{self, Read};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use abi::MethodId;
use abi::question::{Oracle, Question};
use cache::Digest;
use classfile::ClassImage;
use rustc_hash::FxHashMap;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};

use super::Outcome;
use super::answers::Answers;
use crate::channel::{Channel, Socket, breach};
use crate::message::{Bytes, Delivery, Entry, MAX_IMAGES, MAX_SHELF, Order, Reply, Request, SlimAnswer};
use crate::{printable, server, tls};

pub struct Connection {
    channel: Channel<StreamOwned<ClientConnection, Socket>>,
    /// Those that the server has, by address. Holding an image keeps its address from being reused.
    images: FxHashMap<usize, (u32, ClassImage)>,
    image_bytes: usize,
    last_used: Instant,
}

/// The system's resolver has no time limit of ours, so it gets a thread that can be left behind.
fn resolve(address: &str, timeout: Duration) -> io::Result<Vec<SocketAddr>> {
    if let Ok(numeric) = address.parse() {
        return Ok(vec![numeric]);
    }
    let (address, (sender, receiver)) = (address.to_owned(), mpsc::channel());
    std::thread::Builder::new().spawn(move || sender.send(address.to_socket_addrs().map(Vec::from_iter)))?;
    receiver.recv_timeout(timeout).map_err(|_| io::ErrorKind::TimedOut)?
}

impl Connection {
    pub fn open(address: &str, config: Arc<ClientConfig>, timeout: Duration) -> io::Result<Self> {
        let (started, addresses) = (Instant::now(), resolve(address, timeout)?);
        let mut stream = Err(io::Error::other("its name has no address"));
        for address in &addresses {
            stream =
                stream.or_else(|_| TcpStream::connect_timeout(address, timeout / addresses.len() as u32));
        }
        let mut socket = Socket::new(stream?, timeout, started + timeout)?;
        // A server is known by its key, so the name means nothing.
        let name = ServerName::try_from("scorch").expect("it is a host name");
        let mut tls = ClientConnection::new(config, name).map_err(io::Error::other)?;
        tls.complete_io(&mut socket)?;
        tls::peer(&tls)?;
        let channel = Channel::new(StreamOwned::new(tls, socket));
        Ok(Self { channel, images: FxHashMap::default(), image_bytes: 0, last_used: started })
    }

    /// Whether it is far from both of the limits at which the server would close it.
    pub fn is_fresh(&self) -> bool {
        self.last_used.elapsed() < server::IDLE_LIMIT / 2 && self.image_bytes < MAX_IMAGES / 2
    }

    pub fn begin(&mut self, deadline: Instant) {
        self.last_used = Instant::now();
        self.channel.stream.sock.deadline = Some(deadline);
    }

    pub fn compile(&mut self, order: Order, oracle: &mut dyn Oracle) -> io::Result<Result<Outcome, String>> {
        let mut answers = Answers::new(oracle, &order.settings);
        self.channel.send(&Request::Compile(Box::new(order)))?;
        let (mut question, mut round_trips) = (Question::Failures { method: MethodId::ROOT }, 1);
        loop {
            let mut slim = Vec::new();
            for (question, answer) in
                answers.respond(question).ok_or_else(|| breach("a question makes no sense"))?
            {
                slim.push((question.clone(), SlimAnswer::new(answer, |image| self.number(image))?));
            }
            self.channel.send(&Request::Subtypes(answers.new_subtypes()))?;
            self.channel.send(&Request::Answers(slim))?;
            match self.channel.receive()? {
                Reply::Ask(next) => (question, round_trips) = (next, round_trips + 1),
                Reply::Compiled(delivery) => {
                    let Delivery { request, compiled, used, log } = *delivery;
                    let sent = answers.count();
                    let (transcript, ids) =
                        answers.select(&used).ok_or_else(|| breach("it used no answer of ours"))?;
                    return Ok(Ok(Outcome {
                        request,
                        compiled,
                        transcript,
                        ids,
                        log: log.iter().map(|line| printable(line)).collect(),
                        round_trips,
                        answers: sent,
                    }));
                }
                Reply::Failed(reason) => return Ok(Err(printable(&reason))),
                Reply::Kept => return Err(breach("a reply is out of turn")),
            }
        }
    }

    /// Sends the image, unless the server has it.
    fn number(&mut self, image: &ClassImage) -> io::Result<u32> {
        let (bytes, next) = (image.as_bytes(), self.images.len() as u32);
        let &mut (number, _) =
            self.images.entry(bytes.as_ptr().addr()).or_insert_with(|| (next, image.clone()));
        if number == next {
            self.image_bytes += bytes.len();
            self.channel.send(&Request::Image(Bytes(bytes)))?;
        }
        Ok(number)
    }

    pub fn fetch<T>(
        &mut self,
        shelf: Digest,
        read: impl FnOnce(usize, &mut dyn Read) -> io::Result<T>,
    ) -> io::Result<T> {
        self.channel.send(&Request::Fetch { shelf })?;
        self.channel.receive_words(MAX_SHELF, read)
    }

    pub fn keep(&mut self, entries: Vec<Entry<'_>>) -> io::Result<()> {
        self.channel.send(&Request::Keep(entries))?;
        match self.channel.receive()? {
            Reply::Kept => Ok(()),
            _ => Err(breach("a reply is out of turn")),
        }
    }
}
