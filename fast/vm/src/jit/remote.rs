//! `-Xjit:server`: the compile server's code and its compiler. Whatever it does not deliver is compiled here.

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use abi::question::{Answer, Question, Relay, Session};
use cache::{CachedBody, Digest, Key, Kind, Loan, Store};
use control::Entry;
use policy::{Level, LogSink, Policy, Settings};
use remote::Keys;
use remote::client::{Client, Courier, Error, Outcome};
use remote::message::Order;
use rustc_hash::FxHashMap;

use super::cached;
use super::names::in_vm;
use super::optimize::{Fresh, Product};
use super::oracle::VmOracle;
use super::report::Name;
use super::state::Compiled;
use crate::{MethodRef, vm};

/// At exit, the last entries get this fraction of `serverTimeout` to reach the server.
const EXIT_SHARE: u32 = 8;
/// A program that is new here waits this fraction for its entries. What boots without them is the hottest code.
const START_SHARE: u32 = 20;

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

/// Begins to use the server, if one is named. `producer` is that of the cache.
pub fn connect(producer: impl FnOnce() -> Option<Digest>) {
    let (jit, settings) = (&vm().jit, &vm().options.jit.server);
    let Some(address) = settings.server.as_ref().filter(|_| !vm().options.interpret_only) else { return };
    let start = || {
        let keys = Keys::open(settings.server_keys.as_ref().map(Path::new))?;
        let timeout = Duration::from_millis(settings.server_timeout.get().into());
        let client = Arc::new(Client::new(address, &keys, timeout));
        let world = Digest::of(&(producer().ok_or("this build has no id")?, jit.heritage.environment));
        let program = Digest::of(&(world, &vm().options.program));
        let is_new_here = |store: &&Store| store.get(cached::run_key(&vm().options.program)).is_none();
        let (borrower, (done, borrowed)) = (vm().cache.as_ref().filter(is_new_here), mpsc::channel());
        let courier = Courier::start(client.clone(), move |client| {
            borrower.inspect(|store| _ = borrow(client, program, store).inspect_err(note));
            _ = done.send(());
        });
        let courier = courier.map_err(|error| error.to_string())?;
        if let Some(store) = &vm().cache {
            let courier = courier.clone();
            store.copy_puts_to(Box::new(move |key, contents| {
                Loan::of(key).inspect(|&loan| courier.post(shelf_of(program, loan), key, contents));
            }));
        }
        if borrower.is_some() {
            cached::note_run();
            _ = borrowed.recv_timeout(timeout / START_SHARE);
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

fn shelf_of(program: Digest, loan: Loan) -> Digest {
    Digest::of(&(program, loan as u8))
}

/// Lends the cache what this program's runs elsewhere have left.
fn borrow(client: &Client, program: Digest, store: &Store) -> Result<(), Error> {
    Loan::ALL.into_iter().try_for_each(|loan| {
        let count =
            client.fetch_at_leisure(shelf_of(program, loan), |size, input| store.adopt(loan, size, input))?;
        vm().jit.report.say(|| format!("? the server has {count} entries for this program: {loan:?}"));
        Ok(())
    })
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
        let product = cached::validate(method, CachedBody::decode(bytes)?, |bytes| bytes.to_vec().into());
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
    in_vm(|_| oracle.names.renumber(|kind| ids.ids(kind)));
    Ok(Some((compiled, transcript, oracle.names)))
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
