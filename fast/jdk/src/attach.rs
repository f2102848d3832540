//! The attach mechanism, by which `jcmd` and its like reach a running VM.
//!
//! A client makes a file `.attach_pidPID` and sends `SIGQUIT`. The VM then listens on the socket
//! `/tmp/.java_pidPID`, and serves one operation on each connection.

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Once, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use vm::thread::native_stack_size;
use vm::{Scope, Thread, vm};

use crate::boot::{self, launch};
use crate::{agents, exception, threads};

/// Clients look here, whatever `java.io.tmpdir` and `TMPDIR` say.
const DIRECTORY: &str = "/tmp";
const THREAD_NAME: &str = "Attach Listener";
const PROTOCOL_VERSION: &str = "1";
const LONGEST_REQUEST: u64 = 1 << 16;
/// A client that neither writes nor reads holds up the others for no longer than this.
const PATIENCE: Duration = Duration::from_secs(30);

const OK: i32 = 0;
const FAILED: i32 = -1;
const WRONG_VERSION: i32 = 101;

/// A second handle to the socket that is being listened on.
static LISTENING: Mutex<Option<UnixListener>> = Mutex::new(None);
/// Set once the class library can serve operations.
static BOOTED: OnceLock<()> = OnceLock::new();

fn socket_path() -> PathBuf {
    Path::new(DIRECTORY).join(format!(".java_pid{}", std::process::id()))
}

/// The effective user and group.
fn own_ids() -> (libc::uid_t, libc::gid_t) {
    // SAFETY: these calls touch no memory.
    unsafe { (libc::geteuid(), libc::getegid()) }
}

/// Call it once, before any signal is dispatched.
pub fn prepare() {
    // A client would take the socket of a killed process that had the same id for this one's.
    _ = fs::remove_file(socket_path());
    let options = &launch().options;
    // Under `-Xrs` the signal of a client that found no socket would end the process.
    if !options.agents.disable_attach && (options.agents.start_listener || options.reduce_signals) {
        start();
    }
}

pub fn booted() {
    BOOTED.get_or_init(|| ());
}

/// Starts to listen if that is what a `SIGQUIT` was sent for, and tells whether it was.
pub fn answer_signal() -> bool {
    let name = format!(".attach_pid{}", std::process::id());
    let is_request = |directory: &&str| {
        let file = fs::symlink_metadata(Path::new(directory).join(&name));
        file.is_ok_and(|file| file.uid() == 0 || file.uid() == own_ids().0)
    };
    let is_asked = !launch().options.agents.disable_attach && [".", DIRECTORY].iter().any(is_request);
    // Cleaners of `/tmp` remove the sockets of processes that run for long.
    let starts = is_asked && (LISTENING.lock().is_none() || !socket_path().exists());
    if starts {
        start();
    }
    starts
}

/// Removes the socket, if there is one.
pub fn stop() {
    if let Some(listener) = LISTENING.lock().take() {
        _ = fs::remove_file(socket_path());
        // SAFETY: the descriptor is open. Shutting it down ends the thread that accepts on it.
        unsafe { libc::shutdown(listener.as_raw_fd(), libc::SHUT_RDWR) };
    }
}

fn start() {
    static AT_EXIT: Once = Once::new();
    // Not every exit shuts the VM down.
    AT_EXIT.call_once(|| os::exit::at_own_exit(stop));
    stop();
    let started = bind().and_then(|listener| {
        *LISTENING.lock() = Some(listener.try_clone()?);
        let builder = std::thread::Builder::new().name(THREAD_NAME.into());
        builder.stack_size(native_stack_size(vm().options.stack_size)).spawn(move || listen(&listener))
    });
    if let Err(error) = started {
        stop();
        eprintln!("Scorch warning: cannot listen for tools on {}: {error}", socket_path().display());
    }
}

/// The socket gets its name only once it is private, since a client refuses one that is not.
fn bind() -> io::Result<UnixListener> {
    let (path, (user, group)) = (socket_path(), own_ids());
    let draft = path.with_extension("tmp");
    _ = fs::remove_file(&draft);
    let listener = UnixListener::bind(&draft)?;
    fs::set_permissions(&draft, Permissions::from_mode(0o600))
        .and_then(|()| std::os::unix::fs::lchown(&draft, Some(user), Some(group)))
        .and_then(|()| fs::rename(&draft, &path))
        .inspect_err(|_| _ = fs::remove_file(&draft))?;
    Ok(listener)
}

fn listen(listener: &UnixListener) {
    BOOTED.wait();
    loop {
        match listener.accept() {
            // Nobody could be told of a connection that fails.
            Ok((client, _)) if peer_of(&client).is_some_and(|peer| is_trusted(peer, own_ids())) => {
                _ = serve(client)
            }
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => break,
            // The process has no descriptor to spare.
            Err(_) => std::thread::sleep(Duration::from_millis(100)),
        }
    }
    if let Some(thread) = Thread::current() {
        // SAFETY: this is the last use of the thread.
        unsafe { threads::detach(thread) };
    }
}

/// The effective user and group of the process that has connected.
fn peer_of(client: &UnixStream) -> Option<(libc::uid_t, libc::gid_t)> {
    let (mut peer, mut length) = (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as u32);
    let (socket, place) = (client.as_raw_fd(), (&raw mut peer).cast());
    // SAFETY: the descriptor is open, and `peer` has that length.
    let status = unsafe { libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, place, &mut length) };
    (status == 0).then_some((peer.uid, peer.gid))
}

/// A client can run any code in this process, so it must have every right of the process already.
fn is_trusted(peer: (libc::uid_t, libc::gid_t), own: (libc::uid_t, libc::gid_t)) -> bool {
    peer == own || peer.0 == 0
}

/// A request is five texts, each with a zero after it: the version, the operation and its three arguments.
/// The error is the status to answer with.
fn read_request(client: impl Read) -> Result<[String; 4], i32> {
    let mut input = BufReader::new(client.take(LONGEST_REQUEST));
    let mut next = || {
        let mut text = Vec::new();
        let is_whole = input.read_until(0, &mut text).is_ok() && text.pop() == Some(0);
        is_whole.then(|| String::from_utf8_lossy(&text).into_owned()).ok_or(FAILED)
    };
    if next()? != PROTOCOL_VERSION {
        return Err(WRONG_VERSION);
    }
    Ok([next()?, next()?, next()?, next()?])
}

fn serve(mut client: UnixStream) -> io::Result<()> {
    client.set_read_timeout(Some(PATIENCE))?;
    client.set_write_timeout(Some(PATIENCE))?;
    let (status, text) = match read_request(&client).map(|request| run(&request)) {
        Ok(Ok(text)) => (OK, text),
        Ok(Err(text)) => (FAILED, text),
        Err(status) => (status, "The request is malformed\n".to_owned()),
    };
    client.write_all(format!("{status}\n{text}").as_bytes())
}

fn run([name, arguments @ ..]: &[String; 4]) -> Result<String, String> {
    let attach = || threads::attach(Some(THREAD_NAME.as_bytes()), true, boot::system_group);
    let thread = Thread::current().or_else(attach).ok_or("The VM is out of memory\n")?;
    thread.run(|cx| {
        let outcome = cx.guard(|| match (name.as_str(), arguments.each_ref().map(String::as_str)) {
            ("load", [library, _is_path, options]) => Ok(agents::load(cx, library, options)),
            (name, arguments) => Ok(perform(cx, name, arguments)),
        });
        outcome.unwrap_or_else(|thrown| Err(exception::summary(cx, cx.catch(thrown))))
    })
}

fn perform(cx: &Scope, name: &str, arguments: [&str; 3]) -> Result<String, String> {
    crate::diagnostics::attach_operation(cx, name, arguments)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_five_ended_texts() {
        assert_eq!(read_request(&b"1\0jcmd\0help\0\0\0"[..]), Ok(["jcmd", "help", "", ""].map(String::from)));
        assert_eq!(read_request(&b"2\0jcmd\0help\0\0\0"[..]), Err(WRONG_VERSION));
        assert_eq!(read_request(&b"1\0jcmd\0help\0\0"[..]), Err(FAILED));
        assert_eq!(read_request(io::repeat(b'1')), Err(FAILED));
    }

    #[test]
    fn only_root_and_the_same_user_and_group_are_served() {
        let (client, _server) = UnixStream::pair().unwrap();
        assert_eq!(peer_of(&client), Some(own_ids()));
        assert!(is_trusted((7, 8), (7, 8)) && is_trusted((0, 9), (7, 8)));
        assert!(!is_trusted((6, 8), (7, 8)) && !is_trusted((7, 0), (7, 8)) && !is_trusted((7, 0), (0, 0)));
    }
}
