use super::*;

fn parse(line: &str) -> Result<Options, Refusal> {
    Options::parse(environment::split(line.as_bytes()).unwrap(), false)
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
        ("-XX:MaxRAMPercentage=200", "Improperly specified VM option 'MaxRAMPercentage=200'"),
    ] {
        assert_eq!(parse(line).unwrap_err(), Refusal::Option(message.into()));
    }
    assert_eq!(parse("-Xmx1k").unwrap_err(), Refusal::Initialization("Too small maximum heap".into()));
    assert!(parse("-XX:+Foo -XX:+IgnoreUnrecognizedVMOptions").is_ok());
}

#[test]
fn an_open_quote_is_an_error() {
    assert_eq!(environment::split(b"-Da='b"), None);
}
