//! Nothing that a client sends makes the compile server panic, and its replies are whole messages.
//!
//! The optimizer believes its answers, so a stand-in asks the questions. The `pipeline` target covers the real one.

#![no_main]

use std::io::{self, Read, Write};

use abi::question::Oracle;
use abi::{MethodId, Target};
use arbitrary::Arbitrary;
use policy::Policy;
use remote::PublicKey;
use remote::message::{Bytes, Order, Request};
use remote::server::{Server, Shelves};

/// Random bytes seldom get past an order or an image, so there are sound ones, to be damaged.
#[derive(Arbitrary, Debug)]
enum Piece<'a> {
    Unframed(&'a [u8]),
    Message(&'a [u8]),
    Order { is_logging: bool, edits: Vec<(u16, u8)> },
    Image(&'a [u8]),
}

impl Piece<'_> {
    fn append_to(self, stream: &mut Vec<u8>) {
        let message = match self {
            Self::Unframed(bytes) => return stream.extend(bytes),
            Self::Message(bytes) => bytes.to_vec(),
            Self::Order { is_logging, edits } => {
                let order = Order::new(
                    "A.f()V".into(),
                    Target::host(),
                    &Policy::default(),
                    Default::default(),
                    Default::default(),
                );
                let mut bytes = cache::encode(&Request::Compile(Box::new(Order { is_logging, ..order })));
                let length = bytes.len();
                edits.into_iter().for_each(|(place, byte)| bytes[usize::from(place) % length] = byte);
                bytes
            }
            Self::Image(start) => {
                // `class A`, whose constants are its name and that of `Object`.
                let file = b"\xca\xfe\xba\xbe\0\0\0\x34\0\x05\x01\0\x01A\x01\0\x10java/lang/Object\x07\0\x01\x07\0\x02\
                    \0\0\0\x03\0\x04\0\0\0\0\0\0\0\0";
                let image =
                    scorch_classfile::ClassImage::parse(file, Default::default()).expect("it is a class");
                cache::encode(&Request::Image(Bytes(&[start, image.as_bytes()].concat())))
            }
        };
        stream.extend((message.len() as u32).to_le_bytes().into_iter().chain(message));
    }
}

struct Stream<'a> {
    requests: &'a [u8],
    replies: &'a mut Vec<u8>,
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.requests.read(buffer)
    }
}

impl Write for Stream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.replies.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Asks about whatever the answers mention.
fn inquire(
    _: Target,
    oracle: &mut dyn Oracle,
    _: &Policy,
    request: &optimizer::Request,
) -> Result<optimizer::Compiled, optimizer::Error> {
    oracle.profile(MethodId::ROOT);
    let inlined = Vec::from_iter(oracle.resolve_call(MethodId::ROOT, 0).map(|call| {
        call.appendix.map(|appendix| oracle.object_class(appendix)).map(|class| oracle.class(class));
        let holder = oracle.method(call.method).class;
        oracle.is_subtype(call.named_class, holder);
        call.method
    }));
    let profile = request.profiling.then(Default::default);
    Ok(optimizer::Compiled { body: Default::default(), profile, inlined, field_uses: Vec::new() })
}

libfuzzer_sys::fuzz_target!(|pieces: Vec<Piece<'_>>| {
    let (mut requests, mut replies) = (Vec::new(), Vec::new());
    pieces.into_iter().for_each(|piece| piece.append_to(&mut requests));
    let report = Box::new(|event: remote::server::Event<'_>| _ = event.to_string());
    let server = Server { shelves: Shelves::new(4000), compiler: inquire, report };
    _ = server.converse(PublicKey([0; 32]), Stream { requests: &requests, replies: &mut replies });

    let mut rest = &replies[..];
    while let Some((length, after)) = rest.split_first_chunk() {
        rest = &after[u32::from_le_bytes(*length) as usize..];
    }
    assert!(rest.is_empty());
});
