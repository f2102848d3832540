//! The requests of one connection.

use std::collections::HashSet;
use std::io::{self, Read, Write};

use abi::ClassId;
use abi::question::{Answer, Question};
use cache::Digest;
use classfile::ClassImage;

use super::{Event, Server, compilation};
use crate::PublicKey;
use crate::channel::{Channel, breach};
use crate::message::{Bytes, MAX_ANSWERS, MAX_IMAGES, Reply, Request};

/// What a small image costs beyond its bytes.
const IMAGE_OVERHEAD: usize = 256;

pub struct Conversation<'a, S> {
    pub server: &'a Server,
    pub channel: Channel<S>,
    client: PublicKey,
    images: Vec<ClassImage>,
    image_bytes: usize,
}

impl<'a, S: Read + Write> Conversation<'a, S> {
    pub fn new(server: &'a Server, client: PublicKey, stream: S) -> Self {
        Self { server, channel: Channel::new(stream), client, images: Vec::new(), image_bytes: 0 }
    }

    pub fn serve_request(&mut self) -> io::Result<()> {
        // Entries are code to be run, and a client may have written anything. So each key has its own shelves.
        let (server, client) = (self.server, self.client);
        let own = |shelf: Digest| Digest::of_parts(&[&client.0, shelf.as_bytes()]);
        match self.channel.receive()? {
            Request::Compile(order) => {
                let reply = compilation::compile(self, &order)?;
                self.channel
                    .send(&reply)
                    .or_else(|error| self.channel.send(&Reply::Failed(error.to_string())))
            }
            Request::Fetch { shelf } => {
                let (entries, pack) = server.shelves.pack(own(shelf));
                (server.report)(Event::Fetched { entries, bytes: pack.len() });
                self.channel.send_words(&pack)
            }
            Request::Keep(mut entries) => {
                entries.iter_mut().for_each(|entry| entry.shelf = own(entry.shelf));
                server.shelves.keep(&entries);
                (server.report)(Event::Kept { entries: entries.len() });
                self.channel.send(&Reply::Kept)
            }
            Request::Image(_) | Request::Subtypes(_) | Request::Answers(_) => {
                Err(breach("a request is out of turn"))
            }
        }
    }

    /// Each answer suits its question.
    pub fn receive_answers(
        &mut self,
        subtypes: &mut HashSet<(ClassId, ClassId)>,
    ) -> io::Result<Vec<(Question, Answer)>> {
        loop {
            match self.channel.receive()? {
                Request::Image(Bytes(bytes)) => {
                    self.image_bytes += bytes.len() + IMAGE_OVERHEAD;
                    if self.image_bytes > MAX_IMAGES {
                        return Err(breach(format!(
                            "the class images are over the limit of {MAX_IMAGES} bytes"
                        )));
                    }
                    self.images
                        .push(ClassImage::from_bytes(bytes).ok_or_else(|| breach("an image is malformed"))?);
                }
                Request::Subtypes(pairs) if subtypes.len() + pairs.len() > MAX_ANSWERS => {
                    return Err(breach(format!("a compilation has more than {MAX_ANSWERS} subtypes")));
                }
                Request::Subtypes(pairs) => subtypes.extend(pairs),
                Request::Answers(answers) => {
                    let filled = answers.into_iter().map(|(question, answer)| {
                        let answer = answer.fill(&self.images).filter(|answer| answer.suits(&question));
                        Ok((question, answer.ok_or_else(|| breach("an answer does not suit its question"))?))
                    });
                    return filled.collect();
                }
                _ => return Err(breach("a request is out of turn")),
            }
        }
    }
}
