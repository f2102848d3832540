//! The Java calling convention, which all tiers share.
//!
//! Arguments go in registers, then on the stack. The method register holds the callee. No register but
//! the thread's and the frame pointer survives. The upper half of a register with an int is undefined.

use classfile::Kind;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::Isa;

pub const MAX_GENERAL_ARGUMENTS: usize = 8;
pub const FLOATING_ARGUMENTS: usize = 8;

pub const fn general_arguments(isa: Isa) -> usize {
    match isa {
        Isa::X64 => 6,
        Isa::Ppc64le => MAX_GENERAL_ARGUMENTS,
    }
}

/// A signature as machine code sees it. The receiver is the first parameter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shape {
    pub parameters: SmallVec<[Kind; 16]>,
    pub result: Option<Kind>,
}

/// Where an argument travels: the n-th argument register of its class, or the n-th stack word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    General(usize),
    Floating(usize),
    Stack(usize),
}

/// Hands out the places of one call's arguments, in order.
#[derive(Clone, Debug)]
pub struct Placer {
    isa: Isa,
    general: usize,
    floating: usize,
    stack: usize,
}

impl Placer {
    pub const fn new(isa: Isa) -> Self {
        Self { isa, general: 0, floating: 0, stack: 0 }
    }

    pub fn place(&mut self, kind: Kind) -> Place {
        let next = |used: &mut usize| std::mem::replace(used, *used + 1);
        match kind.is_floating() {
            true if self.floating < FLOATING_ARGUMENTS => Place::Floating(next(&mut self.floating)),
            false if self.general < general_arguments(self.isa) => Place::General(next(&mut self.general)),
            _ => Place::Stack(next(&mut self.stack)),
        }
    }
}

impl Shape {
    pub fn places(&self, isa: Isa) -> impl Iterator<Item = (Kind, Place)> {
        let mut placer = Placer::new(isa);
        self.parameters.iter().map(move |&kind| (kind, placer.place(kind)))
    }

    pub fn stack_words(&self, isa: Isa) -> usize {
        self.places(isa).filter(|(_, place)| matches!(place, Place::Stack(_))).count()
    }

    /// The locals that the parameters take.
    pub fn slots(&self) -> usize {
        self.parameters.iter().map(|kind| kind.slots()).sum()
    }
}

/// One call from the VM into Java. The entry stub is `extern "C" fn(&ThreadHeader, &mut EntryCall)`.
/// Floating arguments and results are [as a register holds them](Isa::to_floating_register).
#[derive(Debug, Default)]
#[repr(C)]
pub struct EntryCall {
    pub method: u64,
    pub general: [u64; MAX_GENERAL_ARGUMENTS],
    pub floating: [u64; FLOATING_ARGUMENTS],
    /// The address and number of the stack words.
    pub stack: usize,
    pub stack_words: usize,
    pub general_result: u64,
    pub floating_result: u64,
}

crate::offsets!(EntryCall {
    ENTRY_METHOD = method,
    ENTRY_GENERAL = general,
    ENTRY_FLOATING = floating,
    ENTRY_STACK = stack,
    ENTRY_STACK_WORDS = stack_words,
    ENTRY_GENERAL_RESULT = general_result,
    ENTRY_FLOATING_RESULT = floating_result,
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_register_class_overflows_to_the_stack_on_its_own() {
        let parameters = [[Kind::Long; 7].as_slice(), &[Kind::Float, Kind::Reference]].concat();
        let shape = Shape { parameters: parameters.into(), result: None };
        let places: Vec<_> = shape.places(Isa::X64).map(|(_, place)| place).skip(5).collect();
        assert_eq!(places, [Place::General(5), Place::Stack(0), Place::Floating(0), Place::Stack(1)]);
        assert_eq!((shape.stack_words(Isa::X64), shape.stack_words(Isa::Ppc64le), shape.slots()), (2, 0, 16));
    }
}
