//! A plain evaluator of verified bytecode, on one thread.
//!
//! It has arithmetic, control flow, arrays, fields, calls, exceptions and the six native atomic operations.
//! It has no interfaces, `invokedynamic`, `multianewarray`, `wide` or subroutines, and of the class library
//! only what [`Machine::call_library`] lists. Classes are initialized in the order in which they are given.

mod arithmetic;
mod class;
mod execute;

use std::collections::BTreeMap;

pub use class::Class;
use class::Member;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Null,
    /// An index of the heap.
    Object(usize),
    /// The second slot of a long or a double.
    Padding,
}

impl Value {
    fn zero(descriptor: &str) -> Value {
        match descriptor.as_bytes()[0] {
            b'L' | b'[' => Value::Null,
            letter => arithmetic::convert(Value::Int(0), letter),
        }
    }
}

/// An exception on its way to a handler.
pub struct Thrown(usize);

#[derive(Default)]
struct Object {
    /// A class's name, or an array's descriptor.
    class: String,
    /// By name. One that was never stored is zero.
    fields: BTreeMap<String, Value>,
    elements: Vec<Value>,
    /// What a string or a `Class` constant says.
    text: String,
}

pub struct Machine<'a> {
    classes: &'a [Class],
    heap: Vec<Object>,
    statics: BTreeMap<[&'a str; 2], Value>,
}

impl<'a> Machine<'a> {
    pub fn new(classes: &'a [Class]) -> Self {
        let mut machine = Machine { classes, heap: Vec::new(), statics: BTreeMap::new() };
        for class in classes {
            if let Some(initializer) = class.members.iter().find(|member| member.name == "<clinit>") {
                assert!(
                    machine.execute(class, initializer, &[]).is_ok(),
                    "{} fails to initialize",
                    class.name
                );
            }
        }
        machine
    }

    /// Calls a static method. Gives its result, or the class of what it threw.
    pub fn call(
        &mut self,
        class: &str,
        name: &str,
        descriptor: &str,
        arguments: &[Value],
    ) -> Result<Option<Value>, String> {
        self.invoke(class, name, descriptor, arguments)
            .map_err(|Thrown(exception)| self.heap[exception].class.clone())
    }

    fn invoke(
        &mut self,
        class: &str,
        name: &str,
        descriptor: &str,
        arguments: &[Value],
    ) -> Result<Option<Value>, Thrown> {
        let is_wanted = |member: &&Member| member.name == name && member.descriptor == descriptor;
        match self.classes.iter().find(|known| known.name == class) {
            Some(class) => match class.members.iter().find(is_wanted) {
                Some(method) => self.execute(class, method, arguments),
                None => self.invoke(&class.superclass, name, descriptor, arguments),
            },
            None => Ok(self.call_library(name, arguments)),
        }
    }

    /// Constructors of the library do nothing. A field's offset is the heap index of its name.
    pub fn call_library(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        Some(match (name, arguments) {
            ("<init>", _) => return None,
            ("doubleToLongBits", &[Value::Double(double)]) => {
                Value::Long(if double.is_nan() { 0x7ff8 << 48 } else { double.to_bits() as i64 })
            }
            ("getUnsafe", []) => Value::Object(self.allocate("jdk/internal/misc/Unsafe")),
            ("objectFieldOffset", &[_, _, Value::Object(field)]) => Value::Long(field as i64),
            // A1, A2.
            (_, &[_, Value::Object(base), Value::Long(offset), expected, new])
                if name.starts_with("compareAnd") =>
            {
                let field = self.heap[offset as usize].text.clone();
                let zero = Value::zero(if matches!(new, Value::Int(_)) {
                    "I"
                } else if matches!(new, Value::Long(_)) {
                    "J"
                } else {
                    "L"
                });
                let location = self.heap[base].fields.entry(field).or_insert(zero);
                let witness = *location;
                if witness == expected {
                    *location = new;
                }
                if name.starts_with("compareAndSet") {
                    Value::Int((witness == expected).into())
                } else {
                    witness
                }
            }
            _ => panic!("the model has no library method {name}"),
        })
    }

    fn allocate(&mut self, class: &str) -> usize {
        self.heap.push(Object { class: class.into(), ..Object::default() });
        self.heap.len() - 1
    }

    fn exception(&mut self, name: &str) -> Thrown {
        Thrown(self.allocate(&format!("java/lang/{name}Exception")))
    }

    fn dereference(&mut self, value: Value) -> Result<usize, Thrown> {
        if let Value::Object(object) = value { Ok(object) } else { Err(self.exception("NullPointer")) }
    }

    fn is_subtype(&self, sub: &str, sup: &str) -> bool {
        let component = |array: &str| Some(array.strip_prefix("[L")?.strip_suffix(';')?.to_owned());
        if let (Some(sub), Some(sup)) = (component(sub), component(sup)) {
            return self.is_subtype(&sub, &sup);
        }
        let parent = match sub {
            _ if sub == sup => return true,
            "java/lang/Object" => return false,
            _ if let Some(class) = self.classes.iter().find(|class| class.name == sub) => &class.superclass,
            "java/lang/Exception" => "java/lang/Throwable",
            "java/lang/RuntimeException" => "java/lang/Exception",
            "java/lang/ArrayIndexOutOfBoundsException" => "java/lang/IndexOutOfBoundsException",
            _ if sub.ends_with("Exception") => "java/lang/RuntimeException",
            _ => "java/lang/Object",
        };
        self.is_subtype(parent, sup)
    }
}
