//! Seeded damage to good classes.

use std::fs;

use fastrand::Rng;
use scorch_classfile::bytecode::instructions;
use scorch_classfile::{ClassImage, Method, ParseOptions, inline_subroutines, null_message};

use crate::world::{World, outcome};
use crate::{everything, jdk, subroutines};

/// Changes a few bytes, in the code half of the time.
fn mutate(class: &ClassImage, random: &mut Rng) -> Vec<u8> {
    let mut bytes = class.class_file().to_vec();
    let code = random.choice(class.methods().filter_map(Method::code).collect::<Vec<_>>()).unwrap().bytes();
    let start = code.as_ptr().addr() - class.class_file().as_ptr().addr();
    let range = if random.bool() { start..start + code.len() } else { 0..bytes.len() };
    for _ in 0..random.u8(1..3) {
        let byte = &mut bytes[random.usize(range.clone())];
        *byte = [random.u8(..), byte.wrapping_add(1), byte.wrapping_sub(1), 0][random.usize(..4)];
    }
    bytes
}

fn parse(path: std::path::PathBuf) -> ClassImage {
    ClassImage::parse(&fs::read(path).unwrap(), ParseOptions::default()).unwrap()
}

#[test]
fn no_class_file_causes_a_panic() {
    let names = [
        "util/Optional",
        "util/concurrent/FutureTask",
        "lang/Enum",
        "util/zip/CRC32C",
        "util/Base64$Decoder",
    ];
    let mut seeds = names.map(|name| parse(jdk::JAVA_BASE.join(format!("java/{name}.class")))).to_vec();
    seeds.extend(subroutines::examples().into_iter().take(4).map(|class| class.image()));
    let (mut random, mut world, mut verified) = (Rng::with_seed(1), World::new(None), 0);
    for seed in seeds.iter().cycle().take(9000) {
        let bytes = mutate(seed, &mut random);
        if let Ok(class) = ClassImage::parse(&bytes, ParseOptions { trusted: true, ..Default::default() }) {
            everything::read_everything(&class);
            _ = world.verify(&class);
            _ = inline_subroutines(&class).inspect(everything::read_everything);
        }
        if let Some(Ok(class)) = world.link(&bytes) {
            verified += 1;
            everything::check_class(&class);
            let code = random.choice(class.methods().filter_map(Method::code).collect::<Vec<_>>()).unwrap();
            instructions(code.bytes()).for_each(|(pc, _)| _ = null_message(code, pc));
        }
    }
    assert!(verified > 500, "only {verified} mutants reached the analyses");
}

#[test]
fn mutants_are_accepted_or_refused_as_by_hotspot() {
    let seeds = ["Link.class", "Nulls.class"].map(|name| parse(jdk::DEBUG.join(name)));
    let (mut random, mut world) = (Rng::with_seed(2), World::new(None));
    let mutants: Vec<_> = seeds.iter().cycle().take(3000).map(|seed| mutate(seed, &mut random)).collect();
    let (mut faults, mut other_errors) = (String::new(), String::new());
    for (index, theirs) in jdk::hotspot("mutants", &mutants, &[]).iter().enumerate() {
        let Some(ours) = world.link(&mutants[index]) else { continue };
        let ours = ours.err().unwrap_or("ok".into());
        if outcome(&ours) != outcome(theirs) {
            let list = if ours == "ok" || theirs == "ok" { &mut faults } else { &mut other_errors };
            *list += &format!("mutant {index}\n  ours    {ours}\n  HotSpot {theirs}\n");
        }
    }
    assert!(faults.is_empty(), "{faults}");
    // Which of a class's several faults is reported is unspecified, and HotSpot takes methods in address order.
    assert!(other_errors.matches("mutant").count() <= 6, "{other_errors}");
}
