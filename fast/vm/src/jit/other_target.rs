//! `-Xcheck:jit=targets`: each compilation is also made for the other instruction set, and thrown away.

use abi::question::Session;
use abi::{Isa, Target, X64Features};

use super::oracle::VmOracle;
use crate::{MethodRef, vm};

/// The method's size picks the generation, so that all occur and a failure can be repeated.
fn target(method: MethodRef) -> Option<Target> {
    let size = method.code().filter(|_| vm().options.check_other_target)?.bytes().len();
    Some(match vm().stubs.target.isa() {
        Isa::X64 => Target::Ppc64le { generation: [8, 9, 10][size % 3] },
        Isa::Ppc64le => Target::X64(X64Features { v3: size % 2 == 0 }),
    })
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
