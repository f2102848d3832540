use super::*;

fn parse(line: &str) -> Result<Options, Refusal> {
    Options::parse(split(line.as_bytes()).unwrap(), false)
}

#[test]
fn the_last_mention_of_a_size_wins() {
    let options = parse("-Xmx1g -Xms8M -Xss2m -XX:MaxHeapSize=65536k -Xcheck:gc").unwrap();
    assert_eq!((options.vm.heap.initial, options.vm.heap.maximum), (Some(8 << 20), Some(64 << 20)));
    assert_eq!((options.vm.stack_size, options.vm.heap.check_interval), (2 << 20, Some(256 << 10)));
}

#[test]
fn a_share_of_memory_yields_to_a_stated_size() {
    assert_eq!(parse("-XX:MaxRAM=1g -XX:MaxRAMPercentage=50").unwrap().vm.heap.maximum, Some(512 << 20));
    assert_eq!(parse("-Xmx64m -XX:MaxRAMPercentage=50").unwrap().vm.heap.maximum, Some(64 << 20));
    assert_eq!(parse("-Xms512m -XX:MaxRAM=1g").unwrap().vm.heap.maximum, Some(512 << 20));
}

#[test]
fn module_options_become_properties() {
    let options =
        parse("--add-opens=a/b=c --add-opens=d/e=f --module-path=x --patch-module=m=p:q '-Da=b c=d'")
            .unwrap();
    let value = |name| options.properties.get(name).map(|value| str::from_utf8(value).unwrap());
    assert_eq!(
        [value("jdk.module.addopens.0"), value("jdk.module.addopens.1")],
        [Some("a/b=c"), Some("d/e=f")]
    );
    assert_eq!([value("jdk.module.path"), value("jdk.module.patch.0")], [Some("x"), Some("m=p:q")]);
    assert_eq!(value("a"), Some("b c=d"));
    assert_eq!(options.patches, [("m".into(), "p:q".into())]);
}

#[test]
fn the_most_specific_assertion_option_decides() {
    let assertions = parse("-ea -da:a... -ea:a.b... -da:a.b.C -da:...").unwrap().assertions;
    let verdicts = ["z.A", "a.x.A", "a.b.c.A", "a.b.C", "Top"].map(|class| assertions.enabled(class, false));
    assert_eq!(verdicts, [true, false, true, false, false]);
    assert!(!assertions.enabled("java.lang.String", true));
}

#[test]
fn refusals_use_the_words_of_java() {
    for (line, message) in [
        ("-Xfoo", "Unrecognized option: -Xfoo"),
        ("-XX:+Foo", "Unrecognized VM option 'Foo'"),
        ("-Xmx1z", "Invalid maximum heap size: -Xmx1z"),
        ("-Xmx99999999999t", "Invalid maximum heap size: -Xmx99999999999t"),
        (
            "-XX:MaxRAMPercentage=200",
            "Improperly specified VM option 'MaxRAMPercentage=200'\nWrite it as -XX:MaxRAMPercentage=<percentage>",
        ),
    ] {
        assert_eq!(parse(line).unwrap_err(), Refusal::Option(message.into()));
    }
    assert_eq!(parse("-Xmx1k").unwrap_err(), Refusal::Initialization("Too small maximum heap".into()));
    assert!(parse("-XX:+Foo -XX:+IgnoreUnrecognizedVMOptions").is_ok());
}

#[test]
fn an_open_quote_is_an_error() {
    assert_eq!(split(b"-Da='b"), None);
}

#[test]
fn a_misspelt_option_is_refused_with_the_nearest() {
    for (line, meant) in [
        ("-XX:MaxHeapSiz=1g", "-XX:MaxHeapSize=<size>"),
        ("-XX:+UseG1gc", "-XX:+UseG1GC"),
        ("-XX:G1HeapRegonSize=4m", "-XX:G1HeapRegionSize=<number>"),
        ("-XX:+HeapDumpOnOutOfMemory", "-XX:+HeapDumpOnOutOfMemoryError"),
        ("-X:+UseG1GC", "-XX:+UseG1GC"),
        ("-xmx512m", "-Xmx<size>"),
        ("-Xxm1g", "-Xmx<size>"),
        ("-verbose:gcc", "-verbose:gc"),
        ("--add-open=a/b=c", "--add-opens"),
        ("-enable-preview", "--enable-preview"),
        ("-javagent:a.jar", "-javaagent:<jar>"),
        ("-Xjit:stats,cuont=1", "-Xjit:count"),
        ("-Xlog:clas+load", "class"),
    ] {
        let Err(Refusal::Option(message)) = parse(line) else { panic!("{line} is accepted") };
        assert!(message.ends_with(&format!("Did you mean '{meant}'?")), "{message}");
    }
}

#[test]
fn each_flag_has_one_name_and_a_sound_default() {
    let listing = Flags::default().listing();
    let mut names: Vec<_> =
        listing.lines().skip(1).filter_map(|line| line.split_whitespace().nth(1)).collect();
    names.dedup();
    assert_eq!(names.len(), flags::Flag::all().count());
}

#[test]
fn a_log_selection_names_whole_sets_of_tags_unless_it_has_a_star() {
    use vm::log::Topic::{ClassLoad, ClassUnload, Collection};
    let topics = |selection: &str| logging::parse(selection.as_bytes()).unwrap().topics;
    assert_eq!(topics("gc*,gc+age=trace,safepoint"), [(Collection, true)]);
    assert_eq!(topics("class"), []);
    assert_eq!(
        topics("class*=debug,unload+class=off"),
        [(ClassLoad, true), (ClassUnload, true), (ClassUnload, false)]
    );
    assert_eq!(topics("all=warning").len(), 3);
    let request = logging::parse(br#"gc:file="a:b.log":none:filecount=0"#).unwrap();
    assert_eq!(
        (request.destination, request.rotation.count),
        (vm::log::Destination::File("a:b.log".into()), 0)
    );
}

#[test]
fn compile_commands_become_patterns() {
    let jit = parse(
        "-XX:CompileCommand=exclude,a.B::m -XX:CompileCommand=quiet -XX:CompileCommand=exclude,c/D.n(I)V",
    )
    .unwrap()
    .vm
    .jit;
    assert_eq!(
        ["a/B.m()V", "a/B.mm()V", "c/D.n(I)V", "c/D.n(J)V"].map(|method| jit.allows(method)),
        [false, true, false, true]
    );
}
