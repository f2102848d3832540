//! VMs, `scorch-tool serve` and Redis, all started here and on loopback.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use cache::Digest;
use remote::client::Client;
use remote::server::{Compiler, Event, Shelves, Throttle};

use crate::{SOURCES, TOOL, assert_has, classes_of, folder, outputs};

const VM: &str = env!("CARGO_BIN_EXE_scorch");
/// Counts alone decide, each compilation ends before its method goes on, and load makes no server slow.
const SETTINGS: &str = "stats,verbose,disableAsyncCompilation,samplingPeriod=0,serverTimeout=120000";
const BY_SERVER: &str = "compilations by the server";
const FROM_ITS_CACHE: &str = "requests answered from the server's cache";
const NOT_BY_SERVER: &str = "compilations that the server did not make";

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| classes_of("Work"));

/// It ends with the test.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Process {
    /// Starts it, and gives the first line of its output that has `sign`, unless it ends before.
    fn start(command: &mut Command, sign: &str) -> Option<(Self, String)> {
        let mut process = Self(command.stdout(Stdio::piped()).spawn().expect("ci/setup installs it"));
        let mut lines = BufReader::new(process.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let line = lines.find(|line| line.contains(sign))?;
        Some((process, line))
    }
}

/// A user whose home folder is new.
struct User(PathBuf);

struct Server {
    process: Process,
    address: String,
    log: PathBuf,
}

impl Server {
    fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }
}

impl User {
    fn new(name: &str) -> Self {
        Self(folder(name))
    }

    fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(&self.0).env("HOME", &self.0);
        command.env_remove("XDG_CONFIG_HOME").env_remove("XDG_CACHE_HOME").env_remove("SCORCH_REDIS");
        command
    }

    fn serve(&self, name: &str, options: &str) -> Server {
        let (log, mut command) =
            (self.0.join(name), self.command(TOOL, &format!("serve --port 0 --verbose {options}")));
        let (process, line) =
            Process::start(command.stderr(File::create(&log).unwrap()), "listening on").unwrap();
        Server { process, address: line.split(' ').nth(2).unwrap().to_owned(), log }
    }

    /// Checks that `Work` prints what it does on HotSpot, and gives the JIT's report.
    #[track_caller]
    fn run_in(&self, classes: &Path, address: &str, options: &str, odds: u32) -> String {
        let program = format!("-cp {} Work {odds}", classes.display());
        let line = format!("-Xjit:{SETTINGS},server={address} {options} {program}");
        let (printed, report) = outputs(&mut self.command(VM, &line), 0);
        assert_eq!(printed, outputs(&mut self.command("java", &program), 0).0);
        report
    }

    #[track_caller]
    fn run(&self, address: &str, options: &str, odds: u32) -> String {
        self.run_in(&CLASSES, address, options, odds)
    }
}

/// A total of `-Xjit:stats`.
fn count(report: &str, event: &str) -> u64 {
    report.lines().find_map(|line| line.strip_suffix(event)?.trim().parse().ok()).unwrap_or(0)
}

#[test]
fn with_no_set_up_a_server_on_loopback_makes_the_bytes_that_the_vm_would() {
    let user = User::new("same-bytes");
    let server = user.serve("log", "");
    assert!(server.address.starts_with("127.0.0.1:"), "{}", server.address);
    let report = user.run(&server.address, "-Xcheck:jit -Xshareclasses:none", 2);
    assert_has(&report, &["+ (warm) Work.total", "loop@", "deoptimizations: NonZeroDivisor"]);
    assert_has(&server.log(), &["+ (warm) Work.total"]);
    let compiled = count(&report, BY_SERVER);
    assert!(compiled > 20 && count(&report, NOT_BY_SERVER) == 0, "{report}");
    assert_eq!(count(&report, "compilations by the server that were repeated here"), compiled);
    assert!(
        count(&report, "round trips for those") * 5 < count(&report, "answers used for those"),
        "{report}"
    );
}

#[test]
fn it_compiles_for_either_target_whatever_its_own() {
    let user = User::new("targets");
    let server = user.serve("log", "");
    for (cpu, isa) in [("x86-64-v2", "X64"), ("power10", "Ppc64le")] {
        let line = format!(
            "compile --cpu {cpu} -Xjit:serverTimeout=120000,server={} java.util.HashMap.merge",
            server.address
        );
        assert_has(&outputs(&mut user.command(TOOL, &line), 0).0, &["Machine code"]);
        assert_has(&server.log(), &[&format!("+ (hot) scorch-tool compile for {isa}")]);
    }
}

#[test]
fn r37_to_r39_hold_in_the_vm_and_the_model_agrees() {
    let user = User::new("rules");
    let server = user.serve("log", "");
    for (settings, profiles) in [("preset=scorch", true), ("preset=openj9", false)] {
        let options =
            format!("-Xshareclasses:none -Xjit:{settings},profileAll,limit={{Work.*}},vlog=decisions");
        let report = user.run(&server.address, &options, 2);
        assert_eq!(report.contains("profiling) Work.total"), profiles, "{report}");
        assert!(count(&report, BY_SERVER) > 0 && count(&report, NOT_BY_SERVER) == 0, "{report}");
        let log = fs::read_to_string(user.0.join("decisions")).unwrap();
        let agreed = model::replay::replay(log.lines().map(str::to_owned)).unwrap();
        let accepted =
            agreed.iter().filter(|(name, _)| name.starts_with("remoteInfo")).map(|(_, count)| count);
        assert_eq!(accepted.sum::<u64>(), count(&report, BY_SERVER), "{agreed:?}");
    }
}

#[test]
fn a_repeated_request_is_answered_from_the_cache_though_profiles_differ() {
    let user = User::new("repeated");
    let server = user.serve("log", "");
    let [first, second] = [2, 5].map(|odds| user.run(&server.address, "-Xshareclasses:none", odds));
    assert_eq!(count(&first, FROM_ITS_CACHE), 0);
    assert!(count(&second, FROM_ITS_CACHE) > 3 * count(&second, BY_SERVER), "{second}");
    assert_eq!(server.log().matches("+ (warm) Work.total").count(), 1);

    let source = fs::read_to_string(format!("{SOURCES}/Work.java")).unwrap();
    fs::write(user.0.join("Work.java"), source.replace("3L * length", "4L * length")).unwrap();
    outputs(&mut user.command("javac", "-d changed Work.java"), 0);
    let report = user.run_in(&user.0.join("changed"), &server.address, "-Xshareclasses:none", 2);
    assert_has(
        &report,
        &["Work.total(Ljava/util/List;Ljava/util/function/LongBinaryOperator;)J: cached code rejected"],
    );
}

#[test]
fn a_vm_with_an_empty_cache_is_lent_what_its_program_has_left_elsewhere() {
    let user = User::new("lent");
    let server = user.serve("log", "");
    let [first, second, again] = [("a", 2), ("b", 5), ("a", 2)]
        .map(|(cache, odds)| user.run(&server.address, &format!("-Xshareclasses:cacheDir={cache}"), odds));
    for loan in ["Code", "Classes"] {
        let line = format!(" entries for this program: {loan}");
        assert_has(&first, &[&format!("the server has 0{line}")]);
        assert!(second.contains(&line) && !second.contains(" has 0 entries"), "{second}");
    }
    assert!(count(&second, BY_SERVER) * 3 < count(&first, BY_SERVER), "{second}");
    assert!(!again.contains("entries for this program"), "{again}");
}

#[test]
fn a_class_that_has_changed_is_not_taken_from_the_server() {
    let user = User::new("changed");
    let server = user.serve("log", "");
    user.run(&server.address, "-Xshareclasses:cacheDir=a", 2);
    let source = fs::read_to_string(format!("{SOURCES}/Work.java")).unwrap();
    fs::write(user.0.join("Work.java"), source.replace("3L * length", "4L * length")).unwrap();
    outputs(&mut user.command("javac", "-d changed Work.java"), 0);
    let report = user.run_in(&user.0.join("changed"), &server.address, "-Xshareclasses:cacheDir=b", 2);
    assert!(
        !report.contains(" has 0 entries") && count(&report, "warm bodies from the cache") > 0,
        "{report}"
    );
}

#[test]
fn a_kept_body_that_cannot_be_installed_is_not_fetched_for_ever() {
    let user = User::new("uninstallable");
    let keys = remote::Keys::open(Some(&user.0.join(".config/scorch"))).unwrap();
    let compiler: Compiler = |target, oracle, policy, request| {
        let mut compiled = optimizer::compile(target, oracle, policy, request)?;
        compiled.body.code.relocations[0].offset = 1 << 30;
        Ok(compiled)
    };
    // A VM that goes round in circles loses its connection, and so comes to an end.
    let fetches = AtomicU32::new(0);
    let report = Box::new(move |event: Event<'_>| {
        assert!(!matches!(event, Event::Fetched { .. }) || fetches.fetch_add(1, Relaxed) < 100);
    });
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let server = remote::server::Server { shelves: Shelves::new(1 << 20), compiler, report };
    std::thread::spawn(move || server.listen(&listener, &keys, 10));

    let options = "-Xshareclasses:none -Xjit:firstLevel=scorching,disableLoopEntry,limit={Work.total*}";
    let [_, second] = [(); 2].map(|()| user.run(&address, options, 2));
    // Once for the level that was asked for, and once for the retry at a lower one.
    assert_eq!((count(&second, FROM_ITS_CACHE), count(&second, BY_SERVER)), (2, 0), "{second}");
}

#[test]
fn strangers_cannot_flood_the_log() {
    let (user, started) = (User::new("flood"), Instant::now());
    let server = user.serve("log", "");
    for _ in 0..10 * Throttle::BURST {
        let mut stream = TcpStream::connect(&server.address).unwrap();
        stream.shutdown(Shutdown::Write).unwrap();
        io::copy(&mut stream, &mut io::sink()).unwrap();
    }
    let lines = server.log().matches("dropped 127.0.0.1").count() as u64;
    let allowed = u64::from(Throttle::BURST) + started.elapsed().as_secs() / Throttle::PERIOD.as_secs();
    assert!((1..=allowed).contains(&lines), "{}", server.log());
}

#[test]
fn a_dead_slow_or_distrusted_server_only_makes_the_vm_compile_locally() {
    let (user, other) = (User::new("failing"), User::new("failing-other"));
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    // Its port is ours, and nothing listens there.
    let unheard = TcpStream::connect(mute.local_addr().unwrap()).unwrap();
    let server = other.serve("log", "");
    let assert_local = |address: &str, options, reason| {
        let report = user.run(address, &format!("-Xshareclasses:none {options}"), 2);
        assert_has(&report, &["+ (warm) Work.total", &format!("the server cannot be used: {reason}")]);
        assert_eq!(count(&report, BY_SERVER), 0);
    };
    assert_local(&unheard.local_addr().unwrap().to_string(), "", "Connection refused");
    assert_local(&mute.local_addr().unwrap().to_string(), "-Xjit:serverTimeout=200", "it takes too long");
    assert_local(&server.address, "-Xjit:serverKeys=/dev/null", "cannot use /dev/null");
    assert_local(&server.address, "", "its key is not trusted here");

    let trust = |truster: &User, list: &str, trusted: &User| {
        let key = outputs(&mut trusted.command(TOOL, "key"), 0).0;
        fs::write(truster.0.join(".config/scorch").join(list), key).unwrap();
    };
    trust(&user, "trusted-servers", &other);
    assert_local(&server.address, "", "it does not trust the key used here");
    trust(&other, "trusted-clients", &user);
    assert!(count(&user.run(&other.serve("log-2", "").address, "-Xshareclasses:none", 2), BY_SERVER) > 0);
}

#[test]
fn a_server_that_dies_in_mid_run_only_makes_the_vm_compile_locally() {
    let user = User::new("dying");
    let mut server = user.serve("log", "");
    let address = server.address.clone();
    let report = std::thread::scope(|scope| {
        // Compiling every method keeps the VM asking until it ends.
        let run = scope.spawn(|| user.run(&address, "-Xshareclasses:none -Xjit:count=0,firstLevel=warm", 2));
        while server.log().matches("+ (").count() < 5 && !run.is_finished() {
            std::thread::sleep(Duration::from_millis(1));
        }
        server.process.0.kill().unwrap();
        run.join().unwrap()
    });
    assert!(count(&report, BY_SERVER) > 0 && count(&report, NOT_BY_SERVER) > 0, "{report}");
}

/// A Redis server, and its URL. It cannot pick a port itself, so one that was free is tried.
fn start_redis(user: &User) -> (Process, String) {
    let attempt = |_| {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command =
            user.command("redis-server", &format!("--bind 127.0.0.1 --port {port} --requirepass secret"));
        let (process, _) = Process::start(command.args(["--save", ""]), "Ready to accept connections")?;
        Some((process, format!("redis://:secret@127.0.0.1:{port}")))
    };
    (0..5).find_map(attempt).expect("redis-server starts")
}

#[test]
fn servers_share_their_results_through_redis_and_outlive_it() {
    let user = User::new("redis");
    let (redis, url) = start_redis(&user);
    let wrong = format!("serve --port 0 --redis {}", url.replace("secret", "wrong"));
    assert_has(&outputs(&mut user.command(TOOL, &wrong), 1).1, &["--redis: no answer"]);
    let [first, second] = ["log-1", "log-2"].map(|log| user.serve(log, &format!("--redis {url}")));
    let filled = user.run(&first.address, "-Xshareclasses:none", 2);
    let shared = user.run(&second.address, "-Xshareclasses:none", 5);
    assert!(count(&shared, FROM_ITS_CACHE) * 2 > count(&filled, BY_SERVER), "{shared}\n{}", second.log());

    drop(redis);
    let alone = user.run(&second.address, "-Xshareclasses:none", 5);
    assert!(count(&alone, FROM_ITS_CACHE) > 0 && count(&alone, NOT_BY_SERVER) == 0, "{alone}");
    assert_has(&second.log(), &["going on without Redis"]);
}

/// The URL of a Redis that gives `hash` and then `filler` without end for `HGETALL`, and the commands that it gets.
fn mock_redis(hash: &'static [u8], filler: &'static [u8]) -> (String, mpsc::Receiver<String>) {
    let (listener, (sender, commands)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("redis://{}", listener.local_addr().unwrap());
    let converse = move |mut stream: TcpStream| -> redis::RedisResult<()> {
        let mut parser = redis::Parser::new();
        loop {
            let mut words: Vec<String> = redis::from_redis_value(parser.parse_value(&mut stream)?)?;
            let is_fetch = words[0] == "HGETALL";
            _ = sender.send(words.swap_remove(0));
            stream.write_all(if is_fetch { hash } else { b"+OK\r\n" })?;
            for _ in std::iter::repeat(()).take_while(|()| is_fetch && !filler.is_empty()) {
                stream.write_all(filler)?;
            }
        }
    };
    std::thread::spawn(move || listener.incoming().for_each(|stream| _ = converse(stream.unwrap())));
    (url, commands)
}

#[test]
fn what_redis_says_is_bounded_and_stays_text() {
    let user = User::new("mock-redis");
    let keys = remote::Keys::open(Some(&user.0.join(".config/scorch"))).unwrap();
    let fetch_through = |url: &str| {
        let server = user.serve("log", &format!("--redis {url}"));
        let shelf = Client::new(&server.address, &keys, Duration::from_secs(120)).fetch(Digest::default());
        assert_eq!(shelf.unwrap().pack().unwrap().count(), 0);
        server.log()
    };
    let log = fetch_through(&mock_redis(b"-ERR one\x1b[2J\ntwo\r\n", b"").0);
    assert_has(&log, &["going on without Redis", r"one\u001b[2J\u000atwo"]);

    let (url, commands) = mock_redis(b"*2\r\n$1000000000000\r\n", &[0; 1 << 16]);
    let log = fetch_through(&url);
    assert_has(&log, &["going on without Redis"]);
    // On a machine that is very busy, the time limit comes first.
    let is_removed = commands.try_iter().any(|command| command == "UNLINK");
    assert_eq!(is_removed, log.contains("a reply is over 1342"), "{log}");
    assert!(is_removed || log.contains("timed out") || log.contains("unavailable"), "{log}");
}

#[test]
fn mistakes_are_named() {
    let user = User::new("mistakes");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    for (program, line, cause) in [
        (TOOL, format!("serve --port {port}"), "Address already in use"),
        (TOOL, "serve --port 0 --redis nonsense".to_owned(), "--redis: "),
        (TOOL, "key --keys /dev/null".to_owned(), "cannot use /dev/null"),
        (VM, "-Xjit:server=somewhere -version".to_owned(), "-Xjit:server=somewhere: expected HOST:PORT"),
        (VM, "-Xjit:serverTimeout=0 -version".to_owned(), "-Xjit:serverTimeout=0"),
    ] {
        let (stdout, stderr) = outputs(&mut user.command(program, &line), 1);
        assert_has(&(stdout + &stderr), &[cause]);
    }
}
