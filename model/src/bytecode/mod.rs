//! A plain evaluator of verified bytecode, on one thread.
//!
//! It has every instruction but those of subroutines, and of the class library only what `library.rs` lists.
//! Classes are initialized in the order in which they are given. No bootstrap method runs: a dynamic call site
//! is bound to the method handle that is its one static argument.

mod arithmetic;
mod class;
mod execute;
mod library;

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

#[derive(Clone, Default)]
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
    /// Strings and `Class` objects, by their text.
    constants: BTreeMap<String, usize>,
}

impl<'a> Machine<'a> {
    pub fn new(classes: &'a [Class]) -> Self {
        let mut machine =
            Machine { classes, heap: Vec::new(), statics: BTreeMap::new(), constants: BTreeMap::new() };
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
        match self.select(class, name, descriptor) {
            Some((class, method)) => self.execute(class, method, arguments),
            None => self.call_library(name, arguments),
        }
    }

    fn class(&self, name: &str) -> Option<&'a Class> {
        self.classes.iter().find(|class| class.name == name)
    }

    /// The code that a class has or inherits. No two interfaces may offer the same default method.
    fn select(&self, class: &str, name: &str, descriptor: &str) -> Option<(&'a Class, &'a Member)> {
        let class = self.class(class)?;
        let is_wanted = |member: &&Member| member.name == name && member.descriptor == descriptor;
        match class.members.iter().find(is_wanted) {
            Some(method) if !method.code.is_empty() => Some((class, method)),
            _ => class.supertypes.iter().find_map(|parent| self.select(parent, name, descriptor)),
        }
    }

    fn constant(&mut self, text: &str) -> Value {
        if !self.constants.contains_key(text) {
            self.constants.insert(text.into(), self.heap.len());
            self.heap.push(Object {
                class: "java/lang/Object".into(),
                text: text.into(),
                ..Object::default()
            });
        }
        Value::Object(self.constants[text])
    }

    /// An array with this descriptor, filled with arrays for as long as there are more lengths.
    fn new_array(&mut self, descriptor: &str, lengths: &[i32]) -> Result<Value, Thrown> {
        if lengths.iter().any(|&length| length < 0) {
            return Err(self.exception("NegativeArraySize"));
        }
        let array = self.allocate(descriptor);
        for _ in 0..lengths[0] {
            let element = match &lengths[1..] {
                [] => Value::zero(&descriptor[1..]),
                inner => self.new_array(&descriptor[1..], inner)?,
            };
            self.heap[array].elements.push(element);
        }
        Ok(Value::Object(array))
    }

    fn store_element(&mut self, array: usize, index: usize, value: Value) -> Result<(), Thrown> {
        let class = &self.heap[array].class;
        if component(class).is_some_and(|wanted| value != Value::Null && !self.is_instance(value, wanted)) {
            return Err(self.exception("ArrayStore"));
        }
        self.heap[array].elements[index] = arithmetic::convert(value, class.as_bytes()[1]);
        Ok(())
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

    fn is_instance(&self, value: Value, class: &str) -> bool {
        matches!(value, Value::Object(object) if self.is_subtype(&self.heap[object].class, class))
    }

    fn cast(&mut self, value: Value, class: &str) -> Result<Value, Thrown> {
        let passes = value == Value::Null || self.is_instance(value, class);
        if passes { Ok(value) } else { Err(self.exception("ClassCast")) }
    }

    fn is_subtype(&self, sub: &str, sup: &str) -> bool {
        if let (Some(sub), Some(sup)) = (component(sub), component(sup)) {
            return self.is_subtype(sub, sup);
        }
        let parent = match sub {
            _ if sub == sup => return true,
            _ if let Some(class) = self.class(sub) => {
                return class.supertypes.iter().any(|parent| self.is_subtype(parent, sup));
            }
            "java/lang/Object" => return false,
            "java/lang/Exception" => "java/lang/Throwable",
            "java/lang/RuntimeException" => "java/lang/Exception",
            "java/lang/ArrayIndexOutOfBoundsException" => "java/lang/IndexOutOfBoundsException",
            _ if sub.starts_with('[') => "java/lang/Cloneable",
            _ if sub.ends_with("Exception") => "java/lang/RuntimeException",
            _ if sub.ends_with("Error") => "java/lang/Throwable",
            _ => "java/lang/Object",
        };
        self.is_subtype(parent, sup)
    }
}

/// The class of the elements, if this is an array of references.
fn component(array: &str) -> Option<&str> {
    let element = array.strip_prefix('[')?;
    if element.starts_with('[') { Some(element) } else { element.strip_prefix('L')?.strip_suffix(';') }
}
