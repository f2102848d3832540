//! Compare-and-set (CAS) and compare-and-exchange (CAE): what they do, and how they are compiled.

use serde::{Deserialize, Serialize};

use crate::settings::Settings;

#[derive(Debug, Deserialize)]
pub struct Method {
    pub class: String,
    pub name: String,
    pub native: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Operation {
    CompareAndSet,
    CompareAndExchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Width {
    Int,
    Long,
    Reference,
}

#[derive(Debug, PartialEq, Serialize)]
pub enum Treatment {
    Inline(Operation, Width),
    Call,
    Other,
}

/// **A5, A7, A10** Six methods of the internal `Unsafe` are native. Every other variant, and all of
/// `sun.misc.Unsafe`, is Java code that ends in one of them.
const NATIVES: [(&str, Operation, Width); 6] = [
    ("compareAndSetInt", Operation::CompareAndSet, Width::Int),
    ("compareAndSetLong", Operation::CompareAndSet, Width::Long),
    ("compareAndSetReference", Operation::CompareAndSet, Width::Reference),
    ("compareAndExchangeInt", Operation::CompareAndExchange, Width::Int),
    ("compareAndExchangeLong", Operation::CompareAndExchange, Width::Long),
    ("compareAndExchangeReference", Operation::CompareAndExchange, Width::Reference),
];

/// **A15** The back end declares an operation's operands and its code together, so the allocator's view of
/// it is what is emitted.
///
/// **A16** This function alone decides between a call and inline code. **A13** All six are inline on every
/// target. **A11** A method that is not native is never replaced, whatever its name. **A21, A22** CAS and
/// CAE each have an off switch, which leaves the other alone.
pub fn treatment(settings: &Settings, method: &Method) -> Treatment {
    for (name, operation, width) in NATIVES {
        if method.native && method.class == "jdk/internal/misc/Unsafe" && method.name == name {
            let off = match operation {
                Operation::CompareAndSet => settings.atomics.disable_cas_inlining,
                Operation::CompareAndExchange => settings.atomics.disable_cae_inlining,
            };
            return if off { Treatment::Call } else { Treatment::Inline(operation, width) };
        }
    }
    Treatment::Other
}

/// **A8, A9** The natives of JDK 8 and 11, which Scorch does not run, have other names. JDK 8 has no CAE.
pub fn native_name(jdk: u32, operation: Operation, width: Width) -> Option<String> {
    let verb = match (operation, jdk) {
        (Operation::CompareAndSet, 8) => "Swap",
        (Operation::CompareAndSet, _) => "Set",
        (Operation::CompareAndExchange, 8) => return None,
        (Operation::CompareAndExchange, _) => "Exchange",
    };
    let noun =
        if width == Width::Reference && jdk <= 11 { "Object".to_owned() } else { format!("{width:?}") };
    Some(format!("compareAnd{verb}{noun}"))
}

/// Who compresses the operands of a reference operation.
#[derive(Debug, PartialEq)]
pub enum Compressor {
    Lowering,
    BackEnd,
    Callee,
}

/// **A21** OpenJ9 has a switch for an older path, which Scorch lacks: lowering compresses the operands before the
/// back end sees them. **A22** An off switch beats that one, so a call always gets uncompressed references.
pub fn compressor(treatment: &Treatment, uses_old_path: bool) -> Compressor {
    match treatment {
        Treatment::Inline(..) if uses_old_path => Compressor::Lowering,
        Treatment::Inline(..) => Compressor::BackEnd,
        Treatment::Call | Treatment::Other => Compressor::Callee,
    }
}

/// **A2** Values compare by all their bits, floats and doubles too, and references by identity.
/// **A17** A reference is compared and stored in 32 bits, without its three low zeros. A witness is
/// zero-extended and then shifted back, so null stays null.
impl Width {
    pub fn bytes(self) -> usize {
        if self == Self::Long { 8 } else { 4 }
    }

    pub fn load(self, location: &[u8]) -> i64 {
        let mut bytes = [0; 8];
        bytes[..self.bytes()].copy_from_slice(&location[..self.bytes()]);
        let bits = i64::from_le_bytes(bytes);
        match self {
            Self::Int => i64::from(bits as i32),
            Self::Long => bits,
            Self::Reference => bits << 3,
        }
    }

    pub fn store(self, location: &mut [u8], value: i64) {
        let bits = if self == Self::Reference { value >> 3 } else { value };
        location[..self.bytes()].copy_from_slice(&bits.to_le_bytes()[..self.bytes()]);
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effect {
    pub result: i64,
    /// **A18** A reference that was stored needs the write barrier. After a failure it is optional.
    /// **A19, A20** That does not depend on the operation, or on the type of its result.
    pub needs_barrier: bool,
}

/// **A1** In one step, read the witness and store `new` if the witness is `expected`. CAS answers whether it
/// stored, and CAE the witness. A failure writes nothing. **A3** A weak CAS may also fail although the values
/// match; Scorch's never does, which is always correct. **A14** The location is a base plus an offset,
/// whether it is a field, a static field, an element, or with a null base an absolute address.
pub fn perform(operation: Operation, width: Width, location: &mut [u8], expected: i64, new: i64) -> Effect {
    let witness = width.load(location);
    let stores = witness == expected;
    if stores {
        width.store(location, new);
    }
    let result = if operation == Operation::CompareAndSet { i64::from(stores) } else { witness };
    Effect { result, needs_barrier: stores && width == Width::Reference }
}

/// **A6** CAE on `size` bytes (1 or 2) of the aligned word that holds them. The other bytes stay as they are.
/// The witness is sign-extended, or for a char zero-extended. `None`, for a value that crosses the word's
/// end, stands for `IllegalArgumentException`.
pub fn exchange_part(
    word: &mut u32,
    byte: u32,
    size: u32,
    is_signed: bool,
    expected: i32,
    new: i32,
) -> Option<i32> {
    if byte + size > 4 {
        return None;
    }
    let (shift, unused) = (8 * byte, 32 - 8 * size);
    let top = (*word >> shift) << unused;
    let witness = if is_signed { top as i32 >> unused } else { (top >> unused) as i32 };
    if witness == expected {
        let mask = (u32::MAX >> unused) << shift;
        *word = (*word & !mask) | (((new as u32) << shift) & mask);
    }
    Some(witness)
}

/// **A4** An operation's suffix gives its order, and none means volatile. A failed operation still has its
/// read's order. A stronger order is always correct.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Plain,
    Acquire,
    Release,
    Volatile,
}

impl Order {
    pub const ALL: [Self; 4] = [Self::Plain, Self::Acquire, Self::Release, Self::Volatile];

    pub fn read_acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::Volatile)
    }

    pub fn write_releases(self) -> bool {
        matches!(self, Self::Release | Self::Volatile)
    }
}

/// **A23** On x86-64 every order is this one instruction, with no fence and no loop.
pub const X64_SHAPE: [&str; 1] = ["lock cmpxchg"];

/// The instructions that touch memory or order it on POWER, in an attempt that stores or one that does not.
///
/// **A24** The core reserves, compares, leaves if unequal, and stores conditionally until that succeeds.
/// **A25** A full fence leads a volatile operation, as in the standard C++ mapping, which the runtime's own
/// atomics use too. **A26** The trailing fence is on the failure exit as well, and nothing else touches memory
/// inside the loop. **A27** Tests must read these from the emitted code, since an emulator does not reorder.
pub fn power_shape(width: Width, order: Order, stores: bool) -> Vec<&'static str> {
    let (load, store) = if width == Width::Long { ("ldarx", "stdcx.") } else { ("lwarx", "stwcx.") };
    let mut shape = Vec::new();
    match order {
        Order::Volatile => shape.push("sync"),
        Order::Release => shape.push("lwsync"),
        Order::Plain | Order::Acquire => {}
    }
    shape.extend([load, "branch"]);
    if stores {
        shape.extend([store, "branch"]);
    }
    if order.read_acquires() {
        shape.push("isync");
    }
    shape
}

#[cfg(test)]
mod tests {
    use super::Operation::{CompareAndExchange as Cae, CompareAndSet as Cas};
    use super::Width::{Int, Long, Reference};
    use super::*;

    #[test]
    fn whole_values_are_exchanged_as_openjdk_does() {
        let (x, copy) = (0x1000, 0x2000);
        let [minus_zero, nan, one] =
            [-0.0, f32::NAN, 1.0].map(|float: f32| i64::from(float.to_bits() as i32));
        for (operation, width, memory, expected, new, result, after) in [
            (Cas, Int, 5, 5, 9, 1, 9),
            (Cas, Int, 5, 4, 9, 0, 5),
            (Cae, Int, 5, 5, 9, 5, 9),
            (Cae, Int, -1, -1, 0, -1, 0),
            (Cae, Int, -1, 0, 7, -1, -1),
            (Cae, Int, 3, 3, 4, 3, 4),
            (Cae, Long, 0x1_0000_0005, 5, 9, 0x1_0000_0005, 0x1_0000_0005),
            (Cae, Reference, x, copy, 0, x, x),
            (Cae, Reference, 0, 0, x, 0, x),
            (Cas, Int, minus_zero, 0, one, 0, minus_zero),
            (Cas, Int, nan, nan, one, 1, one),
        ] {
            let mut location = [0; 8];
            width.store(&mut location, memory);
            let effect = perform(operation, width, &mut location, expected, new);
            assert_eq!((effect.result, width.load(&location)), (result, after), "{operation:?} {memory:#x}");
        }
        assert_eq!(Reference.load(&0x8000_0000u32.to_le_bytes()), 0x4_0000_0000);
        assert_eq!(Reference.load(&[0xff; 4]), 0x7_ffff_fff8);
    }

    #[test]
    fn parts_of_a_word_are_exchanged_as_openjdk_does() {
        let (mut bytes, mut chars) = (0x4433_8011, 0xffff_1111);
        assert_eq!((exchange_part(&mut bytes, 1, 1, true, -128, 127), bytes), (Some(-128), 0x4433_7f11));
        assert_eq!((exchange_part(&mut chars, 2, 2, false, 0xffff, 1), chars), (Some(65535), 0x0001_1111));
        assert_eq!((exchange_part(&mut chars, 3, 2, true, 0, 1), chars), (None, 0x0001_1111));
    }
}
