//! What the verifier accepts, the analyses agree on, and the VM runs as the model's evaluator does.

#![no_main]

use code::tiers::{INTERPRETER, TIERS};
use scorch_classfile::bytecode::{Instruction, instructions};
use scorch_classfile::{ClassImage, ParseOptions};
use scorch_fuzz::{everything, framed, hierarchy, with_vm};

libfuzzer_sys::fuzz_target!(|input: (u8, u8, framed::Program)| {
    let (tier, variation, program) = input;
    let file = [program.class_file()];
    let Some(class) = ClassImage::parse(&file[0], ParseOptions::default()).ok().filter(hierarchy::verifies)
    else {
        return;
    };
    everything::check_class(&class);
    let body = class.method(0).code().expect("the method has code");
    if body.has_loops() {
        return;
    }
    let (mut arrays, mut objects, mut locks) = (0, 0, false);
    for (_, instruction) in instructions(body.bytes()) {
        use Instruction::*;
        match instruction {
            NewArray(_) | NewReferenceArray(_) | NewMultiArray { .. } => arrays += 1,
            New(_) => objects += 1,
            MonitorEnter | MonitorExit => locks = true,
            _ => {}
        }
    }
    let (options, calls) = (TIERS[usize::from(tier) % TIERS.len()].options(variation), code::calls());
    with_vm(|vm| {
        if arrays > 1 {
            // One may be huge. If it does not escape it need not be made, so only some tiers run out of memory.
            return vm.run(&options, &file, &calls[..4]).map(drop);
        }
        // The model takes locks to be balanced, and any class to be one that can have instances.
        let expected = match locks || objects > program.plain_objects() {
            true => vm.run(&INTERPRETER.options(0), &file, &calls)?,
            false => code::evaluate(&file, &calls),
        };
        let actual = vm.run(&options, &file, &calls)?;
        code::compare(&calls, &expected, &actual).map_err(|error| format!("{options}: {error}"))
    });
});
