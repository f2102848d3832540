//! Compiles random graphs, runs them, and compares all that they do with an evaluation of the graph.

mod evaluate;
mod generate;
mod idioms;
mod machine;
mod vectors;

use std::io::Write;

use abi::{Kind, Target};
use scorch_backend::Options;

/// Every object has this size: references at 16 to 28, one that may be null at 32, doubles at 40 and 48,
/// floats at 56 and 60, and from there on integers.
const OBJECT_SIZE: usize = 5120;
const OBJECTS: usize = 4;
/// The objects, then the allocation buffer.
const HEAP_SIZE: usize = 1 << 16;

/// What a run did.
#[derive(Debug, Default, PartialEq, Eq)]
struct Outcome {
    /// The bytecode index and the slots of each frame state that the runtime was shown.
    states: Vec<(u32, Vec<u64>)>,
    /// `None` if it deoptimized.
    result: Option<u64>,
    /// Of the objects, without their floating fields.
    memory: Vec<u8>,
    dirty_cards: Vec<u64>,
}

/// Drops what Java leaves open: the upper half of an int, and the payload of a NaN.
fn canonical(kind: Kind, bits: u64) -> u64 {
    match kind {
        Kind::Float if f32::from_bits(bits as u32).is_nan() => 1,
        Kind::Double if f64::from_bits(bits).is_nan() => 1,
        Kind::Int | Kind::Float => bits & 0xffff_ffff,
        _ => bits,
    }
}

fn observable(heap: &[u8]) -> Vec<u8> {
    heap.chunks(OBJECT_SIZE).take(OBJECTS).flat_map(|it| it[..40].iter().chain(&it[64..])).copied().collect()
}

/// Code for a newer processor than this one is compiled and checked, but cannot run.
#[test]
fn compiled_code_does_what_its_graph_says() {
    let (targets, runnable) = (Target::all(abi::Isa::HOST), Target::host().and_older());
    let mut machine = machine::Machine::new();
    let (mut runs, mut returns, mut exits, mut faults) = (0, 0, 0, 0);
    for seed in 0..1800 {
        let target = targets[(seed / 3) as usize % targets.len()];
        let registers = (seed % 3 == 0).then_some(0);
        let text = generate::program(seed, target);
        let graph = ir::parse(&text).unwrap_or_else(|error| panic!("{error}"));
        ir::verify(&graph).unwrap_or_else(|error| panic!("{error} in\n{text}"));
        let body = scorch_backend::compile(target, &graph, Options { check: true, registers });
        let body = body.unwrap_or_else(|error| panic!("seed {seed}: {error} in\n{text}"));
        if !runnable.contains(&target) {
            continue;
        }
        runs += 1;
        let (heap, arguments) = generate::inputs(seed, machine.heap_address());
        let expected = evaluate::run(&graph, machine.heap_address(), heap.clone(), &arguments);
        let (actual, has_faulted) = machine.run(&body, &heap, &arguments);
        assert!(actual == expected, "seed {seed}:\n{text}\n{actual:x?}\nbut expected\n{expected:x?}");
        *if actual.result.is_some() { &mut returns } else { &mut exits } += 1;
        faults += u32::from(has_faulted);
    }
    let tally = format!("{runs} runs on {runnable:?}: {returns} returns, {exits} exits, {faults} faults");
    assert!(returns > runs / 3 && exits > runs / 15 && faults > runs / 75, "{tally}");
    // The harness would hide a `println`.
    writeln!(std::io::stderr(), "{tally}").unwrap();
}
