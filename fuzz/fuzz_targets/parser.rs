//! No bytes make the parser panic, and what it accepts can be read in full, stored and analyzed.

#![no_main]

use arbitrary::Arbitrary;
use scorch_classfile::{ClassImage, ParseOptions, inline_subroutines};
use scorch_fuzz::{everything, framed, hierarchy};

#[derive(Arbitrary, Debug)]
enum Origin<'a> {
    Bytes(&'a [u8]),
    Program(&'a [u8]),
    Framed(framed::Program),
}

#[derive(Arbitrary, Debug)]
enum Edit<'a> {
    Set(u16, u8),
    Insert(u16, &'a [u8]),
    Remove(u16, u8),
}

libfuzzer_sys::fuzz_target!(|input: (Vec<Edit<'_>>, Origin<'_>)| {
    let mut bytes = match input.1 {
        Origin::Bytes(bytes) => [b"\xca\xfe\xba\xbe\0\0\0", bytes].concat(),
        Origin::Program(choices) => code::classes(choices).pop().expect("a program has classes"),
        Origin::Framed(program) => program.class_file(),
    };
    for edit in input.0 {
        let span = |start: u16, count: usize| {
            let start = usize::from(start) % (bytes.len() + 1);
            start..bytes.len().min(start + count)
        };
        let (old, new) = match edit {
            Edit::Set(start, byte) => (span(start, 1), vec![byte]),
            Edit::Insert(start, more) => (span(start, 0), more.into()),
            Edit::Remove(start, count) => (span(start, count.into()), Vec::new()),
        };
        bytes.splice(old, new);
    }
    if let Ok(class) = ClassImage::parse(&bytes, ParseOptions::default()) {
        assert_eq!(class.class_file(), bytes);
        everything::read_everything(
            &ClassImage::from_bytes(class.as_bytes()).expect("an image can be stored"),
        );
        _ = inline_subroutines(&class).inspect(everything::read_everything);
        if hierarchy::verifies(&class) {
            everything::check_class(&class);
        }
    }
});
