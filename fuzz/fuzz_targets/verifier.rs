//! What the verifier accepts, the analyses agree on, and the VM runs alike interpreted, cold and optimized.

#![no_main]

use std::cell::RefCell;

use code::vm::{self, TIERS, Vm};
use scorch_classfile::bytecode::{Instruction, instructions};
use scorch_classfile::{ClassImage, ParseOptions};
use scorch_fuzz::{everything, framed, hierarchy, require};

const CHOSEN_TIERS: [&str; 4] = ["interpreter", "cold", "warm", "scorching before linking"];
const CALLS: [(i32, i64); 6] = [(1, 2), (3, -4), (0, 0), (9, 1 << 40), (-1, i64::MIN), (i32::MIN, -1)];

thread_local!(static VMS: RefCell<Vec<Vm>> = RefCell::new(start()));

fn start() -> Vec<Vm> {
    let driver = require(vm::compile_driver());
    let empty = [arbitrary::Unstructured::new(&[])
        .arbitrary::<framed::Program>()
        .expect("any bytes do")
        .class_file()];
    let tiers = TIERS.into_iter().filter(|(name, _)| CHOSEN_TIERS.contains(name));
    let mut vms: Vec<_> = tiers.map(|(_, options)| require(Vm::start(driver.path(), options))).collect();
    assert_eq!(vms.len(), CHOSEN_TIERS.len());
    // Once they have answered, they no longer need the driver's folder.
    run(&mut vms, &empty);
    vms
}

fn run(vms: &mut [Vm], classes: &[Vec<u8>]) -> Vec<Vec<String>> {
    vms.iter_mut().for_each(|vm| vm.submit(classes, &CALLS));
    vms.iter_mut().map(|vm| require(vm.outcomes())).collect()
}

libfuzzer_sys::fuzz_target!(|program: framed::Program| {
    let file = [program.class_file()];
    let Some(class) = ClassImage::parse(&file[0], ParseOptions::default()).ok().filter(hierarchy::verifies)
    else {
        return;
    };
    everything::check_class(&class);
    let code = class.method(0).code().expect("the method has code");
    if code.has_loops() {
        return;
    }
    let outcomes = VMS.with_borrow_mut(|vms| run(vms, &file));
    // An array that does not escape need not be made, so only some tiers may run out of memory.
    let arrays = instructions(code.bytes()).filter(|(_, instruction)| {
        matches!(instruction, Instruction::NewArray(_) | Instruction::NewReferenceArray(_))
    });
    assert!(arrays.count() > 1 || outcomes.iter().all(|tier| *tier == outcomes[0]), "{outcomes:?}");
});
