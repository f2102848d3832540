//! A method's entry that sends some calls to an instrumented clone of its code.

use abi::body::MachineCode;
use abi::{Symbol, Target, method};
use masm::{MacroAssembler, Mem, Size};

/// Where the entry leads, with the arguments as they came.
pub const ORDINARY: Symbol = Symbol::Stub(0);
pub const CLONE: Symbol = Symbol::Stub(1);
/// Code that counts the call, and will find `invocations_left` run out.
pub const OVERFLOW: Symbol = Symbol::Stub(2);

/// One call in `frequency` goes to [`CLONE`], and after each `runs` of those, one goes to [`OVERFLOW`].
/// Also gives what the words at `Symbol::Profile` must be at first.
pub fn entry(target: Target, frequency: u32, runs: u32) -> (MachineCode, [i32; 2]) {
    let counts = [frequency.saturating_sub(1), runs].map(|count| count.try_into().unwrap_or(i32::MAX));
    (for_target!(generate(target, counts)), counts)
}

fn generate<M: MacroAssembler>(target: Target, [gap, runs]: [i32; 2]) -> MachineCode {
    let mut masm = M::new(target);
    let [until_burst, runs_left] = [0, 4].map(|offset| Mem::absolute(Symbol::Profile, offset));
    let (burst, enough) = (masm.label(), masm.label());
    masm.count_down(until_burst, burst);
    masm.jump(ORDINARY);
    masm.bind(burst);
    masm.store(Size::U32, until_burst, gap);
    masm.count_down(runs_left, enough);
    masm.jump(CLONE);
    masm.bind(enough);
    masm.store(Size::U32, runs_left, runs);
    masm.store(Size::U32, Mem::at(M::METHOD, method::INVOCATIONS_LEFT), 0);
    masm.jump(OVERFLOW);
    masm.finish().code
}
