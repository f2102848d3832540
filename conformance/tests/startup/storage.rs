//! Whatever happens to the cache's files, or to the processes that write them, costs time only.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output, Stdio};

use super::Bench;

const OPTIONS: &str = "-Xjit:stats,disableAsyncCompilation";
const REUSED: &str = "bodies from the cache";
const SUM: &str = "18890\n";

/// With an argument it waits after its work, while its pack is still unfinished.
const MAIN: &str = "public class Main {
    public static void main(String[] a) throws Exception {
        int sum = 0;
        for (int i = 0; i < 5000; i++) sum += Integer.toString(i).length();
        System.out.println(sum);
        if (a.length > 0) System.in.read();
    }
}";

fn bench() -> Bench {
    let bench = Bench::new();
    bench.compile("", &[("Main", MAIN)]);
    bench
}

/// A shell that runs `line`, in which `RUN` starts the VM and `MAIN` names the program.
fn shell(bench: &Bench, line: &str) -> Command {
    let line = line.replace("RUN", &format!("\"$SCORCH\" {OPTIONS}")).replace("MAIN", "-cp ~ Main");
    let mut shell = Command::new("sh");
    shell.arg("-c").arg(bench.expand(&line)).env("XDG_CACHE_HOME", bench.path("home"));
    shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    shell
}

/// Checks the program's result, and gives the VM's report.
#[track_caller]
fn report_of(output: Output) -> String {
    assert!(output.status.success() && output.stdout == SUM.as_bytes(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[track_caller]
fn report(bench: &Bench, line: &str) -> String {
    report_of(shell(bench, line).output().unwrap())
}

#[track_caller]
fn reuses(bench: &Bench, line: &str) -> bool {
    report(bench, line).contains(REUSED)
}

const IN_CACHE: &str = "exec RUN -Xshareclasses:cacheDir=~/cache MAIN";

#[test]
#[ignore = "needs a built VM"]
fn it_is_on_by_default_and_private() {
    let bench = bench();
    assert!(!reuses(&bench, "RUN -Xshareclasses:none MAIN") && !bench.path("home").exists());
    assert_eq!([(); 2].map(|()| reuses(&bench, "umask 0; RUN MAIN")), [false, true]);
    let folder = bench.path("home/scorch");
    for path in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).chain([folder]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o77, 0, "{path:?}");
    }
    assert!(!reuses(&bench, "RUN -Xshareclasses:none MAIN"));
    assert!(!reuses(&bench, "unset XDG_CACHE_HOME; HOME=~ RUN MAIN") && bench.path(".cache/scorch").is_dir());
}

#[test]
#[ignore = "needs a built VM"]
fn a_folder_that_others_can_write_is_not_used() {
    let bench = bench();
    report(&bench, IN_CACHE);
    let before = bench.packs();
    fs::set_permissions(bench.path("cache"), fs::Permissions::from_mode(0o777)).unwrap();
    let report = report(&bench, IN_CACHE);
    assert!(report.contains("other users can write to it") && !report.contains(REUSED), "{report}");
    assert_eq!(bench.packs(), before);
}

#[test]
#[ignore = "needs a built VM"]
fn no_home_no_room_and_no_right_to_write_are_no_errors() {
    let bench = bench();
    for line in [
        "unset XDG_CACHE_HOME HOME; RUN MAIN",
        "unset XDG_CACHE_HOME; HOME=~/nobody RUN MAIN",
        "XDG_CACHE_HOME=/proc RUN MAIN",
        "ulimit -f 16; RUN MAIN",
        "ulimit -f 16; RUN MAIN",
    ] {
        let report = report(&bench, line);
        assert!(!report.contains(REUSED) && !report.contains("warning"), "{line}: {report}");
    }
    assert!(!bench.path("nobody").exists());
    assert_eq!(fs::read_dir(bench.path("home/scorch")).unwrap().count(), 0, "a failed write leaves nothing");
    let named = report(&bench, "RUN -Xshareclasses:cacheDir=/dev/null/cache MAIN");
    assert!(named.contains("cannot use /dev/null/cache"), "{named}");
}

#[test]
#[ignore = "needs a built VM"]
fn a_copy_serves_as_a_read_only_cache() {
    let bench = bench();
    report(&bench, "RUN MAIN && cp -r ~/home/scorch ~/cache && chmod -R a+rX ~/cache");
    let before = bench.packs();
    assert!(reuses(
        &bench,
        "cp \"$SCORCH\" ~/copy; SCORCH=~/copy; RUN -Xshareclasses:cacheDir=~/cache,readonly MAIN"
    ));
    assert_eq!(bench.packs(), before);
}

#[test]
#[ignore = "needs a built VM"]
fn twenty_processes_share_it_while_it_is_filled_and_merged() {
    let bench = bench();
    for is_filled in [false, true, true] {
        let children: Vec<_> = (0..20).map(|_| shell(&bench, IN_CACHE).spawn().unwrap()).collect();
        let reports = children.into_iter().map(|child| report_of(child.wait_with_output().unwrap()));
        let reusing = reports.filter(|report| report.contains(REUSED)).count();
        assert!(!is_filled || reusing > 0);
    }
    assert!(reuses(&bench, IN_CACHE));
}

#[test]
#[ignore = "needs a built VM"]
fn a_process_that_is_killed_while_it_writes_leaves_nothing_that_is_read() {
    let bench = bench();
    let mut child = shell(&bench, &format!("{IN_CACHE} wait")).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(bench.packs().iter().any(|file| file.extension().unwrap() == "part"));
    report(&bench, IN_CACHE);
    assert!(reuses(&bench, IN_CACHE));
}

#[test]
#[ignore = "needs a built VM"]
fn files_that_are_cut_short_or_damaged_are_made_good() {
    let bench = bench();
    report(&bench, IN_CACHE);
    let [pack] = &bench.packs()[..] else { panic!("a run writes one pack") };
    let intact = fs::read(pack).unwrap();
    let flipped = |step: usize| {
        let mut bytes = intact.clone();
        bytes.iter_mut().step_by(step).for_each(|byte| *byte ^= 0x10);
        bytes
    };
    for damaged in [
        vec![],
        intact[..intact.len() / 2].into(),
        vec![0; intact.len()],
        flipped(61),
        flipped(1009),
        flipped(20011),
    ] {
        bench.packs().into_iter().for_each(|file| fs::remove_file(file).unwrap());
        fs::write(pack, damaged).unwrap();
        report(&bench, IN_CACHE);
        assert!(reuses(&bench, IN_CACHE));
    }
}

#[test]
#[ignore = "needs a built VM"]
fn its_size_is_bounded() {
    let bench = bench();
    let size = || bench.packs().iter().map(|pack| pack.metadata().unwrap().len()).sum::<u64>();
    report(&bench, IN_CACHE);
    let limit = size() / 2;
    for count in 41..46 {
        report(
            &bench,
            &format!("RUN -Xscmx{limit} -Xjit:count={count} -Xshareclasses:cacheDir=~/cache MAIN"),
        );
        assert!((1..=limit).contains(&size()));
    }
}

#[test]
#[ignore = "needs a built VM"]
fn output_to_a_closed_stream_does_not_end_up_in_it() {
    let bench = bench();
    assert!(shell(&bench, &format!("{IN_CACHE} <&- >&- 2>&-")).status().unwrap().success());
    assert!(
        bench.packs().iter().all(|pack| !String::from_utf8_lossy(&fs::read(pack).unwrap()).contains(SUM))
    );
    assert!(reuses(&bench, IN_CACHE));
}
