//! `System.arraycopy` and `Object.clone`.

use abi::object::{self, size_shift};
use abi::runtime::LeafCall;
use abi::{BasicType, Kind, class};
use ir::{Access, Alias, Binary, Condition, Fence, Op, Storage, Value};

use super::{Bailouts, Call, Parser, Step};

impl Parser<'_, '_, '_> {
    pub(super) fn copy_array(&mut self, call: Call<'_>) -> Step<Value> {
        let &[source, from, destination, to, count] = call.arguments else {
            unreachable!("arraycopy's signature")
        };
        let element = self.component_of(source).or_else(|| self.component_of(destination)).map(|(ty, _)| ty);
        self.with_fallback(call, true, |parser, bailouts| {
            parser.require_set(bailouts, source)?;
            parser.require_set(bailouts, destination)?;
            let by_runtime = |parser: &mut Self, bailouts: &mut Bailouts| {
                let is_done = parser.folder.append(
                    Op::Leaf(LeafCall::TryArrayCopy),
                    Some(Kind::Int),
                    call.arguments,
                    None,
                );
                parser.require_set(bailouts, is_done).map(|()| Value::NONE)
            };
            let Some(element) = element else { return by_runtime(parser, bailouts) };
            let classes = [source, destination].map(|array| parser.class_word_of(array));
            let mut arms = super::Arms::new();
            if element == BasicType::Reference {
                let fork = parser.fork(Condition::Eq, classes[0], classes[1], 0.8);
                parser.build_arm(&mut arms, fork.fails, |parser| by_runtime(parser, bailouts));
                if parser.resume(fork.holds).is_err() {
                    return parser.join(&arms);
                }
            }
            parser.build_arm(&mut arms, Some(parser.folder.block()), |parser| {
                parser.require(bailouts, (Condition::Eq, classes[0], classes[1]))?;
                parser.require_int(bailouts, Condition::Ge, count, 0)?;
                for (array, start) in [(source, from), (destination, to)] {
                    let length = parser.length_of(array);
                    parser.require_range(bailouts, length, start, count)?;
                }
                let [to, from] = [(destination, to), (source, from)]
                    .map(|(array, index)| parser.address_of(Access::element(element), &[array, index]));
                let count = parser.convert(Kind::Long, count);
                let (leaf, size) = match element {
                    BasicType::Reference => (LeafCall::CopyReferences, count),
                    _ => (
                        LeafCall::CopyMemory,
                        parser.folder.binary_with(Binary::Shl, count, size_shift(element).into()),
                    ),
                };
                parser.folder.append(Op::Leaf(leaf), None, &[to, from, size], None);
                Ok(Value::NONE)
            });
            parser.join(&arms)
        })
    }

    /// `count` is not negative.
    pub(super) fn require_range(
        &mut self,
        bailouts: &mut Bailouts,
        length: Value,
        start: Value,
        count: Value,
    ) -> Step {
        self.require_int(bailouts, Condition::Ge, start, 0)?;
        let end = self.folder.binary(Binary::Add, start, count);
        self.require(bailouts, (Condition::ULe, end, length))
    }

    pub(super) fn address_of(&mut self, access: Access, address: &[Value]) -> Value {
        self.folder.append(Op::Address(access), Some(Kind::Long), address, None)
    }

    pub(super) fn clone_object(&mut self, call: Call<'_>, original: Value) -> Step<Value> {
        let class = self.class_word_of(original);
        if let Some((element, _)) = self.component_of(original) {
            let length = self.length_of(original);
            let copy = self.allocate_array(class, Some(element), length);
            let length = self.convert(Kind::Long, length);
            let size = self.folder.binary_with(Binary::Shl, length, size_shift(element).into());
            return Ok(self.fill_clone(copy, original, object::ARRAY_ELEMENTS, size));
        }
        let cloneable = self.oracle().boot_class(b"java/lang/Cloneable"[..].into());
        self.with_fallback(call, false, |parser, bailouts| {
            let cloneable = cloneable.map(|class| parser.folder.class_word(class));
            let test = match cloneable {
                Some(cloneable) => parser.is_instance(original, cloneable),
                None => (Condition::Ne, class, class),
            };
            parser.require(bailouts, test)?;
            parser.require_inline_allocation(bailouts, class)?;
            let copy = parser.allocate(class);
            let size = parser.load_fixed(Storage::I32, class, class::INSTANCE_SIZE);
            let size = parser.folder.binary_with(Binary::Sub, size, object::HEADER_SIZE.into());
            let size = parser.convert(Kind::Long, size);
            Ok(parser.fill_clone(copy, original, object::HEADER_SIZE as i32, size))
        })
    }

    /// No safepoint has passed since `copy` was allocated, so its references need no barrier.
    fn fill_clone(&mut self, copy: Value, original: Value, offset: i32, size: Value) -> Value {
        let access = Access::at(Storage::U8, offset, Alias::Unknown);
        let [to, from] = [copy, original].map(|object| self.address_of(access, &[object]));
        self.folder.append(Op::Leaf(LeafCall::CopyMemory), None, &[to, from, size], None);
        self.folder.append(Op::Fence(Fence::StoreStore), None, &[], None);
        if let Some(bound) = self.folder.class_of(original) {
            self.folder.refine_class(copy, bound);
        }
        copy
    }
}
