//! Code from the cache is used when it is right, and only then.

use std::fs;

use super::{Bench, run};

/// Counts alone decide, and each compilation ends before its method goes on.
const JIT: &str = "-Xjit:verbose,disableAsyncCompilation,samplingPeriod=0";
const REUSED: &str = "(warm cached) Main.step(";
const COMPILED: &str = "+ (warm) Main.step(";

const MAIN: &str = r#"public class Main {
    static final int[] TABLE = new int[16];
    static final int SHIFT = Integer.getInteger("shift", 1);
    static final boolean IS_ROOMY = Runtime.getRuntime().maxMemory() > 100 << 20;
    static Shape shape = new Square();

    static long step(int i) {
        assert i != 5000 : "assertions are on";
        return (TABLE[Callee.index(i)] << SHIFT) + shape.area() + shape.side + (IS_ROOMY ? 1 : 2) + Callee.WORD.length();
    }

    public static void main(String[] a) throws Exception {
        for (int i = 0; i < TABLE.length; i++) TABLE[i] = i * Integer.getInteger("scale", 1);
        long sum = 0;
        for (int i = 0; i < 10_000; i++) {
            if (a.length > 0 && i == Integer.parseInt(a[0])) shape = (Shape) Class.forName("Late").getConstructor().newInstance();
            sum += step(i);
        }
        System.out.println("sum " + sum);
    }
}"#;
const CALLEE: &str = r#"class Callee { static final String WORD = "four".trim(); static int index(int i) { return i & 15; } }"#;
const SHAPE: &str = "class Shape extends Base { int side = 3; int area() { return side * side; } }";

/// One whose cache has `Main.step`.
fn primed() -> Bench {
    let bench = Bench::new();
    let late = "public class Late extends Shape { int area() { return 1000; } }";
    let others = [("Base", "class Base {}"), ("Square", "class Square extends Shape {}"), ("Late", late)];
    bench.compile("", &[&[("Main", MAIN), ("Callee", CALLEE), ("Shape", SHAPE)], &others[..]].concat());
    expect(&bench, "-cp ~ Main", &[COMPILED], &[REUSED]);
    bench
}

/// Checks that a run does what HotSpot does, and what the JIT says of it and does not.
#[track_caller]
fn expect(bench: &Bench, line: &str, said: &[&str], unsaid: &[&str]) {
    let (outcome, expected) = (bench.scorch(&format!("{JIT} {line}")), run("java", &bench.expand(line)));
    assert_eq!((outcome.end, &outcome.stdout), (expected.end, &expected.stdout), "{line}");
    let is_the_librarys =
        |line: &str| [" java/", " jdk/", " sun/"].iter().any(|package| line.contains(package));
    let lines = outcome.stderr.lines().filter(|line| !is_the_librarys(line));
    let report = lines.collect::<Vec<_>>().join("\n");
    assert!(said.iter().all(|text| report.contains(text)), "{line}: no {said:?} in\n{report}");
    assert!(!unsaid.iter().any(|text| report.contains(text)), "{line}: {unsaid:?} in\n{report}");
}

#[test]
#[ignore = "needs a built VM"]
fn a_second_run_needs_neither_compiler() {
    let said = [REUSED, "(cold cached) Main.main("];
    expect(&primed(), "-Dscale=7 -cp ~ Main", &said, &[COMPILED, "(cold) Main.", "< (warm)"]);
}

#[test]
#[ignore = "needs a built VM"]
fn code_is_kept_apart_by_the_instructions_that_it_may_use() {
    let bench = primed();
    let is_older = matches!(abi::Target::host(), abi::Target::X64(level) if level.has_v3());
    let [said, unsaid] = if is_older { [COMPILED, REUSED] } else { [REUSED, COMPILED] };
    expect(&bench, "-XX:UseAVX=0 -cp ~ Main", &[said], &[unsaid]);
    expect(&bench, "-XX:UseAVX=0 -cp ~ Main", &[REUSED], &[COMPILED]);
    expect(&bench, "-cp ~ Main", &[REUSED], &[COMPILED]);
}

#[test]
#[ignore = "needs a built VM"]
fn a_changed_callee_or_constant_of_the_same_size_and_date_rejects_the_code() {
    let bench = primed();
    bench.patch("Callee.class", &[0x10, 15, 0x7e], &[0x10, 7, 0x7e]);
    expect(&bench, "-cp ~ Main", &[COMPILED, "the class Callee has changed"], &[REUSED]);
    expect(&bench, "-cp ~ Main", &[REUSED], &[COMPILED]);
    bench.patch("Callee.class", b"four", b"two ");
    expect(&bench, "-cp ~ Main", &[COMPILED], &[REUSED]);
}

#[test]
#[ignore = "needs a built VM"]
fn a_changed_superclass_rejects_the_code() {
    let bench = primed();
    bench.compile("", &[("Base", "class Base { int first = 11, second = 12; }")]);
    expect(&bench, "-cp ~ Main", &[COMPILED], &[REUSED]);
    bench.compile("", &[("Square", "class Square extends Shape { int area() { return 5; } }")]);
    expect(&bench, "-cp ~ Main", &[COMPILED], &[REUSED]);
}

#[test]
#[ignore = "needs a built VM"]
fn a_new_subclass_is_seen_whenever_it_comes() {
    expect(&primed(), "-cp ~ Main 0", &[COMPILED, "the only implementation of Shape.area()I"], &[REUSED]);
    let bench = primed();
    expect(&bench, "-cp ~ Main 3000", &[REUSED, "Main.step(I)J: Late was linked", COMPILED], &[]);
    expect(&bench, "-cp ~ Main 3000", &[REUSED], &[COMPILED]);
}

#[test]
#[ignore = "needs a built VM"]
fn a_value_that_follows_the_options_is_folded_no_more_once_it_has_differed() {
    let bench = primed();
    for (option, field) in [("-Dshift=3", "SHIFT"), ("-Xmx32m", "IS_ROOMY"), ("-ea", "$assertionsDisabled")] {
        expect(
            &bench,
            &format!("{option} -cp ~ Main"),
            &[&format!("Main.{field} has changed"), COMPILED],
            &[REUSED],
        );
    }
    expect(&bench, "-cp ~ Main", &[], &[]);
    expect(&bench, "-Dshift=5 -Xmx32m -cp ~ Main", &[REUSED], &["has changed"]);
}

#[test]
#[ignore = "needs a built VM"]
fn other_settings_jdks_builds_and_processors_have_code_of_their_own() {
    let (bench, vm) = (primed(), std::env::var("SCORCH").unwrap());
    let expected = bench.output("-cp ~ Main");
    let home = fs::canonicalize(run("sh", "-c command${IFS}-v${IFS}java").stdout.trim()).unwrap();
    let home = home.ancestors().nth(2).unwrap().display();
    assert_eq!(run("cp", &bench.expand(&format!("-as {home} ~/jdk"))).exit_code(), Some(0));
    // A link to the same image would be the same JDK.
    let image = format!("--remove-destination {home}/lib/modules ~/jdk/lib/modules");
    assert_eq!(run("cp", &bench.expand(&image)).exit_code(), Some(0));

    let mut program = fs::read(&vm).unwrap();
    let build_id = program.windows(8).position(|note| note == b"\x03\0\0\0GNU\0").unwrap() + 8;
    program[build_id] ^= 1;
    fs::write(bench.path("bytes"), program).unwrap();
    // Another test's child could inherit the descriptor of a file that this process writes, and keep it busy.
    assert_eq!(run("install", &bench.expand("~/bytes ~/rebuilt")).exit_code(), Some(0));

    let mut commands =
        vec![format!("{vm} -Xjit:disableSelects"), format!("{vm} --jdk ~/jdk"), "~/rebuilt".to_owned()];
    commands.extend(cfg!(target_arch = "x86_64").then(|| format!("qemu-x86_64-static -cpu Nehalem {vm}")));
    for command in commands {
        let line = bench.expand(&format!("{command} -Xshareclasses:cacheDir=~/cache {JIT} -cp ~ Main"));
        let (program, line) = line.split_once(' ').unwrap();
        for is_second in [false, true] {
            let outcome = run(program, line);
            assert_eq!(
                (&outcome.stdout, outcome.stderr.contains(REUSED)),
                (&expected, is_second),
                "{command}"
            );
        }
    }
    expect(&bench, "-cp ~ Main", &[REUSED], &[COMPILED]);
}

#[test]
#[ignore = "needs a built VM"]
fn lambdas_loops_and_the_classes_of_custom_loaders_are_cached() {
    let bench = Bench::new();
    let plugin = r#"public class Plugin implements Runnable {
        static int twice(java.util.function.IntUnaryOperator f, int x) { return f.applyAsInt(f.applyAsInt(x)); }
        public void run() {
            java.util.function.IntUnaryOperator triple = x -> x * 3;
            int sum = triple.applyAsInt(1);
            for (int i = 0; i < 100_000; i++) sum += twice(triple, i);
            System.out.println(sum);
        }
    }"#;
    let host = r#"public class Host {
        public static void main(String[] a) throws Exception {
            // This changes the names of the plugin's lambdas.
            if (a.length > 1) ((Runnable) () -> {}).run();
            for (int i = 0; i < 2; i++) {
                var loader = new java.net.URLClassLoader(new java.net.URL[] {new java.io.File(a[0]).toURI().toURL()}, null);
                ((Runnable) loader.loadClass("Plugin").getConstructor().newInstance()).run();
                System.gc();
            }
        }
    }"#;
    bench.compile("", &[("Plugin", plugin), ("Host", host)]);
    expect(&bench, "-cp ~ Host ~", &["(warm) Plugin.twice(", "(warm) Plugin$$Lambda"], &[" cached) Plugin"]);
    let reused = ["(warm cached) Plugin.twice(", "(warm cached) Plugin$$Lambda", " cached) Plugin.run()V"];
    expect(&bench, "-cp ~ Host ~ more", &reused, &["(warm) Plugin", "< (warm) "]);
}

#[test]
#[ignore = "needs a built VM"]
fn one_program_runs_the_library_code_that_another_compiled() {
    let bench = Bench::new();
    let source = |name| {
        format!(
            "public class {name} {{ public static void main(String[] a) {{
                int sum = 0;
                for (int i = 0; i < 5000; i++) sum += Integer.toHexString(i).length();
                System.out.println(sum);
            }} }}"
        )
    };
    bench.compile("", &[("First", &source("First")), ("Second", &source("Second"))]);
    let reports = ["First", "Second"].map(|name| bench.scorch(&format!("{JIT} -cp ~ {name}")).stderr);
    assert_eq!(
        reports.map(|report| report.contains("(warm cached) java/lang/Integer.toHexString")),
        [false, true]
    );
}

#[test]
#[ignore = "needs a built VM"]
fn counts_and_lost_bets_add_up_over_runs() {
    let bench = Bench::new();
    let main = "public class Main {
        static int step(int i) { return i == 3000 ? -1 : i; }
        public static void main(String[] a) {
            int sum = 0;
            for (int i = 0; i < Integer.parseInt(a[0]); i++) sum += step(i);
            System.out.println(sum);
        }
    }";
    bench.compile("", &[("Main", main)]);
    expect(&bench, "-cp ~ Main 1200", &[], &[COMPILED]);
    expect(&bench, "-cp ~ Main 1200", &[], &[COMPILED]);
    expect(&bench, "-cp ~ Main 1200", &[COMPILED], &[]);
    expect(&bench, "-cp ~ Main 5000", &[REUSED, "< (warm) Unreached at Main.step", COMPILED], &[]);
    expect(&bench, "-cp ~ Main 5000", &[REUSED], &["< (warm) Unreached at Main.step", COMPILED]);
}

#[test]
#[ignore = "needs a built VM"]
fn code_keeps_none_of_the_values_that_the_program_computed() {
    let bench = Bench::new();
    let main = r#"public class Main {
        record Key(long bits) {}
        static final long PLAIN = Long.getLong("secret");
        static final Long BOXED = PLAIN;
        static final Key KEY = new Key(PLAIN);
        static final int HALF = (int) PLAIN;
        static final java.util.function.LongSupplier CAPTURED = capture(PLAIN);
        static final String TEXT = System.getProperty("word");
        static java.util.function.LongSupplier capture(long value) { return () -> value; }
        static long step(int i) {
            int letters = TEXT.charAt(0) | TEXT.charAt(1) << 8 | TEXT.charAt(2) << 16 | TEXT.charAt(3) << 24;
            return (PLAIN ^ i) + (BOXED & ~i) + (KEY.bits() | i) + (HALF ^ i) + (CAPTURED.getAsLong() & i << 20) + (letters ^ i);
        }
        public static void main(String[] a) {
            long sum = 0;
            for (int i = 0; i < 5000; i++) sum += step(i);
            System.out.println(sum);
        }
    }"#;
    bench.compile("", &[("Main", main)]);
    let secret = 0x5ec2_e7d1_7a93_c4b6_i64;
    expect(&bench, &format!("-Dsecret={secret} -Dword=zqxj -cp ~ Main"), &[COMPILED], &[]);
    for bytes in bench.packs().into_iter().map(|pack| fs::read(pack).unwrap()) {
        assert!(!bytes.windows(4).any(|word| word == b"zqxj" || word == &secret.to_le_bytes()[..4]));
    }
    expect(&bench, "-Dsecret=123456789012 -Dword=else -cp ~ Main", &[REUSED], &[COMPILED]);
}

#[test]
#[ignore = "needs a built VM"]
fn a_static_final_that_is_replaced_or_has_another_length_is_not_folded() {
    let bench = Bench::new();
    let main = r#"public class Main {
        static final int[] SIZED = new int[Integer.getInteger("length")];
        static final int[] REPLACED = {1};
        static int step(int i) { return REPLACED[0] + SIZED.length; }
        public static void main(String[] a) throws Exception {
            var door = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
            door.setAccessible(true);
            var unsafe = (sun.misc.Unsafe) door.get(null);
            int sum = step(0);
            unsafe.putObject(Main.class, unsafe.staticFieldOffset(Main.class.getDeclaredField("REPLACED")), new int[] {2});
            for (int i = 0; i < 5000; i++) sum += step(i);
            System.out.println(sum);
        }
    }"#;
    bench.compile("", &[("Main", main)]);
    expect(&bench, "-Dlength=3 -cp ~ Main", &[COMPILED], &[]);
    expect(&bench, "-Dlength=3 -cp ~ Main", &[REUSED], &[COMPILED]);
    expect(&bench, "-Dlength=4 -cp ~ Main", &[COMPILED], &[REUSED]);
    expect(&bench, "-Dlength=5 -cp ~ Main", &[REUSED], &[COMPILED]);
}
