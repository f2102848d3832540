//! Real servers and mock ones on loopback, and clients that behave and misbehave.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Cursor, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use abi::call::Shape;
use abi::link::Dispatch;
use abi::question::{Answer, MethodFacts, Oracle, Question, Relay, Session};
use abi::{ClassId, Kind, MethodId, Target, X64Level};
use cache::{Digest, Key};
use classfile::{ClassImage, ParseOptions};
use parking_lot::Mutex;
use policy::recompilation::{BodyCopy, MethodCopy, RemoteInfo, Speculation};
use policy::{Level, Policy, Settings};
use rustls::client::AlwaysResolvesClientRawPublicKeys;
use rustls::server::AlwaysResolvesServerRawPublicKeys;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::channel::Channel;
use crate::client::{Client, Courier, Error};
use crate::message::{
    Bytes, Delivery, Entry, MAX_MESSAGE, MAX_SHELF, Order, Reply, Request, SlimAnswer, Used,
};
use crate::server::{Change, Compiler, Server, SharedStore, Shelves};
use crate::{Keys, PublicKey, tls};

/// No test waits for this, however loaded the machine.
const AMPLE: Duration = Duration::from_secs(120);
const X64: Target = Target::X64(X64Level::V3);

/// `class A { static int f(int x) { return x * x + 5; } }`
static IMAGE: LazyLock<ClassImage> = LazyLock::new(|| {
    let utf8 = |text: &str| [&[1, 0, text.len() as u8], text.as_bytes()].concat();
    let pool = ["A", "java/lang/Object", "f", "(I)I", "Code"].map(utf8).concat();
    let code = [0, 5, 0, 0, 0, 18, 0, 2, 0, 1, 0, 0, 0, 6, 0x1a, 0x1a, 0x68, 0x08, 0x60, 0xac, 0, 0, 0, 0];
    let class = [7, 0, 1, 7, 0, 2, 0, 0, 0, 6, 0, 7, 0, 0, 0, 0, 0, 1, 0, 8, 0, 3, 0, 4, 0, 1];
    let file = [&[0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 52, 0, 8][..], &pool, &class, &code, &[0, 0]].concat();
    ClassImage::parse(&file, ParseOptions::default()).unwrap()
});

fn world() -> impl Oracle {
    Relay(|question| match question {
        Question::Method { .. } => Answer::Method(Arc::new(MethodFacts {
            class: ClassId(0),
            image: IMAGE.clone(),
            index: 0,
            shape: Shape { parameters: [Kind::Int].into_iter().collect(), result: Some(Kind::Int) },
            is_privileged: false,
            is_substituted: false,
            primitive: None,
            dispatch: Dispatch::Direct,
            table_offset: 0,
        })),
        Question::Class { .. } => Answer::Class(Arc::new(abi::question::ClassFacts {
            name: (*b"A").into(),
            layout: Default::default(),
            access_flags: 0,
            superclass: None,
            component: None,
            instance_size: 8,
            display_offset: 0,
            is_exact: false,
            is_primitive: false,
            has_finalizer: false,
            is_boot: false,
        })),
        Question::IsInitialized { .. } => Answer::IsInitialized(true),
        Question::IsSubtype { sub, sup } => Answer::IsSubtype(sub == sup),
        Question::Profile { .. } => Answer::Profile(None),
        Question::Failures { .. } => Answer::Failures(Arc::default()),
        Question::OptimizedSize { .. } => Answer::OptimizedSize(None),
        Question::IsStartingUp {} => Answer::IsStartingUp(false),
        other => panic!("{other:?} is not expected"),
    })
}

const FRESH: MethodCopy = MethodCopy {
    next_level: Level::Hot,
    profiling_disabled: false,
    losses: Speculation { invalidations: 0, deoptimizations: 0, redefinitions: 0 },
};

fn order_with(info: RemoteInfo) -> Order {
    let order = Order::new("A.f(I)I".into(), X64, &Policy::default(), Default::default(), Default::default());
    Order { method_info: info.method, body_info: info.body, ..order }
}

fn order() -> Order {
    order_with(RemoteInfo::new(FRESH, None))
}

/// A new key, which trusts itself and these as servers and as clients.
fn keys_trusting(others: &[&Keys]) -> Keys {
    let directory = tempfile::tempdir().unwrap();
    let list: String = others.iter().map(|other| format!("{} a remark\n", other.public())).collect();
    for name in ["trusted-servers", "trusted-clients"] {
        fs::write(directory.path().join(name), &list).unwrap();
    }
    Keys::open(Some(directory.path())).unwrap()
}

fn copy(keys: &Keys) -> Keys {
    let Keys { pair, seal, servers, clients } = keys;
    Keys { pair: pair.clone(), seal: seal.clone(), servers: servers.clone(), clients: clients.clone() }
}

fn server(shelves: Shelves, compiler: Compiler) -> (Server, Receiver<String>) {
    let (sender, events) = mpsc::channel();
    (Server { shelves, compiler, report: Box::new(move |event| _ = sender.send(event.to_string())) }, events)
}

fn listen(serve: impl FnOnce(TcpListener) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || serve(listener));
    address
}

fn start_with(
    keys: &Keys,
    shelves: Shelves,
    compiler: Compiler,
    connections: usize,
) -> (String, Receiver<String>) {
    let ((server, events), keys) = (server(shelves, compiler), copy(keys));
    (listen(move |listener| server.listen(&listener, &keys, connections)), events)
}

fn start(keys: &Keys) -> (String, Receiver<String>) {
    start_with(keys, Shelves::new(1 << 30), optimizer::compile, 10)
}

type MockChannel = Channel<StreamOwned<ServerConnection, TcpStream>>;

/// A server that takes one connection through the handshake, and then does as it pleases.
fn mock(config: ServerConfig, act: fn(&mut MockChannel) -> io::Result<()>) -> String {
    listen(move |listener| {
        let tls = ServerConnection::new(Arc::new(config)).unwrap();
        let mut channel = Channel::new(StreamOwned::new(tls, listener.accept().unwrap().0));
        _ = act(&mut channel).and_then(|()| channel.flush());
        _ = channel.stream.sock.shutdown(std::net::Shutdown::Write);
        _ = io::copy(&mut channel.stream.sock, &mut io::sink());
    })
}

fn take_order(channel: &mut MockChannel) -> io::Result<()> {
    while !matches!(channel.receive()?, Request::Answers(_)) {}
    Ok(())
}

fn deliver(channel: &mut MockChannel, used: Used, line: &str) -> io::Result<()> {
    let compiled =
        optimizer::Compiled { body: Default::default(), profile: None, inlined: vec![], field_uses: vec![] };
    let delivery =
        Delivery { request: Default::default(), compiled, used: vec![used], log: vec![line.into()] };
    take_order(channel).and_then(|()| channel.send(&Reply::Compiled(Box::new(delivery))))
}

#[track_caller]
fn assert_unusable(client: &Client, reason: &str) {
    match client.compile(order(), &mut world()).err() {
        Some(Error::Unusable(given)) => assert!(given.contains(reason), "'{reason}' is not in: {given}"),
        other => panic!("{other:?}"),
    }
}

#[test]
fn local_and_remote_compilation_give_the_same_bytes_for_either_target() {
    let keys = keys_trusting(&[]);
    let client = Client::new(&start(&keys).0.replace("127.0.0.1", "localhost"), &keys, AMPLE);
    let bodies = [X64, Target::Ppc64le { generation: 9 }].map(|target| {
        let remote = client.compile(Order { target, ..order() }, &mut world()).unwrap();
        let mut world = world();
        let mut session = Session::new(&mut world);
        let local = optimizer::compile(target, &mut session, &Policy::default(), &remote.request).unwrap();
        assert_eq!((&remote.compiled, remote.transcript), (&local, session.transcript()));
        assert_eq!(remote.round_trips, 1);
        local.body
    });
    assert_ne!(bodies[0], bodies[1]);
}

#[test]
fn r37_the_server_goes_by_the_clients_copy() {
    let keys = keys_trusting(&[]);
    let client = Client::new(&start(&keys).0, &keys, AMPLE);
    let losses = Speculation { deoptimizations: 40, ..FRESH.losses };
    let method = MethodCopy { next_level: Level::Scorching, profiling_disabled: true, losses };
    let mut order = Order { is_logging: true, ..order_with(RemoteInfo::new(method, None)) };
    (order.request.profiling, order.request.may_speculate) = (true, true);
    let outcome = client.compile(order, &mut world()).unwrap();
    assert_eq!(
        outcome.request,
        optimizer::Request { level: Level::Scorching, may_assume: true, ..Default::default() }
    );
    assert!(outcome.log[0].starts_with(r#"{"decision":"remoteInfo""#), "{}", outcome.log[0]);
}

#[test]
fn r39_bad_info_or_a_panic_fails_that_compilation_and_no_more() {
    let keys = keys_trusting(&[]);
    let fragile: Compiler = |target, oracle, policy, request| {
        assert_ne!(request.level, Level::VeryHot, "a fault that the test has planted");
        optimizer::compile(target, oracle, policy, request)
    };
    let client = Client::new(&start_with(&keys, Shelves::new(0), fragile, 1).0, &keys, AMPLE);
    let info = RemoteInfo::new(FRESH, Some(BodyCopy { level: Level::Warm, profiling: false, counter: 9 }));
    for (order, reason) in [
        (order_with(RemoteInfo { method: Vec::new(), ..info.clone() }), "NoMethodInfo"),
        (order_with(RemoteInfo { body: vec![1, 0], ..info.clone() }), "Malformed"),
        (Order { settings: Settings::openj9(), ..order_with(info.clone()) }, "ProfilingEnabled"),
        (
            order_with(RemoteInfo::new(MethodCopy { next_level: Level::VeryHot, ..FRESH }, None)),
            "the compiler panicked",
        ),
    ] {
        assert_eq!(client.compile(order, &mut world()).err(), Some(Error::Refused(reason.into())));
        client.compile(order_with(info.clone()), &mut world()).unwrap();
    }
}

#[test]
fn each_side_must_have_listed_the_other() {
    let server = keys_trusting(&[]);
    let (stranger, mut friend) = (keys_trusting(&[&server]), keys_trusting(&[]));
    let server = Keys { clients: vec![friend.public()], ..server };
    let (address, events) = start(&server);
    assert_unusable(&Client::new(&address, &stranger, AMPLE), "it does not trust the key used here");
    assert!(events.recv().unwrap().ends_with("its key is not trusted here"));
    assert_unusable(&Client::new(&address, &friend, AMPLE), "its key is not trusted here");
    friend.servers.push(server.public());
    Client::new(&address, &friend, AMPLE).compile(order(), &mut world()).unwrap();
}

#[test]
fn a_trusted_public_key_is_no_use_without_its_private_one() {
    let keys = keys_trusting(&[]);
    let other = keys_trusting(&[&keys]);
    let mut config = tls::client_config(&other);
    config.client_auth_cert_resolver =
        Arc::new(AlwaysResolvesClientRawPublicKeys::new(tls::claiming(keys.public(), &other)));
    assert_unusable(&Client::with_config(&start(&keys).0, config, AMPLE), "DecryptError");
    let mut config = tls::server_config(&other);
    config.cert_resolver =
        Arc::new(AlwaysResolvesServerRawPublicKeys::new(tls::claiming(keys.public(), &other)));
    assert_unusable(&Client::new(&mock(config, take_order), &keys, AMPLE), "BadSignature");
}

#[test]
fn a_mismatched_server_is_not_used() {
    let keys = keys_trusting(&[]);
    for (protocols, reason) in
        [(vec![b"scorch/0".to_vec()], "another build of Scorch"), (vec![], "not Scorch")]
    {
        let mut config = tls::server_config(&keys);
        config.alpn_protocols = protocols;
        assert_unusable(&Client::new(&mock(config, take_order), &keys, AMPLE), reason);
    }
    let web_server = listen(|listener| {
        let mut stream = listener.accept().unwrap().0;
        _ = stream
            .write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            .and_then(|()| io::copy(&mut stream, &mut io::sink()));
    });
    assert_unusable(&Client::new(&web_server, &keys, AMPLE), "corrupt message");
}

#[test]
fn a_server_that_talks_nonsense_is_not_used() {
    let keys = keys_trusting(&[]);
    let acts: [(fn(&mut MockChannel) -> _, _); 8] = [
        (take_order, "it has closed the connection"),
        (|channel| take_order(channel).and_then(|()| channel.send(&Reply::Kept)), "out of turn"),
        (|channel| take_order(channel).and_then(|()| channel.send(&"what?")), "malformed"),
        (|channel| take_order(channel).and_then(|()| channel.stream.write_all(&[0xff; 4])), "over the limit"),
        (|channel| channel.send(&Reply::Ask(Question::Class { class: ClassId(7) })), "makes no sense"),
        (|channel| channel.send(&Reply::Ask(Question::Profile { method: MethodId::ROOT })), "makes no sense"),
        (|channel| deliver(channel, Used::Answer(1000), ""), "no answer of ours"),
        (|channel| deliver(channel, Used::IsSubtype(ClassId(0), ClassId(7)), ""), "no answer of ours"),
    ];
    for (act, reason) in acts {
        assert_unusable(&Client::new(&mock(tls::server_config(&keys), act), &keys, AMPLE), reason);
    }
}

#[test]
fn a_servers_text_stays_within_one_line() {
    const TEXT: &str = "a\nb\x1b[2J\u{85}\u{2028}é";
    const SHOWN: &str = r"a\u000ab\u001b[2J\u0085\u2028é";
    let keys = keys_trusting(&[]);
    let compile =
        |act| Client::new(&mock(tls::server_config(&keys), act), &keys, AMPLE).compile(order(), &mut world());
    assert_eq!(compile(|channel| deliver(channel, Used::Answer(0), TEXT)).unwrap().log, [SHOWN]);
    let refusal =
        compile(|channel| take_order(channel).and_then(|()| channel.send(&Reply::Failed(TEXT.into()))));
    assert_eq!(refusal.err(), Some(Error::Refused(SHOWN.into())));
}

#[test]
fn a_dead_or_slow_server_is_given_up_and_then_left_alone() {
    let keys = keys_trusting(&[]);
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    // Its port is ours, and nothing listens there.
    let unheard = TcpStream::connect(mute.local_addr().unwrap()).unwrap();
    assert_unusable(&Client::new(&unheard.local_addr().unwrap().to_string(), &keys, AMPLE), "refused");

    let trickling = mock(tls::server_config(&keys), |channel| {
        channel.stream.write_all(&(MAX_MESSAGE as u32).to_le_bytes())?;
        loop {
            thread::sleep(Duration::from_millis(20));
            channel.stream.write_all(&[0]).and_then(|()| channel.flush())?;
        }
    });
    for address in [mute.local_addr().unwrap().to_string(), trickling] {
        let client = Client::new(&address, &keys, Duration::from_millis(500));
        assert_unusable(&client, "it takes too long");
        assert_eq!(client.fetch(Digest::of(&1)).err(), Some(Error::Resting));
    }
}

#[test]
fn a_peer_that_never_proves_who_it_is_makes_way() {
    let keys = keys_trusting(&[]);
    let (address, _events) = start_with(&keys, Shelves::new(0), optimizer::compile, 1);
    let _silent = std::net::TcpStream::connect(&address).unwrap();
    Client::new(&address, &keys, AMPLE).compile(order(), &mut world()).unwrap();
}

#[test]
fn a_server_that_was_full_is_used_again_after_a_rest() {
    let keys = keys_trusting(&[]);
    let (address, events) = start_with(&keys, Shelves::new(0), optimizer::compile, 1);
    let [first, second] = [(); 2].map(|()| Client::new(&address, &keys, AMPLE));
    first.compile(order(), &mut world()).unwrap();
    assert_unusable(&second, "");
    assert!(events.iter().nth(1).unwrap().ends_with("there are too many connections"));
    drop(first);
    let mut attempts = (0..1200).inspect(|_| thread::sleep(Duration::from_millis(100)));
    assert!(attempts.any(|_| second.compile(order(), &mut world()).is_ok()));
}

/// A client that has sent these bytes, and reads nothing.
struct Script(Cursor<Vec<u8>>);

impl Read for Script {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Script {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn framed(requests: &[Request<'_>]) -> Vec<u8> {
    let mut channel = Channel::new(Cursor::new(Vec::new()));
    requests.iter().try_for_each(|request| channel.send(request)).and_then(|()| channel.flush()).unwrap();
    channel.stream.into_inner()
}

#[test]
fn a_client_that_breaks_the_protocol_is_dropped() {
    let compile = || Request::Compile(Box::new(order()));
    let root = Question::Method { method: MethodId::ROOT };
    let answers = |answer, count| {
        let slim = || SlimAnswer::new(&answer, |_| Ok::<_, ()>(0)).unwrap();
        Request::Answers(
            (0..count).map(|_| (Question::IsInitialized { class: ClassId(0) }, slim())).collect(),
        )
    };
    let large = [&vec![0; MAX_MESSAGE / 2][..], IMAGE.as_bytes()].concat();
    let flood: Vec<_> =
        [compile()].into_iter().chain((0..33).map(|_| Request::Image(Bytes(&large)))).collect();
    for (bytes, reason) in [
        ((MAX_MESSAGE as u32 + 1).to_le_bytes().to_vec(), "a message of 4194305 bytes is over the limit"),
        (vec![1, 0, 0, 0, 99], "a message is malformed"),
        (framed(&[Request::Answers(Vec::new())]), "out of turn"),
        (framed(&[compile(), compile()]), "out of turn"),
        (framed(&[compile(), Request::Image(Bytes(b"no image"))]), "an image is malformed"),
        (framed(&flood), "the class images are over the limit"),
        (framed(&[compile(), answers(Answer::Profile(None), 1)]), "does not suit"),
        (framed(&[compile(), answers(root.ask(&mut world()), 1)]), "does not suit"),
        (framed(&[compile(), answers(Answer::IsInitialized(true), 300_000)]), "more than 262144 answers"),
        (framed(&[compile(), Request::Subtypes(vec![(ClassId(0), ClassId(0)); 300_000])]), "262144 subtypes"),
        (framed(&[compile(), Request::Answers(Vec::new()), Request::Answers(Vec::new())]), "got no answer"),
    ] {
        let (server, _) = server(Shelves::new(0), optimizer::compile);
        let error = server.converse(PublicKey([0; 32]), Script(Cursor::new(bytes))).unwrap_err();
        assert!(error.to_string().contains(reason), "'{reason}' is not in: {error}");
    }
}

fn key(number: u8) -> Key {
    Key::new(cache::Kind::Code, &[&[number]])
}

fn keep(client: &Client, shelf: u8, number: u8, contents: &[u8]) {
    client
        .keep(vec![Entry { shelf: Digest::of(&shelf), key: key(number), contents: Bytes(contents) }])
        .unwrap();
}

/// The first byte of each entry, from the oldest.
fn fetched(client: &Client, shelf: u8) -> Vec<u8> {
    let shelf = client.fetch(Digest::of(&shelf)).unwrap();
    shelf.pack().unwrap().entries().map(|(_, contents)| contents.unwrap()[0]).collect()
}

#[test]
fn a_shelf_is_seen_only_by_clients_with_the_key_that_filled_it() {
    let server = keys_trusting(&[]);
    let other = keys_trusting(&[&server]);
    let server = Keys { clients: vec![server.public(), other.public()], ..server };
    let address = start(&server).0;
    let [first, second, stranger] = [&server, &server, &other].map(|keys| Client::new(&address, keys, AMPLE));
    keep(&first, 1, 1, &[10]);
    keep(&first, 1, 2, &[20]);
    keep(&second, 1, 1, &[11]);
    keep(&stranger, 1, 2, &[66]);
    assert_eq!(
        (fetched(&first, 1), fetched(&first, 2), fetched(&stranger, 1)),
        (vec![20, 11], vec![], vec![66])
    );
}

#[test]
fn the_oldest_entries_and_the_least_used_shelves_make_way() {
    let keys = keys_trusting(&[]);
    let client =
        Client::new(&start_with(&keys, Shelves::new(350_000), optimizer::compile, 1).0, &keys, AMPLE);
    (1..=4).for_each(|number| keep(&client, 0, number, &[number; 100_000]));
    assert_eq!(fetched(&client, 0), [2, 3, 4]);
    (1..=3).for_each(|shelf| keep(&client, shelf, 0, &[shelf; 100_000]));
    assert_eq!((fetched(&client, 0), fetched(&client, 1)), (vec![], vec![1]));
    keep(&client, 4, 0, &[4; 100_000]);
    assert_eq!((fetched(&client, 1), fetched(&client, 2)), (vec![1], vec![]));
}

#[test]
fn a_shelf_that_is_read_in_part_leaves_the_connection_in_step() {
    let keys = keys_trusting(&[]);
    let client = Client::new(&start(&keys).0, &keys, AMPLE);
    keep(&client, 0, 0, &[9; 100_000]);
    client.fetch_at_leisure(Digest::of(&0u8), |_, input| input.read_exact(&mut [0; 5])).unwrap();
    assert_eq!(fetched(&client, 0), [9]);
}

#[test]
fn the_courier_delivers_all_that_fits_in_messages() {
    let keys = keys_trusting(&[]);
    let client = Arc::new(Client::new(&start(&keys).0, &keys, AMPLE));
    let courier = Courier::start(client.clone(), |_| ()).unwrap();
    for (number, size) in [(1, 3 << 20), (2, MAX_MESSAGE), (3, 3 << 20), (4, 1)] {
        courier.post(Digest::of(&0u8), key(number), &vec![number; size]);
    }
    courier.finish(AMPLE);
    assert_eq!(fetched(&client, 0), [1, 3, 4]);
}

type Fields = BTreeMap<(Digest, Vec<u8>), Vec<u8>>;

impl SharedStore for Arc<Mutex<Fields>> {
    fn load(&self, shelf: Digest) -> Vec<(Vec<u8>, Vec<u8>)> {
        self.lock()
            .iter()
            .filter(|((name, _), _)| *name == shelf)
            .map(|((_, field), value)| (field.clone(), value.clone()))
            .collect()
    }

    fn save(&self, changes: &[Change]) {
        for Change { shelf, field, value } in changes {
            match value {
                Some(value) => self.lock().insert((*shelf, field.clone()), value.clone()),
                None => self.lock().remove(&(*shelf, field.clone())),
            };
        }
    }
}

#[test]
fn a_shared_store_can_lose_entries_but_not_read_change_or_move_them() {
    let (keys, store) = (keys_trusting(&[]), Arc::<Mutex<Fields>>::default());
    let client_of_a_new_server = |sealer: &Keys| {
        let shelves = Shelves::new(350_000).shared_through(Box::new(store.clone()), sealer);
        Client::new(&start_with(&keys, shelves, optimizer::compile, 1).0, &keys, AMPLE)
    };
    let first = client_of_a_new_server(&keys);
    (0..=3).for_each(|number| keep(&first, 0, number, &[number; 100_000]));
    assert_eq!(store.lock().len(), 3, "what makes way is removed there too");
    assert_eq!(fetched(&client_of_a_new_server(&keys), 0).len(), 3);
    assert!(fetched(&client_of_a_new_server(&keys_trusting(&[])), 0).is_empty());

    let mut fields = store.lock();
    let mut values: Vec<_> = fields.values_mut().collect();
    assert!(values.iter().all(|value| value[..32] != [value[0]; 32]), "it is encrypted");
    *values[0] = values[1].clone();
    values[2][50] ^= 1;
    let intact =
        (1..=3).find(|&number| key(number).digest().as_bytes() == fields.keys().nth(1).unwrap().1).unwrap();
    drop(fields);
    assert_eq!(fetched(&client_of_a_new_server(&keys), 0), [intact]);
}

#[test]
fn a_shelf_that_several_servers_overfill_is_trimmed_by_one_that_can_hold_all_of_it() {
    const SIZE: usize = MAX_MESSAGE - 1000;
    const FITTING: u8 = (MAX_SHELF / SIZE) as u8;
    let (keys, store) = (keys_trusting(&[]), Arc::<Mutex<Fields>>::default());
    let client_of_a_new_server = |limit| {
        let shelves = Shelves::new(limit).shared_through(Box::new(store.clone()), &keys);
        Client::new(&start_with(&keys, shelves, optimizer::compile, 1).0, &keys, AMPLE)
    };
    let (first, second) = (client_of_a_new_server(1 << 30), client_of_a_new_server(1 << 30));
    for number in 0..FITTING + 2 {
        keep(if number % 2 == 0 { &first } else { &second }, 0, number, &vec![number; SIZE]);
    }
    assert_eq!(fetched(&client_of_a_new_server(2 * MAX_MESSAGE), 0).len(), 2);
    assert_eq!(store.lock().len(), usize::from(FITTING) + 2, "a small server's limit is its own");
    assert_eq!(fetched(&first, 0).len(), usize::from(FITTING));
    assert_eq!(store.lock().len(), usize::from(FITTING));
}
