//! The forms of an atomic operation, each as a method of its own.

use abi::Target;
use abi::body::MachineCode;
use model::atomics::{Operation, Order, Width};

/// Where the location is, from the start of its object.
pub const LOCATION: usize = 16;
/// Where that object refers to itself.
pub const ITSELF: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    Field,
    /// Of an object that was just loaded, and may still be compressed.
    LoadedField,
    /// Of a constant object.
    Static,
    Element,
    /// An object and an offset that is not constant.
    Offset,
    /// The same, with a base that turns out to be null.
    Null,
    Address,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Form {
    pub operation: Operation,
    pub width: Width,
    pub order: Order,
    pub base: Base,
}

impl Form {
    pub fn all() -> Vec<Self> {
        use Base::*;
        let mut forms = Vec::new();
        for operation in [Operation::CompareAndSet, Operation::CompareAndExchange] {
            for width in [Width::Int, Width::Long, Width::Reference] {
                for order in Order::ALL {
                    let bases = [Field, LoadedField, Static, Element, Offset, Null, Address];
                    forms.extend(bases.map(|base| Self { operation, width, order, base }));
                }
            }
        }
        forms
    }

    /// It takes an object, an offset, an index, the expected value and the new one. It widens an int result.
    pub fn text(self) -> String {
        let Self { operation, width, order, base } = self;
        let (storage, shift) = match width {
            Width::Int => ("I32", 2),
            Width::Long => ("I64", 3),
            Width::Reference => ("Reference", 2),
        };
        let (place, address) = match base {
            Base::Field => (format!("{LOCATION}"), "v0"),
            Base::LoadedField => (format!("{LOCATION}"), "v5"),
            Base::Static => (format!("{LOCATION}"), "o0"),
            Base::Element => (format!("{ITSELF} scale {shift}"), "v0 v2"),
            Base::Offset | Base::Null => ("0 scale 0".into(), "v0 v1"),
            Base::Address => ("0".into(), "v1"),
        };
        let kind = if operation == Operation::CompareAndSet { Width::Int } else { width };
        let (result, ending) = match kind {
            Width::Int => (Width::Long, "v7 Long = Convert (v6)\nReturn (v7)"),
            _ => (kind, "Return (v6)"),
        };
        format!(
            "call (Reference Long Int {width:?} {width:?}) {result:?}
            b0:
              v0 Reference = Parameter 0
              v1 Long = Parameter 1
              v2 Int = Parameter 2
              v3 {width:?} = Parameter 3
              v4 {width:?} = Parameter 4
              v5 Reference = Load Reference Unknown {ITSELF} (v0)
              v6 {kind:?} = {operation:?} {storage} Unknown {place} {order:?} ({address} v3 v4)
              {ending}"
        )
    }
}

/// # Panics
/// If the text is no valid graph, or the allocation is wrong.
pub fn compile(target: Target, text: &str) -> MachineCode {
    let graph = ir::parse(text).unwrap_or_else(|error| panic!("{error}"));
    ir::verify(&graph).unwrap_or_else(|error| panic!("{error} in\n{text}"));
    let body = backend::compile(target, &graph, backend::Options { check: true, registers: None });
    body.unwrap_or_else(|error| panic!("{error} in\n{text}")).code
}
