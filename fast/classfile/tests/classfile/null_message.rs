//! Helpful null messages, against HotSpot.

use scorch_classfile::{ClassImage, ParseOptions, null_message};

use crate::jdk;

#[test]
fn messages_are_those_of_hotspot() {
    let mut faults = String::new();
    for folder in [&*jdk::PLAIN, &*jdk::DEBUG] {
        let class =
            ClassImage::parse(&std::fs::read(folder.join("Nulls.class")).unwrap(), ParseOptions::default())
                .unwrap();
        let output = jdk::run(
            jdk::tool("java")
                .args(["--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp"])
                .arg(folder)
                .arg("Nulls"),
        );
        for method in class.methods().filter(|method| method.name().starts_with(b"fail")) {
            let prefix = format!("{}\t", str::from_utf8(method.name()).unwrap());
            let (pc, theirs) =
                output.lines().find_map(|line| line.strip_prefix(&prefix)?.split_once('\t')).unwrap();
            let ours = null_message(method.code().unwrap(), pc.parse().unwrap()).unwrap_or("null".into());
            if ours != theirs {
                faults += &format!("{method:?}\n  ours    {ours}\n  HotSpot {theirs}\n");
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
}
