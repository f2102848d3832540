//! The cache, and here its classes and boot layer: whatever has changed since it was filled, a program does what it
//! does on HotSpot. These tests need a built VM:
//! `SCORCH=$PWD/target/release/scorch cargo test -p conformance --test startup -- --ignored`

mod agents;
mod code;
mod storage;

use conformance::programs::{Invocation, Outcome};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;
use tempfile::TempDir;

static CLASSES: LazyLock<String> = LazyLock::new(|| {
    let classes = format!("{}/startup", env!("CARGO_TARGET_TMPDIR"));
    let sources = ["Idle", "Layer", "Logging"];
    let sources = sources.map(|name| format!("{}/tests/startup/{name}.java", env!("CARGO_MANIFEST_DIR")));
    javac(&format!(
        "--add-exports=java.base/jdk.internal.misc=ALL-UNNAMED -d {classes} {}",
        sources.join(" ")
    ));
    classes
});

fn run(program: &str, line: &str) -> Outcome {
    Invocation::new(Path::new(program), line.split_whitespace()).run(Duration::from_secs(300)).unwrap()
}

fn vm() -> String {
    std::env::var("SCORCH").expect("SCORCH must name the VM")
}

fn javac(line: &str) {
    let outcome = run("javac", &format!("-J-XX:TieredStopAtLevel=1 {line}"));
    assert_eq!(outcome.exit_code(), Some(0), "{outcome:?}");
}

/// A folder for a program, with a cache of its own. In command lines, `~` stands for it.
struct Bench(TempDir);

impl Bench {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn expand(&self, line: &str) -> String {
        line.replace('~', self.0.path().to_str().unwrap())
    }

    /// Compiles classes, given by name and source, into the folder. Those that are there stay as they are.
    fn compile(&self, options: &str, sources: &[(&str, &str)]) {
        let folder = tempfile::tempdir().unwrap();
        let write = |(name, text): &(&str, &str)| {
            let file = folder.path().join(format!("{name}.java"));
            fs::write(&file, text).unwrap();
            file.display().to_string()
        };
        let files: Vec<_> = sources.iter().map(write).collect();
        javac(&self.expand(&format!("{options} -cp ~ -d ~ {}", files.join(" "))));
    }

    /// Packs `Main.class` into `main.jar`, with the same dates every time.
    fn jar(&self, options: &str) {
        let line = format!("--create {options} --date=2020-01-01T00:00:00Z -f ~/main.jar -C ~ Main.class");
        let outcome = run("jar", &self.expand(&line));
        assert_eq!(outcome.exit_code(), Some(0), "{outcome:?}");
        File::open(self.path("main.jar")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }

    fn scorch(&self, line: &str) -> Outcome {
        run(&vm(), &self.expand(&format!("-Xshareclasses:cacheDir=~/cache {line}")))
    }

    fn output(&self, line: &str) -> String {
        let outcome = self.scorch(line);
        assert_eq!(outcome.exit_code(), Some(0), "{line}: {outcome:?}");
        outcome.stdout
    }

    /// Checks that this run and the next do what HotSpot does, and that its output has `text`.
    #[track_caller]
    fn agree(&self, line: &str, text: &str) {
        // With its own archive, HotSpot has two of each constant of `Requires.Modifier`.
        let expected = run("java", &self.expand(&format!("-Xshare:off {line}")));
        assert!(
            [&expected.stdout, &expected.stderr].iter().any(|it| it.contains(text)),
            "{line}: {expected:?}"
        );
        for _ in 0..2 {
            let outcome = self.scorch(line);
            if let Some(difference) = outcome.difference(&expected, false) {
                panic!("{line}\n{difference}");
            }
            assert!(
                [&outcome.stdout, &outcome.stderr].iter().any(|it| it.contains(text)),
                "{line}: {outcome:?}"
            );
        }
    }

    /// Changes some bytes of a file, and neither its size nor its date.
    fn patch(&self, name: &str, old: &[u8], new: &[u8]) {
        let path = self.path(name);
        let (mut bytes, date) = (fs::read(&path).unwrap(), path.metadata().unwrap().modified().unwrap());
        let start = bytes.windows(old.len()).position(|window| window == old).unwrap();
        bytes[start..][..old.len()].copy_from_slice(new);
        fs::write(&path, bytes).unwrap();
        File::open(&path).unwrap().set_modified(date).unwrap();
    }

    fn has_kept(&self, text: &str) -> bool {
        self.packs().iter().any(|pack| String::from_utf8_lossy(&fs::read(pack).unwrap()).contains(text))
    }

    fn packs(&self) -> Vec<PathBuf> {
        fs::read_dir(self.path("cache")).unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

fn logging() -> String {
    format!("-cp {} Logging ~", *CLASSES)
}

#[test]
#[ignore = "needs a built VM"]
fn a_changed_class_of_the_same_size_and_date_is_seen() {
    let bench = Bench::new();
    let main =
        r#"public class Main { public static void main(String[] a) { System.out.println("early"); } }"#;
    bench.compile("", &[("Main", main)]);
    let check = |text| {
        bench.jar("--no-compress");
        for line in ["-cp ~ Main", "-cp ~/main.jar Main", "-Xbootclasspath/a:~ Main", &logging()] {
            bench.agree(line, text);
        }
    };
    check("early");
    bench.patch("Main.class", b"early", b"later");
    check("later");
}

#[test]
#[ignore = "needs a built VM"]
fn a_compressed_class_is_known_by_all_of_its_stream() {
    // The larger class is inflated from several pieces, and changes only in the last.
    for length in [5_000_u64, 60_000] {
        let bench = Bench::new();
        let noise = |seed: u64| -> String {
            (seed..seed + length).map(|n| char::from(b'a' + ((n * n * n % 1_000_003) % 26) as u8)).collect()
        };
        let main = format!(
            r#"public class Main {{ public static void main(String[] a) {{
                String first = "{}", second = "{}";
                System.out.println((first + second).hashCode() + " early");
            }} }}"#,
            noise(0),
            noise(length)
        );
        bench.compile("", &[("Main", &main)]);
        for text in ["early", "later"] {
            bench.patch("Main.class", b"early", text.as_bytes());
            bench.jar("");
            bench.agree("-cp ~/main.jar Main", text);
        }
    }
}

#[test]
#[ignore = "needs a built VM"]
fn a_verified_class_loads_the_same_classes_and_fails_once_they_change() {
    let bench = Bench::new();
    let main = "public class Main extends p.Parent {
        static Base unused(Derived derived, p.Parent other) { other.greet(); return derived; }
        public static void main(String[] a) { System.out.println(\"running\"); }
    }";
    let parent = |access| format!("package p; public class Parent {{ {access} void greet() {{}} }}");
    let derived = ("Derived", "class Derived extends Base {}");
    bench.compile("", &[("Main", main), ("Parent", &parent("public")), ("Base", "class Base {}"), derived]);
    bench.agree(&logging(), "loading Base\nloading Derived\nrunning");

    bench.compile("", &[("Derived", "class Derived {}")]);
    bench.agree(&logging(), "VerifyError");
    fs::remove_file(bench.path("Derived.class")).unwrap();
    bench.agree(&logging(), "NoClassDefFoundError");
    // Any class passes for an interface, so it is not even loaded.
    bench.compile("", &[("Base", "interface Base {}")]);
    bench.agree(&logging(), "loading Base\nrunning");
    bench.compile("", &[("Parent", &parent("protected"))]);
    bench.agree(&logging(), "VerifyError");
}

#[test]
#[ignore = "needs a built VM"]
fn what_one_run_has_let_pass_the_next_refuses() {
    let bench = Bench::new();
    let main = "public class Main {
        static int unused() { return 0x1234; }
        public static void main(String[] a) { System.out.println(\"running\"); }
    }";
    bench.compile("", &[("Main", main)]);
    // `ireturn` becomes `areturn`.
    bench.patch("Main.class", &[0x12, 0x34, 0xac], &[0x12, 0x34, 0xb0]);
    bench.agree("-Xverify:none -cp ~ Main", "running");
    bench.agree("-cp ~ Main", "VerifyError");

    bench.compile("", &[("Main", main)]);
    bench.patch("Main.class", &[0xba, 0xbe, 0, 0], &[0xba, 0xbe, 0xff, 0xff]);
    bench.agree("--enable-preview -cp ~ Main", "running");
    bench.agree("-cp ~ Main", "UnsupportedClassVersionError");
}

#[test]
#[ignore = "needs a built VM"]
fn lambdas_come_from_the_cache_until_their_types_change() {
    let bench = Bench::new();
    let main = r#"public class Main {
        static void show(Op op) {
            Class<?> type = op.getClass();
            System.out.println(op.apply(5) + " " + type.getName().split("/")[0] + " " + type.getNestHost() + " "
                + type.getDeclaredMethods().length + " " + (type.getProtectionDomain() == Main.class.getProtectionDomain()));
        }
        public static void main(String[] a) {
            if (a.length > 0) show(Math::negateExact);
            show(x -> x + a.length);
            show(Math::abs);
        }
    }"#;
    bench.compile("", &[("Main", main), ("Op", "interface Op { int apply(int x); }")]);
    bench.agree("-cp ~ Main", " class Main 1 true");
    let loaded = bench.output("-verbose:class -cp ~ Main");
    let is_shared = |line: &&str| line.contains("Main$$Lambda") && line.ends_with("shared objects file");
    assert_eq!(loaded.lines().filter(is_shared).count(), 2, "{loaded}");
    bench.agree("-cp ~ Main more", "6 Main$$Lambda");

    // The library adds two methods that refuse serialization.
    bench.compile("", &[("Op", "interface Op extends java.io.Serializable { int apply(int x); }")]);
    bench.agree("-cp ~ Main", "class Main 3 true");
    let failing = "interface Op { int X = Integer.parseInt(\"\"); int apply(int x); default void f() {} }";
    bench.compile("", &[("Op", failing)]);
    bench.agree("-cp ~ Main", "java.lang.InternalError: java.lang.ExceptionInInitializerError");
}

#[test]
#[ignore = "needs a built VM"]
fn the_boot_layer_follows_the_options() {
    let bench = Bench::new();
    fs::write(bench.path("marker"), "").unwrap();
    bench.compile("--patch-module java.sql=/", &[("Date", PATCHED_DATE)]);
    for (options, text) in [
        ("-Dkey=first", "false first"),
        ("-Dkey=second -ea -Xmx16m", "true second"),
        ("--add-opens java.base/java.lang=ALL-UNNAMED", "java.lang true true"),
        ("--add-exports java.base/jdk.internal.misc=ALL-UNNAMED", "jdk.internal.misc true false"),
        ("--add-reads java.sql=ALL-UNNAMED", "java.sql platform true"),
        ("--limit-modules java.base", "NoClassDefFoundError: java/sql/Date"),
        ("--add-modules ALL-SYSTEM", "module java.se "),
        ("-Xbootclasspath/a:~", "true\nfalse null"),
        ("--patch-module java.sql=~", "patched"),
        ("", "false\nfalse null"),
    ] {
        bench.agree(&format!("{options} -cp {} Layer", *CLASSES), text);
    }
    bench.agree(&format!("-cp {}:~ Layer", *CLASSES), "true\nfalse null");
    let line = format!("-cp {} Layer", *CLASSES);
    assert_eq!(bench.output(&format!("-Xcheck:gc=32k {line}")), bench.output(&line));
}

const PATCHED_DATE: &str = r#"package java.sql;
public class Date { public static Date valueOf(String s) { System.out.println("patched"); return new Date(); } }"#;

#[test]
#[ignore = "needs a built VM"]
fn a_second_run_resolves_no_modules() {
    for options in ["", "--add-opens=java.base/java.lang=ALL-UNNAMED"] {
        let bench = Bench::new();
        let line = format!("{options} -verbose:class -cp {} Layer details", *CLASSES);
        assert_eq!(
            [(); 2].map(|()| bench.output(&line).contains("SystemModules$default")),
            [true, false],
            "{options}"
        );
    }
}

#[test]
#[ignore = "needs a built VM"]
fn only_a_class_that_came_from_a_file_is_kept() {
    let bench = Bench::new();
    let main =
        "public class Main { static String s = \"confidential\"; public static void main(String[] a) {} }";
    bench.compile("", &[("Main", main)]);
    bench.output(&format!("-Dsource=file:/made/up {}", logging()));
    assert!(!bench.has_kept("confidential"));
    bench.output(&logging());
    assert!(bench.has_kept("confidential"));
}

#[test]
#[ignore = "needs a built VM"]
fn a_compressed_module_image_is_read_too() {
    let bench = Bench::new();
    let linked = run("jlink", &bench.expand("--compress=2 --add-modules java.base --output ~/jdk"));
    assert_eq!(linked.exit_code(), Some(0), "{linked:?}");
    let line = bench.expand("--jdk ~/jdk -Xshareclasses:cacheDir=~/cache --list-modules");
    for _ in 0..2 {
        let outcome = run(&vm(), &line);
        assert!(outcome.stdout.starts_with("java.base@"), "{outcome:?}");
    }
}

#[test]
#[ignore = "needs a built VM"]
fn nothing_of_one_run_reaches_the_next() {
    let bench = Bench::new();
    let line = format!("-Dkey=confidential -cp {}:~/confidential Layer confidential", *CLASSES);
    let runs: Vec<_> = (0..8).map(|_| bench.output(&line)).collect();
    let varies = |name| {
        let value = |run: &String| run.lines().find(|line| line.starts_with(name)).unwrap().to_owned();
        runs[2..].iter().any(|run| value(run) != value(&runs[1]))
    };
    assert!(varies("order"), "the salt of immutable collections is drawn anew");
    assert_eq!(runs[0].lines().next(), runs[1].lines().next(), "identity hashes are those of the first run");
    assert!(!bench.has_kept("confidential"));
}

#[test]
#[ignore = "needs a built VM"]
fn damage_to_the_archived_objects_costs_only_time() {
    let bench = Bench::new();
    let line = format!("-cp {} Layer", *CLASSES);
    let expected = bench.output(&line);
    let [pack] = &bench.packs()[..] else { panic!("a run writes one pack") };
    bench.patch(pack.to_str().unwrap(), b"jrt:/java.sql", b"jrt:/java.SQL");
    bench.patch(pack.to_str().unwrap(), b"java/lang/StringBuilder", b"java/lang/StringBuildeR");
    assert!(bench.output(&format!("-verbose:class {line}")).contains("SystemModules$default"));
    assert_eq!(bench.output(&line), expected);
}

#[test]
#[ignore = "needs a built VM"]
fn an_idle_program_gives_its_memory_back() {
    Bench::new().output(&format!("-Xmx512m -cp {} Idle", *CLASSES));
}
