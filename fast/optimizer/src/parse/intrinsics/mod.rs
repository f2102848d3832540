//! Methods of the class library that become IR in place of a call.
//!
//! Each function gives `None`, having added nothing with an effect, for a call that it does not handle. An
//! intrinsic never throws for its method: an operand that would make it throw leads to the real call,
//! directly or by deoptimization, so that messages and stack traces are the library's own.

mod classes;
mod copies;
mod numbers;
mod objects;
mod segments;
mod strings;
mod threads;
mod unsafe_access;

use abi::MethodId;
use abi::body::Speculation;
use abi::question::MethodFacts;
use ir::{Condition, Value};

use super::frame::Arms;
use super::merges::RARELY;
use super::unit::declaration;
use super::{Parser, Step};

type Test = (Condition, Value, Value);

/// A call of a method of the boot loader. A receiver is not null.
#[derive(Clone, Copy)]
struct Call<'a> {
    method: MethodId,
    facts: &'a MethodFacts,
    class: &'a str,
    /// Without its package.
    class_name: &'a str,
    name: &'a str,
    descriptor: &'a str,
    arguments: &'a [Value],
}

/// The ways out of an intrinsic's fast path, which all lead to the real call.
struct Bailouts {
    arms: Arms,
    /// They deoptimize instead.
    is_bet: bool,
}

impl Parser<'_, '_, '_> {
    /// The result, or `NONE`, of a call that has an intrinsic.
    pub(super) fn intrinsic(
        &mut self,
        method: MethodId,
        facts: &MethodFacts,
        arguments: &[Value],
    ) -> Option<Step<Value>> {
        if !facts.is_privileged {
            return None;
        }
        let declared = declaration(facts);
        let class = str::from_utf8(facts.image.name()).ok()?;
        let family = match class {
            "jdk/internal/misc/Unsafe" => Self::unsafe_intrinsic,
            "java/lang/Math"
            | "java/lang/StrictMath"
            | "java/lang/Integer"
            | "java/lang/Long"
            | "java/lang/Float"
            | "java/lang/Double"
            | "jdk/internal/util/Preconditions" => Self::number_intrinsic,
            "java/lang/Class" | "java/lang/reflect/Array" | "jdk/internal/reflect/Reflection" => {
                Self::class_intrinsic
            }
            "java/lang/Object"
            | "java/lang/System"
            | "java/lang/ref/Reference"
            | "java/lang/ref/PhantomReference"
            | "java/lang/invoke/MethodHandleImpl" => Self::object_intrinsic,
            "java/lang/Thread" | "java/lang/VirtualThread" | "jdk/internal/vm/Continuation" => {
                Self::thread_intrinsic
            }
            "java/lang/StringLatin1"
            | "java/lang/StringUTF16"
            | "java/lang/StringCoding"
            | "sun/nio/cs/ISO_8859_1$Encoder"
            | "java/util/Arrays"
            | "jdk/internal/util/ArraysSupport" => Self::string_intrinsic,
            "jdk/internal/foreign/AbstractMemorySegmentImpl" | "jdk/internal/foreign/MemorySessionImpl" => {
                Self::segment_intrinsic
            }
            _ => return None,
        };
        let (name, descriptor) =
            (str::from_utf8(declared.name()).ok()?, str::from_utf8(declared.descriptor()).ok()?);
        let (_, class_name) = class.rsplit_once('/')?;
        family(self, Call { method, facts, class, class_name, name, descriptor, arguments })
    }

    /// Builds a fast path, and the real call for the operands that it turns away. `is_bet` says that no such
    /// operands are expected.
    fn with_fallback(
        &mut self,
        call: Call<'_>,
        is_bet: bool,
        fast_path: impl FnOnce(&mut Self, &mut Bailouts) -> Step<Value>,
    ) -> Step<Value> {
        let mut bailouts =
            Bailouts { arms: Arms::new(), is_bet: is_bet && self.may_bet(Speculation::Intrinsic) };
        let mut arms = Arms::new();
        self.build_arm(&mut arms, Some(self.folder.block()), |parser| fast_path(parser, &mut bailouts));
        if self.join(&bailouts.arms).is_ok() {
            let value = self.call_directly(call.method, call.arguments);
            arms.push(self.arm(value));
        }
        self.join(&arms)
    }

    /// Stays on the fast path only if the test holds.
    fn require(&mut self, bailouts: &mut Bailouts, (condition, a, b): Test) -> Step {
        if bailouts.is_bet {
            return self.guard(condition, a, b, Speculation::Intrinsic);
        }
        let fork = self.fork(condition, a, b, 1.0 - 50.0 * RARELY);
        self.build_arm(&mut bailouts.arms, fork.fails, |_| Ok(Value::NONE));
        self.resume(fork.holds)
    }

    fn require_set(&mut self, bailouts: &mut Bailouts, value: Value) -> Step {
        let test = self.is_set(value);
        self.require(bailouts, test)
    }

    fn require_int(
        &mut self,
        bailouts: &mut Bailouts,
        condition: Condition,
        value: Value,
        constant: i32,
    ) -> Step {
        let constant = self.folder.int(constant);
        self.require(bailouts, (condition, value, constant))
    }
}
