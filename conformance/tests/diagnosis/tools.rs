//! The JDK's own tools, attached to a VM that the test has started.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::{Folder, Vm, assert_has, assert_private, succeed};

/// `Target`, standing still.
struct Target {
    process: Child,
    output: BufReader<ChildStdout>,
    folder: Folder,
}

impl Target {
    fn start(vm: Vm, options: &str) -> Self {
        let folder = Folder::new();
        let mut command = folder.command(vm, &format!("{options} Target 'an argument'"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let mut target = Self { process, output, folder };
        target.read_through("ready");
        target
    }

    fn read_through(&mut self, last: &str) -> String {
        let mut text = String::new();
        while !text.ends_with(&format!("{last}\n")) {
            assert_ne!(self.output.read_line(&mut text).unwrap(), 0, "{last:?} is not in:\n{text}");
        }
        text
    }

    fn command(&self, line: &str) -> Command {
        let words = shlex::split(&line.replace("PID", &self.process.id().to_string())).unwrap();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(self.folder.path(""));
        command
    }

    fn tool(&self, line: &str) -> String {
        succeed(&mut self.command(line))
    }

    /// Ends it as its `main` returns, and gives the rest of its output.
    fn finish(&mut self) -> String {
        drop(self.process.stdin.take());
        let mut rest = String::new();
        self.output.read_to_string(&mut rest).unwrap();
        assert!(self.process.wait().unwrap().success());
        rest
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        _ = self.process.wait();
    }
}

/// The program's own threads and its deadlock, without what differs from run to run.
fn essence(dump: &str) -> Vec<String> {
    let is_own = |line: &&str| !line.starts_with('"') || line.starts_with("\"t-");
    let steady = |word: &str| match word.split(['=', '#']).next() {
        _ if word.contains("0x") => "ADDRESS".to_owned(),
        _ if word.starts_with('[') => "[NID]".to_owned(),
        Some(key @ ("cpu" | "elapsed" | "nid" | "")) => key.to_owned(),
        _ => word.to_owned(),
    };
    let threads = dump[dump.find("\"t-first").unwrap()..].lines();
    let deadlock = dump[dump.find("Found one").unwrap()..].lines().take_while(|line| *line != "Heap");
    let lines = threads.take_while(|line| is_own(line) && !line.starts_with("Found one")).chain(deadlock);
    let lines = lines.filter(|line| !line.is_empty() && !line.contains("$$Lambda"));
    lines.map(|line| line.split(' ').map(steady).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
#[ignore = "needs a built VM"]
fn a_thread_dump_reads_as_hotspots_in_every_tier() {
    let expected = essence(&Target::start(Vm::HotSpot, "").tool("jstack -l PID"));
    assert_has(
        &expected.join("\n"),
        &["- locked ADDRESS (a java.lang.Class for Target)", "Found 1 deadlock."],
    );
    for options in ["-Xint", "-Xjit:count=0,optLevel=cold", "-Xjit:count=0,optLevel=hot,limit={Target*}"] {
        let mut target = Target::start(Vm::Scorch, &format!("-XX:+PrintConcurrentLocks {options}"));
        target.tool("sh -c 'kill -QUIT PID'");
        assert_eq!(essence(&target.read_through("Heap")), expected, "{options}");
        if options == "-Xint" {
            assert_eq!(essence(&target.tool("jstack -l PID")), expected);
            assert_eq!(essence(&target.tool("jcmd PID Thread.print -l")), expected);
        }
    }
}

#[test]
#[ignore = "needs a built VM"]
fn a_request_to_attach_that_was_left_behind_takes_only_one_sigquit() {
    let mut target = Target::start(Vm::Scorch, "");
    let pid = target.process.id();
    std::fs::write(target.folder.path(&format!(".attach_pid{pid}")), "").unwrap();
    target.tool(
        "sh -c 'kill -QUIT PID; for i in $(seq 600); do [ -e /tmp/.java_pidPID ] && break; sleep .1; done'",
    );
    target.tool("sh -c 'kill -QUIT PID'");
    let printed = target.read_through("Heap") + &target.finish();
    assert_eq!(printed.matches("Full thread dump").count(), 1, "{printed}");
}

#[test]
#[ignore = "needs a built VM"]
fn a_heap_dump_has_what_hotspots_has() {
    let read = |target: &Target, file: &str| {
        succeed(&mut target.folder.command(Vm::HotSpot, &format!("Hprof {file}")))
    };
    let reference = Target::start(Vm::HotSpot, "");
    reference.tool("jcmd PID GC.heap_dump heap.hprof");
    let expected = read(&reference, "heap.hprof");
    assert_has(&expected, &["nodes: 1000 499500 ", "garbage: 0\n", "waiter:"]);

    let target = Target::start(Vm::Scorch, "-Xjit:count=0,optLevel=hot,limit={Target*}");
    target.tool("jmap -dump:file=all.hprof PID");
    assert_eq!(read(&target, "all.hprof"), expected.replace("garbage: 0", "garbage: 1"));
    assert_has(&target.tool("jcmd PID GC.heap_dump -gz=1 heap.hprof.gz"), &["Heap dump file created"]);
    assert_eq!(read(&target, "heap.hprof.gz strictly"), expected);
    let again = target.command("jcmd PID GC.heap_dump all.hprof").output().unwrap();
    assert_has(&format!("{again:?}"), &["Unable to create all.hprof: File exists"]);

    let row = |target: &Target| {
        let histogram = target.tool("jmap -histo:live PID");
        let row = histogram.lines().find(|line| line.ends_with(" Target$Node")).unwrap();
        row.split_whitespace().nth(1).unwrap().to_owned()
    };
    assert_eq!([row(&target), row(&reference)], ["1000", "1000"]);
}

#[test]
#[ignore = "needs a built VM"]
fn jcmd_and_jinfo_read_and_change_the_vm() {
    let mut target =
        Target::start(Vm::Scorch, "-Xmx64m -Dkey=value -Xjit:count=0,optLevel=cold,limit={Target*}");
    let (pid, help) = (target.process.id(), target.tool("jcmd PID help"));
    let needs_more = [
        "GC.heap_dump",
        "JVMTI.agent_load",
        "VM.set_flag",
        "ManagementAgent.start",
        "ManagementAgent.start_local",
    ];
    let names = help.lines().filter(|line| line.contains('.') && !line.contains(' '));
    let script: String = names
        .map(|name| format!("help {name}\n{}\n", if needs_more.contains(&name) { "VM.uptime" } else { name }))
        .collect();
    std::fs::write(target.folder.path("script"), script).unwrap();
    let all = target.tool("jcmd PID -f script");
    assert_has(
        &all,
        &["java_command: Target an argument", "key=value", "-XX:MaxHeapSize=67108864", "maximum 65536K"],
    );
    assert_has(
        &all,
        &["Syntax : Thread.print [-l] [-e]", "(cold) Target.meet()V [0x", "'app'", "Agent: disabled"],
    );
    let map = format!("/tmp/perf-{pid}.map");
    assert_has(
        &std::fs::read_to_string(&map).unwrap(),
        &[" (cold) Target.meet()V\n", " interpreter and stubs\n"],
    );
    std::fs::remove_file(map).unwrap();

    target.tool("jinfo -flag +PrintClassHistogram PID");
    assert_eq!(target.tool("jinfo -flag PrintClassHistogram PID"), "-XX:+PrintClassHistogram\n");
    let refused = |line| format!("{:?}", target.command(line).output().unwrap());
    assert_has(&refused("jinfo -flag MaxHeapSize=1 PID"), &["cannot be changed"]);
    assert_has(&refused("jcmd PID Thread.prnit"), &["Did you mean", "Thread.print"]);

    // This reads the file that `jps` does, but of no other process.
    assert_has(&target.tool("jcmd PID PerfCounter.print"), &[r#"sun.rt.javaCommand="Target an argument""#]);
    let counters = format!("-m jdk.jcmd/sun.tools.jcmd.JCmd {pid} PerfCounter.print");
    assert_has(&target.folder.output(&counters), &["java.rt.vmArgs=\"-Xshareclasses:none -Xmx64m "]);
    assert_private(format!("/tmp/.java_pid{pid}"));
    assert_eq!(target.finish(), "");
}

#[test]
#[ignore = "needs a built VM"]
fn a_vm_is_listed_for_as_long_as_its_program_runs() {
    let user = succeed(Command::new("id").arg("-un"));
    let mut target = Target::start(Vm::Scorch, "");
    let listing = format!("/tmp/hsperfdata_{}/{}", user.trim(), target.process.id());
    assert_private(&listing);
    assert_eq!(target.finish(), "");
    assert!(!std::fs::exists(&listing).unwrap());
}
