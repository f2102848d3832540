//! `-Xjit:server`: the compile server's code and its compiler. Whatever it does not deliver is compiled here.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use abi::ids::IdKind;
use abi::question::{Answer, Question, Relay, Session};
use abi::{ClassId, MethodId, ObjectId};
use cache::{CachedBody, Digest, Key, Kind, Store};
use control::Entry;
use policy::{Level, LogSink, Policy, Settings};
use remote::client::{Client, Courier, Error, Outcome};
use remote::message::Order;
use remote::{Keys, Renumbering};
use rustc_hash::FxHashMap;

use super::cached;
use super::names::{Names, in_vm};
use super::optimize::{Fresh, Product};
use super::oracle::VmOracle;
use super::report::Name;
use super::state::Compiled;
use crate::{MethodRef, vm};

/// At exit, the last entries get this fraction of `serverTimeout` to reach the server.
const EXIT_SHARE: u32 = 8;

pub(super) struct Remote {
    client: Arc<Client>,
    courier: Arc<Courier>,
    timeout: Duration,
    /// Stands for the VM's build, the JDK, the processor and the settings.
    world: Digest,
}

fn remote() -> Option<&'static Remote> {
    vm().jit.remote.get()
}

pub(super) fn is_named() -> bool {
    remote().is_some()
}

pub(super) fn check_settings(settings: &Settings) -> Result<(), String> {
    let Some(address) = &settings.server.server else { return Ok(()) };
    match address.rsplit_once(':').map(|(host, port)| (host.len(), port.parse::<u16>())) {
        Some((1.., Ok(1..))) => Ok(()),
        _ => Err(format!("-Xjit:server={address}: expected HOST:PORT")),
    }
}

/// Begins to use the server, if one is named. It waits for nothing. `producer` is that of the cache.
pub fn connect(producer: impl FnOnce() -> Option<Digest>) {
    let (jit, settings) = (&vm().jit, &vm().options.jit.server);
    let Some(address) = settings.server.as_ref().filter(|_| !vm().options.interpret_only) else { return };
    let start = || {
        let keys = Keys::open(settings.server_keys.as_ref().map(Path::new))?;
        let timeout = Duration::from_millis(settings.server_timeout.get().into());
        let client = Arc::new(Client::new(address, &keys, timeout));
        let world = Digest::of(&(producer().ok_or("this build has no id")?, jit.heritage.environment));
        let program = Digest::of(&(world, &vm().options.program));
        let courier = Courier::start(client.clone(), move |client| adopt_shelf(client, program));
        let courier = courier.map_err(|error| error.to_string())?;
        if let Some(store) = &vm().cache {
            let courier = courier.clone();
            store.copy_puts_to(Box::new(move |key, contents| {
                if matches!(key.kind(), Some(Kind::History | Kind::Code)) {
                    courier.post(program, key, contents);
                }
            }));
        }
        Ok(Remote { client, courier, timeout, world })
    };
    match start() {
        Ok(remote) => _ = jit.remote.set(remote),
        Err(reason) => note(&Error::Unusable(reason)),
    }
}

/// A thread mostly waits for the server, so it takes more than the `usual` number to keep the queue short.
pub(super) fn extra_threads(usual: usize) -> usize {
    if is_named() && vm().jit.policy.settings.tiers.compiler_threads == 0 { 2 * usual } else { 0 }
}

pub(super) fn sleep_while_resting() {
    remote().inspect(|remote| std::thread::sleep(remote.client.rest_left()));
}

pub(super) fn shut_down() {
    remote().inspect(|remote| remote.courier.finish(remote.timeout / EXIT_SHARE));
}

fn note(error: &Error) {
    if *error != Error::Resting {
        vm().jit.report.count("failures of the server", 1);
        vm().jit.report.say(|| format!("! {error}"));
    }
}

/// Lends the cache what this program's runs elsewhere have left, unless it has run here.
fn adopt_shelf(client: &Client, program: Digest) {
    let is_new_here = |store: &&Store| store.get(cached::run_key(&vm().options.program)).is_none();
    if let Some(store) = vm().cache.as_ref().filter(is_new_here)
        && let Ok(shelf) = client.fetch_at_leisure(program).inspect_err(note)
        && let Some(pack) = Box::leak(Box::new(shelf)).pack()
    {
        store.adopt(pack);
        vm().jit
            .report
            .say(|| format!("? the server has {} entries for this program", pack.entries().count()));
    }
}

impl Remote {
    /// It holds the latest body of each level, whichever program asked for it.
    fn shelf(&self, method: MethodRef, entry: Entry) -> Digest {
        Digest::of(&(self.world, method.identity(), entry.loop_header()))
    }
}

fn key_of(level: Level) -> Key {
    Key::numbered(Kind::Code, Digest::default(), level as u64)
}

/// Leaves an encoded body with the server, for the next VM that would ask for the same compilation.
pub(super) fn share(method: MethodRef, entry: Entry, level: Level, body: &[u8]) {
    remote().inspect(|remote| remote.courier.post(remote.shelf(method, entry), key_of(level), body));
}

/// A body of at least this level that the server has kept. Profiles may differ: only facts are checked.
pub(super) fn instead_of_compiling(
    method: MethodRef,
    entry: Entry,
    least: Level,
) -> Option<(Level, Product)> {
    // A method that has lost a body would only get it back.
    let remote = remote().filter(|_| !Compiled::of(method).tiers.lock().info.has_ever_lost())?;
    let shelf = remote.client.fetch(remote.shelf(method, entry)).inspect_err(note).ok()?;
    Level::ALL.into_iter().rev().filter(|&level| level >= least).find_map(|level| {
        let bytes = shelf.pack()?.get(key_of(level))?;
        let product = cached::validate(method, CachedBody::decode(bytes)?);
        let product = product.inspect_err(|reason| vm().jit.report.rejected(method, level, reason)).ok()?;
        vm().jit.report.count("requests answered from the server's cache", 1);
        Some((level, Product { key: cached::keep_encoded(bytes), ..product }))
    })
}

/// `None` leaves the compilation to this process. An error is what `-Xcheck:jit` has found.
pub(super) fn compile(method: MethodRef, request: optimizer::Request) -> Result<Option<Fresh>, String> {
    let (jit, Some(remote)) = (&vm().jit, remote()) else { return Ok(None) };
    let (settings, subject) = (&jit.policy.settings, Name(method).to_string());
    if settings.diagnostics.trace.iter().any(|pattern| pattern.matches(&subject)) {
        return Ok(None);
    }
    let info = Compiled::of(method).tiers.lock().info.copy_for_server();
    let order = Order::new(subject, vm().stubs.target, &jit.policy, info, request);
    let mut oracle = VmOracle::new(method);
    let Ok(outcome) = remote.client.compile(order, &mut oracle).inspect_err(note) else {
        jit.report.count("compilations that the server did not make", 1);
        return Ok(None);
    };
    if request.check {
        compare(&outcome)?;
    }
    let Outcome { compiled, transcript, ids, log, round_trips, answers, .. } = outcome;
    jit.log.as_ref().inspect(|file| log.iter().for_each(|line| file.write_line(line)));
    jit.report.count("compilations by the server", 1);
    jit.report.count("round trips for those", round_trips);
    jit.report.count("answers sent for those", answers);
    jit.report.count("answers used for those", transcript.len());
    Ok(Some((compiled, transcript, renumbered(&oracle.names, &ids))))
}

/// What the compiler has not seen is left out, so that its death cannot take the body with it.
fn renumbered(names: &Names, ids: &Renumbering) -> Names {
    in_vm(|cx| {
        let mut new = Names::new(cx, names.method(MethodId::ROOT));
        new.epoch = names.epoch;
        ids.originals(IdKind::Class).for_each(|id| _ = new.class_id(cx, names.class(ClassId(id))));
        ids.originals(IdKind::Method).for_each(|id| _ = new.method_id(cx, names.method(MethodId(id))));
        ids.originals(IdKind::Object).for_each(|id| _ = new.object_id(names.object(cx, ObjectId(id))));
        new
    })
}

/// Compiles here from the same answers.
fn compare(remote: &Outcome) -> Result<(), String> {
    let answers: FxHashMap<&Question, &Answer> =
        remote.transcript.iter().map(|(asked, answer)| (asked, answer)).collect();
    let mut replay = Relay(|question| answers[&question].clone());
    let (mut session, policy) = (Session::new(&mut replay), Policy::new(vm().jit.policy.settings.clone()));
    let local = optimizer::compile(vm().stubs.target, &mut session, &policy, &remote.request);
    if !local.is_ok_and(|local| local == remote.compiled) || session.transcript() != remote.transcript {
        return Err("the server's code differs from what the same answers give here".to_owned());
    }
    vm().jit.report.count("compilations by the server that were repeated here", 1);
    Ok(())
}
