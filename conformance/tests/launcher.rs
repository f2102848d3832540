//! The command line, compared with `java`'s. These tests need a built VM, so they run only on request:
//! `SCORCH=$PWD/target/release/scorch cargo test -p conformance --test launcher -- --ignored`

use conformance::programs::{Invocation, Outcome};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs};

const MAIN: &str = r#"package app;
public class Main {
    public static void main(String[] args) {
        System.out.println(String.join("|", args) + " " + System.getProperty("key"));
        System.out.println(Main.class.getModule().getName());
        System.exit(7);
    }
    static class NoMain {}
}"#;

/// A folder with one program as source, classes and a modular jar.
static FIXTURE: LazyLock<String> = LazyLock::new(|| {
    let root = format!("{}/launcher", env!("CARGO_TARGET_TMPDIR"));
    fs::create_dir_all(format!("{root}/old-jdk")).unwrap();
    let argument_file = format!("# a comment\n-Dkey=\"two words\"\n-cp {root}/classes app.Main first");
    for (name, text) in [
        ("Main.java", MAIN),
        ("module-info.java", "module app {}"),
        ("arguments", &argument_file),
        ("corrupt.jar", "not a zip file"),
        ("Corrupt.class", "not a class file"),
        ("old-jdk/release", "JAVA_VERSION=\"11.0.2\"\n"),
    ] {
        fs::write(format!("{root}/{name}"), text).unwrap();
    }
    for (tool, line) in [
        ("javac", "-d ~/classes ~/Main.java ~/module-info.java"),
        ("jar", "--create --file ~/app.jar --main-class app.Main -C ~/classes ."),
    ] {
        let outcome = run(Path::new(tool), line, &root);
        assert_eq!(outcome.exit_code(), Some(0), "{outcome:?}");
    }
    root
});

/// Runs `program` with the words of `line`, in which `~` stands for `root`.
fn run(program: &Path, line: &str, root: &str) -> Outcome {
    let words: Vec<_> = line.split_whitespace().map(|word| word.replace('~', root)).collect();
    Invocation::new(program, words.iter().map(String::as_str)).run(Duration::from_secs(120)).unwrap()
}

fn scorch(line: &str) -> Outcome {
    run(&PathBuf::from(env::var_os("SCORCH").expect("SCORCH must name the VM")), line, &FIXTURE)
}

fn java(line: &str) -> Outcome {
    run(Path::new("java"), line, &FIXTURE)
}

fn assert_refused(line: &str, cause: &str) {
    let outcome = scorch(line);
    let message = format!("{}{}", outcome.stdout, outcome.stderr);
    assert_eq!(outcome.exit_code(), Some(1), "{line}: {outcome:?}");
    assert!(message.contains(cause), "{line}: '{cause}' is not in: {message}");
    assert!(message.lines().count() <= 6 && !message.contains("panicked"), "{line}: {message}");
}

#[test]
#[ignore = "needs a built VM"]
fn every_way_to_name_a_program_works() {
    for line in [
        "-cp ~/classes app.Main a b",
        "--class-path=~/app.jar -Dkey=value -Xms8m -Xmx64m -Xss1m -ea -server app.Main",
        "-cp ~/missing.jar:~/* app.Main",
        "-jar ~/app.jar -Xint",
        "-p ~/app.jar -m app",
        "--module-path ~/classes --module app/app.Main a",
        "@~/arguments second",
        "-Dkey=source ~/Main.java a",
    ] {
        let expected = java(line);
        assert_eq!(expected.exit_code(), Some(7), "{line}: {expected:?}");
        assert_eq!(scorch(line).difference(&expected, true), None, "{line}");
    }
}

#[test]
#[ignore = "needs a built VM"]
fn what_java_refuses_is_refused_with_its_cause() {
    for (line, cause) in [
        ("-cp ~/classes Missing", "Missing"),
        ("-cp ~/classes app.Main$NoMain", "Main method not found"),
        ("-cp ~/classes/app Main", "wrong name"),
        ("-cp ~ Corrupt", "ClassFormatError"),
        ("-jar ~/missing.jar", "missing.jar"),
        ("-jar ~/corrupt.jar", "corrupt.jar"),
        ("-p ~/app.jar -m absent/app.Main", "absent"),
        ("@~/no-such-file", "no-such-file"),
        ("--frobnicate -jar ~/app.jar", "--frobnicate"),
        ("-Xfrobnicate -jar ~/app.jar", "-Xfrobnicate"),
        ("-XX:+Frobnicate -jar ~/app.jar", "Frobnicate"),
        ("-Xmxlots -jar ~/app.jar", "-Xmxlots"),
        ("-Xms64m -Xmx32m -jar ~/app.jar", "heap"),
    ] {
        assert_eq!(java(line).exit_code(), Some(1), "{line}");
        assert_refused(line, cause);
    }
}

#[test]
#[ignore = "needs a built VM"]
fn scorchs_own_limits_are_named() {
    assert_refused("--jdk ~/no-such-jdk -version", "no-such-jdk");
    assert_refused("--jdk ~/old-jdk -version", "11");
    assert_refused("-Xmx64g -jar ~/app.jar", "32");
    assert_refused("-Xjit:frobnicate -jar ~/app.jar", "frobnicate");
}

#[test]
#[ignore = "needs a built VM"]
fn the_version_names_the_jdk_and_the_vm() {
    let outcome = scorch("-version");
    assert_eq!(outcome.exit_code(), Some(0), "{outcome:?}");
    assert_eq!(outcome.stderr.lines().next(), java("-version").stderr.lines().next());
    assert!(outcome.stderr.contains("Scorch"), "{outcome:?}");
}

#[test]
#[ignore = "needs a built VM"]
fn the_optimizers_reports_change_the_collectors_copy_order() {
    let source = format!("-d ~/placement {}/tests/Placement.java", env!("CARGO_MANIFEST_DIR"));
    assert_eq!(run(Path::new("javac"), &source, &FIXTURE).exit_code(), Some(0));
    let with = |options| {
        let jit = format!("-Xjit:count=0,optLevel=hot,limit={{Placement.length*}},{options}");
        scorch(&format!("-Xshareclasses:none {jit} -cp ~/placement Placement"))
    };
    for options in ["disableMarkingOfHotFields", "lastOptTransformationIndex=0", "dbfDepthCopyMax=0"] {
        assert_eq!(with(options).stdout, "N0 V0 N1 V1 N2 V2 N3 V3 N4 V4 N5 V5\n", "{options}");
    }
    assert_eq!(with("dbfDepthCopyMax=1").stdout, "N0 N1 V0 V1 N2 N3 V2 V3 N4 N5 V4 V5\n");
    for options in
        ["vlog=~/placement.log", "trace={Placement.length*}", "stats -Xgc:dynamicBreadthFirstScanOrdering"]
    {
        let outcome = with(options);
        assert_eq!(outcome.stdout, "N0 N1 N2 N3 V0 V1 V2 V3 N4 N5 V4 V5\n");
        let is_traced =
            outcome.stderr.contains("O^O HOT FIELD MARKING: Placement$Node next LPlacement$Node; ");
        assert_eq!(is_traced, options.starts_with("trace"), "{outcome:?}");
    }
    let agreed = decisions::replay_file(&Path::new(&*FIXTURE).join("placement.log")).unwrap();
    assert_eq!((agreed["hotField: Hot (H11 to H14)"], agreed["hotFieldRanking (H17, H18)"]), (1, 1));
}
