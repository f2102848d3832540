//! Real classes: those of `java.base`, or those below `SCORCH_TEST_CLASSES`.

use std::path::PathBuf;
use std::{env, fs};

use scorch_classfile::flow::pairs_monitors;
use scorch_classfile::verify::Error;
use scorch_classfile::{ClassImage, FormatErrorKind, ParseOptions, inline_subroutines};

use crate::world::World;
use crate::{everything, jdk};

#[test]
fn real_classes_parse_verify_and_analyse() {
    let others = env::var_os("SCORCH_TEST_CLASSES").map(PathBuf::from);
    let mut world = World::new(others.as_deref());
    let files = jdk::files(others.as_ref().unwrap_or(&jdk::JAVA_BASE), "class");
    assert!(!files.is_empty());
    let mut stats = [0; 4];
    for path in files {
        let bytes = fs::read(&path).unwrap();
        let parsed = ClassImage::parse(&bytes, ParseOptions::default());
        if path.ends_with("module-info.class") {
            assert_eq!(parsed.unwrap_err().kind, FormatErrorKind::NoClassDefFound);
            continue;
        }
        let class = parsed.unwrap_or_else(|error| panic!("{path:?}: {error}"));
        assert_eq!(
            ClassImage::parse(&bytes, ParseOptions { trusted: true, ..Default::default() }).unwrap(),
            class
        );
        everything::read_everything(&class);
        stats[3] += class.has_subroutines() as u32;
        match world.verify(&class) {
            Ok(v) => stats[v as usize] += 1,
            // Other libraries have optional dependencies.
            Err(Error::Load(_)) if others.is_some() => stats[2] += 1,
            Err(error) => panic!("{path:?}: {error:?}"),
        }
        let class = inline_subroutines(&class).unwrap();
        everything::check_class(&class);
        // Whatever a compiler of Java emits has to pass, or it would never be compiled.
        let mut bodies = class.methods().filter_map(|method| method.code());
        assert!(bodies.all(pairs_monitors), "{path:?}");
    }
    eprintln!("STATS {stats:?}");
}
