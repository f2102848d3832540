//! `jdk.internal.misc.Unsafe`: loads, stores, atomic updates, fences and blocks of memory.

use abi::runtime::LeafCall;
use abi::{BasicType, Kind};
use ir::{Access, Alias, Atomic, Condition, Constant, Fence, Op, Order, Storage, Value};
use policy::atomics::{self, AtomicCall, Operation, Width};

use super::{Call, Parser, Step};
use crate::parse::frame::Values;
use crate::parse::unit::declaration;

const TYPE_NAMES: [&str; 9] =
    ["Boolean", "Byte", "Char", "Short", "Int", "Long", "Float", "Double", "Reference"];

/// Takes apart a name such as `getIntVolatile`.
fn type_and_order(name: &str, verb: &str) -> Option<(BasicType, Order)> {
    let name = name.strip_prefix(verb)?;
    let (ty, suffix) =
        TYPE_NAMES.iter().zip(BasicType::ALL).find_map(|(word, ty)| Some((ty, name.strip_prefix(word)?)))?;
    let order = match suffix {
        "" | "Unaligned" | "Plain" => Order::Plain,
        "Opaque" => Order::Opaque,
        "Acquire" => Order::Acquire,
        "Release" => Order::Release,
        "Volatile" => Order::Volatile,
        _ => return None,
    };
    Some((ty, order))
}

impl Parser<'_, '_, '_> {
    pub(super) fn unsafe_intrinsic(&mut self, call: Call<'_>) -> Option<Step<Value>> {
        let fence = match call.name {
            "loadFence" => Some(Fence::Acquire),
            "storeFence" => Some(Fence::Release),
            "storeStoreFence" => Some(Fence::StoreStore),
            "fullFence" => Some(Fence::Full),
            "allocateInstance" => return Some(self.allocate_instance(call)),
            "allocateMemory0" | "freeMemory0" => {
                let leaf =
                    if call.name == "freeMemory0" { LeafCall::FreeMemory } else { LeafCall::AllocateMemory };
                let result = call.facts.shape.result;
                let block = self.folder.append(Op::Leaf(leaf), result, &call.arguments[1..], None);
                return Some(Ok(result.map_or(Value::NONE, |_| block)));
            }
            "copyMemory0" | "setMemory0" => return self.change_block(call),
            _ => None,
        };
        if let Some(fence) = fence {
            self.folder.append(Op::Fence(fence), None, &[], None);
            return Some(Ok(Value::NONE));
        }
        let (&[_, base, offset], operands) = call.arguments.split_first_chunk()?;
        if !call.descriptor.starts_with("(Ljava/lang/Object;J") {
            return None;
        }
        if let (Some((ty, order)), []) = (type_and_order(call.name, "get"), operands) {
            let (access, address) = self.locate(base, offset, ty, order);
            let value = self.load(access, &address);
            let is_true = (ty == BasicType::Boolean).then(|| self.is_set(value));
            return Some(Ok(is_true.map_or(value, |test| self.truth(test))));
        }
        if let (Some((ty, order)), &[value]) = (type_and_order(call.name, "put"), operands) {
            let (access, mut inputs) = self.locate(base, offset, ty, order);
            inputs.push(if ty == BasicType::Boolean { self.narrow(ty, value) } else { value });
            self.store(access, &inputs);
            return Some(Ok(Value::NONE));
        }
        let (atomic, ty, order) = self.atomic_operation(call)?;
        let (access, mut inputs) = self.locate(base, offset, ty, order);
        inputs.extend_from_slice(operands);
        let result = self.folder.append(Op::Atomic(atomic, access), call.facts.shape.result, &inputs, None);
        Some(Ok(result))
    }

    /// A large block is left to the native method, which first looks whether it ends in a mapped file's missing tail.
    fn change_block(&mut self, call: Call<'_>) -> Option<Step<Value>> {
        const LARGEST: i64 = 4096;
        let (leaf, blocks, bytes, byte) = match *call.arguments {
            [_, source, from, target, to, bytes] => {
                (LeafCall::CopyMemory, vec![[target, to], [source, from]], bytes, None)
            }
            [_, target, to, bytes, byte] => (LeafCall::FillMemory, vec![[target, to]], bytes, Some(byte)),
            _ => return None,
        };
        Some(self.with_fallback(call, false, |parser, bailouts| {
            let largest = parser.folder.long(LARGEST);
            parser.require(bailouts, (Condition::ULe, bytes, largest))?;
            let anywhere = Access { scale: Some(0), ..Access::at(Storage::U8, 0, Alias::Unknown) };
            let mut inputs: Values = blocks.iter().map(|block| parser.address_of(anywhere, block)).collect();
            inputs.extend([bytes].into_iter().chain(byte));
            parser.folder.append(Op::Leaf(leaf), None, &inputs, None);
            Ok(Value::NONE)
        }))
    }

    fn atomic_operation(&self, call: Call<'_>) -> Option<(Atomic, BasicType, Order)> {
        for (verb, atomic) in [("getAndAdd", Atomic::GetAndAdd), ("getAndSet", Atomic::GetAndSet)] {
            if let Some((ty @ (BasicType::Int | BasicType::Long | BasicType::Reference), order)) =
                type_and_order(call.name, verb)
            {
                return Some((atomic, ty, if order == Order::Plain { Order::Volatile } else { order }));
            }
        }
        // A4, A5: each weaker form is a wrapper of a native one, whose switch it follows.
        let (name, order) = match call.name.strip_prefix("weakC") {
            Some(rest) => (format!("c{rest}"), type_and_order(rest, "ompareAndSet")?.1),
            None => (
                call.name.to_owned(),
                type_and_order(call.name, "compareAndExchange").map_or(Order::Plain, |found| found.1),
            ),
        };
        let wrapped = ["Plain", "Acquire", "Release"].iter().find_map(|suffix| name.strip_suffix(suffix));
        let native = wrapped.is_some() || declaration(call.facts).flags().is_native();
        let question = AtomicCall { class: call.class, name: wrapped.unwrap_or(&name), native };
        let atomics::Atomic::Inline(operation, width) =
            self.context.policy.decide(self.position(), &question)
        else {
            return None;
        };
        let atomic = match operation {
            Operation::CompareAndSet => Atomic::CompareAndSet,
            Operation::CompareAndExchange => Atomic::CompareAndExchange,
        };
        let ty = match width {
            Width::Int => BasicType::Int,
            Width::Long => BasicType::Long,
            Width::Reference => BasicType::Reference,
        };
        Some((atomic, ty, if wrapped.is_some() { order } else { Order::Volatile }))
    }

    /// The narrowest description of a location, and the inputs of its address.
    fn locate(&mut self, base: Value, offset: Value, ty: BasicType, order: Order) -> (Access, Values) {
        let unknown = Access::at(Storage::of(ty), 0, Alias::Unknown).ordered(order);
        let constant = self.folder.graph.constant(base);
        if constant == Some(Constant::Null) && ty.kind() != Kind::Reference {
            return (Access { alias: Alias::Native, ..unknown }, Values::from_slice(&[offset]));
        }
        if let Some(offset) = self.folder.graph.integer(offset).and_then(|offset| i32::try_from(offset).ok())
        {
            let holder = match constant {
                Some(Constant::Object(object)) => self.oracle().mirrored(object),
                _ => None,
            };
            let class = self.folder.class_of(base).map(|bound| bound.class);
            let oracle = self.oracle();
            let field = holder.and_then(|holder| oracle.field_at(holder, offset, true));
            let field = field.or_else(|| oracle.field_at(class?, offset, false));
            if let Some(field) = field.filter(|field| field.ty == ty) {
                return (self.field_access(field).ordered(order), Values::from_slice(&[base]));
            }
        }
        let alias = match self.component_of(base) {
            Some((element, _)) if self.folder.is_non_null(base) => Access::element(element).alias,
            _ => Alias::Unknown,
        };
        (Access { scale: Some(0), alias, ..unknown }, Values::from_slice(&[base, offset]))
    }
}
