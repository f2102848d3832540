//! The elements of arrays.

use abi::body::Speculation;
use abi::runtime::RuntimeCall;
use abi::{BasicType, ClassId, Kind, class, object};
use ir::{Access, Alias, Condition, Op, Storage, Value};

use super::{Parser, Step};

impl Parser<'_, '_, '_> {
    pub(super) fn length_of(&mut self, array: Value) -> Value {
        self.load(Access::at(Storage::I32, object::ARRAY_LENGTH, Alias::Length), &[array])
    }

    /// The element type and component class that `array` is known to have, or a subtype of it.
    pub(super) fn component_of(&mut self, array: Value) -> Option<(BasicType, ClassId)> {
        let class = self.folder.class_of(array)?.class;
        self.oracle().class(class).component
    }

    /// Pops an array and an index, and checks them.
    fn pop_element(&mut self) -> Step<[Value; 2]> {
        let index = self.pop(Kind::Int);
        let array = self.pop(Kind::Reference);
        self.check_not_null(array)?;
        let length = self.length_of(array);
        self.check(
            (Condition::ULt, index, length),
            Speculation::InRange,
            RuntimeCall::ThrowArrayIndex,
            &[index, length],
        )?;
        Ok([array, index])
    }

    pub(super) fn load_element(&mut self, ty: BasicType) -> Step<Value> {
        let address = self.pop_element()?;
        Ok(self.load(Access::element(ty), &address))
    }

    pub(super) fn store_element(&mut self, ty: BasicType) -> Step {
        let mut value = self.pop(ty.kind());
        let [array, index] = self.pop_element()?;
        match ty {
            BasicType::Reference => self.check_store(array, value)?,
            BasicType::Byte => value = self.byte_or_boolean(array, value),
            _ => {}
        }
        self.store(Access::element(ty), &[array, index, value]);
        Ok(())
    }

    /// What `bastore` stores: a boolean array keeps only the lowest bit.
    fn byte_or_boolean(&mut self, array: Value, value: Value) -> Value {
        if let Some((BasicType::Byte, _)) = self.component_of(array) {
            return value;
        }
        let bit = self.narrow(BasicType::Boolean, value);
        if bit == value {
            return value;
        }
        let (class, booleans) = (self.class_word_of(array), self.primitive_array_class(BasicType::Boolean));
        self.folder.add(Op::Select(Condition::Eq), Kind::Int, &[class, booleans, bit, value])
    }

    fn check_store(&mut self, array: Value, value: Value) -> Step {
        self.count_type(value);
        if self.folder.graph.constant(value) == Some(ir::Constant::Null) {
            return Ok(());
        }
        let class = self.class_word_of(array);
        // Most arrays are of just their declared class, which makes the component a constant.
        let declared = self
            .folder
            .class_of(array)
            .filter(|bound| bound.is_exact || self.may_bet(Speculation::ReceiverClass));
        let component = match (declared, self.component_of(array)) {
            (Some(declared), Some((_, component))) => {
                let expected = self.folder.class_word(declared.class);
                self.guard(Condition::Eq, class, expected, Speculation::ReceiverClass)?;
                self.folder.class_word(component)
            }
            _ => self.load_fixed(Storage::I32, class, class::COMPONENT),
        };
        if self.always_passes(value, component) {
            return Ok(());
        }
        self.unless_null(value, |parser| {
            let test = parser.is_instance(value, component);
            parser.check(test, Speculation::Subtype, RuntimeCall::ThrowArrayStore, &[value])
        })
    }
}
