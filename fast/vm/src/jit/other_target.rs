//! `-Xcheck:jit=targets`: each compilation is also made for the other instruction set, and thrown away.

use abi::question::Session;
use abi::{Isa, Target};

use super::oracle::VmOracle;
use crate::{MethodRef, vm};

/// The method's size picks the generation, so that all occur and a failure can be repeated.
fn target(method: MethodRef) -> Option<Target> {
    let size = method.code().filter(|_| vm().options.check_other_target)?.bytes().len();
    let others = Target::all(if Isa::HOST == Isa::X64 { Isa::Ppc64le } else { Isa::X64 });
    Some(others[size % others.len()])
}

pub(super) fn compile_cold(method: MethodRef) {
    if let Some(target) = target(method) {
        baseline::compile(target, &mut VmOracle::new(method));
    }
}

pub(super) fn optimize(method: MethodRef, request: &optimizer::Request) -> Result<(), String> {
    let Some(target) = target(method) else { return Ok(()) };
    optimizer::compile(target, &mut Session::new(&mut VmOracle::new(method)), &vm().jit.policy, request)
        .map(drop)
        .map_err(|error| format!("for {target:?}: {error}"))
}
