//! Objects' headers, clocks, weak references, and the hooks of method handles.

use abi::object::{self, lock};
use abi::runtime::LeafCall;
use abi::{Kind, class};
use ir::{Access, Alias, Binary, Condition, Op, Order, Storage, Value};

use super::{Call, Parser, Step};

impl Parser<'_, '_, '_> {
    pub(super) fn object_intrinsic(&mut self, call: Call<'_>) -> Option<Step<Value>> {
        Some(Ok(match (call.class_name, call.name, call.arguments) {
            ("Object", "<init>", &[object]) => return Some(self.construct_object(call, object)),
            ("Object", "getClass", &[object]) => {
                let class = self.class_word_of(object);
                self.mirror_of(class)
            }
            ("Object", "hashCode", &[object]) | ("System", "identityHashCode", &[object]) => {
                return Some(self.identity_hash(call, object));
            }
            ("Object", "clone", &[object]) => return Some(self.clone_object(call, object)),
            ("System", "arraycopy", _) => return Some(self.copy_array(call)),
            ("System", "nanoTime", []) => self.clock(LeafCall::NanoTime),
            ("System", "currentTimeMillis", []) => self.clock(LeafCall::CurrentTimeMillis),
            ("Reference", "reachabilityFence", operands) => self.effect(Op::KeepAlive, operands),
            ("Reference", "get", &[reference]) => self.referent(reference)?,
            (_, "refersTo0", &[reference, object]) => {
                let referent = self.referent(reference)?;
                self.truth((Condition::Eq, referent, object))
            }
            ("MethodHandleImpl", "isCompileConstant", &[value]) => {
                self.folder.int(self.folder.graph.constant(value).is_some().into())
            }
            ("MethodHandleImpl", "profileBoolean", &[result, counters]) => {
                let ir::Constant::Object(counters) = self.folder.graph.constant(counters)? else {
                    return None;
                };
                return Some(self.counted_test(result, counters));
            }
            _ => return None,
        }))
    }

    fn clock(&mut self, clock: LeafCall) -> Value {
        self.folder.append(Op::Leaf(clock), Some(Kind::Long), &[], None)
    }

    pub(super) fn effect(&mut self, op: Op, inputs: &[Value]) -> Value {
        self.folder.append(op, None, inputs, None);
        Value::NONE
    }

    /// Declares that `value` is never null, and of this class of the boot loader.
    pub(super) fn declare_instance(&mut self, value: Value, class: &str) {
        self.folder.declare_non_null(value);
        if let Some(class) = self.oracle().boot_class(class.as_bytes().into()) {
            self.folder.declare_class(value, class);
        }
    }

    /// The collector clears it, so each read is made anew.
    fn referent(&mut self, reference: Value) -> Option<Value> {
        let holder = self.oracle().boot_class(b"java/lang/ref/Reference"[..].into())?;
        let access = Access::at(Storage::Reference, object::reference::REFERENT, Alias::Field(holder));
        Some(self.load(access.ordered(Order::Opaque), &[reference]))
    }

    /// The real call makes the object finalizable.
    fn construct_object(&mut self, call: Call<'_>, object: Value) -> Step<Value> {
        self.with_fallback(call, true, |parser, bailouts| {
            let class = parser.class_word_of(object);
            let has_finalizer = parser.load_fixed(Storage::U8, class, class::HAS_FINALIZER);
            parser.require_int(bailouts, Condition::Eq, has_finalizer, 0).map(|()| Value::NONE)
        })
    }

    fn identity_hash(&mut self, call: Call<'_>, object: Value) -> Step<Value> {
        self.with_fallback(call, false, |parser, bailouts| {
            parser.require_set(bailouts, object)?;
            let word = parser.load(Access::at(Storage::I32, object::LOCK, Alias::Vm), &[object]);
            let tag = parser.folder.binary_with(Binary::And, word, lock::TAG_MASK.into());
            parser.require_int(bailouts, Condition::Eq, tag, lock::HASHED as i32)?;
            Ok(parser.folder.binary_with(Binary::Ushr, word, lock::TAG_BITS.into()))
        })
    }
}
