//! As much of the class file format (JVMS 4) as the evaluator needs. The file must be well formed.

use super::Value;

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn take(&mut self, count: usize) -> &'a [u8] {
        self.0.split_off(..count).expect("the file is complete")
    }

    /// A big-endian number of this many bytes.
    pub fn unsigned(&mut self, size: usize) -> usize {
        self.take(size).iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
    }

    pub fn signed(&mut self, size: usize) -> i64 {
        let unused = 64 - 8 * size;
        (self.unsigned(size) as i64) << unused >> unused
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.unsigned(2)).map(|_| item(self)).collect()
    }
}

pub enum Constant {
    Unused,
    Text(String),
    Number(Value),
    /// A class or a string, by the index of its text.
    Named(usize),
    /// A class or a bootstrap method and a name-and-type, or a name and a descriptor.
    Pair(usize, usize),
    /// A method handle's kind and method.
    Handle(usize, usize),
}

pub struct Handler {
    pub start: usize,
    pub end: usize,
    pub target: usize,
    /// A constant's index; 0 catches everything.
    pub class: usize,
}

/// A field or a method. Only the latter has code.
#[derive(Default)]
pub struct Member {
    pub name: String,
    pub descriptor: String,
    pub locals: usize,
    pub code: Vec<u8>,
    pub handlers: Vec<Handler>,
}

#[derive(Default)]
pub struct Class {
    pub name: String,
    /// The superclass, then the interfaces.
    pub supertypes: Vec<String>,
    pub constants: Vec<Constant>,
    pub members: Vec<Member>,
    /// The static arguments of each bootstrap method.
    bootstraps: Vec<Vec<usize>>,
}

impl Class {
    pub fn parse(bytes: &[u8]) -> Class {
        let (file, mut class) = (&mut Reader(&bytes[8..]), Class::default());
        let count = file.unsigned(2);
        class.constants.push(Constant::Unused);
        while class.constants.len() < count {
            let tag = file.unsigned(1);
            class.constants.push(match tag {
                1 => {
                    let length = file.unsigned(2);
                    Constant::Text(String::from_utf8_lossy(file.take(length)).into())
                }
                3 => Constant::Number(Value::Int(file.signed(4) as i32)),
                4 => Constant::Number(Value::Float(f32::from_bits(file.unsigned(4) as u32))),
                5 => Constant::Number(Value::Long(file.signed(8))),
                6 => Constant::Number(Value::Double(f64::from_bits(file.unsigned(8) as u64))),
                7 | 8 => Constant::Named(file.unsigned(2)),
                9..=12 | 18 => Constant::Pair(file.unsigned(2), file.unsigned(2)),
                15 => Constant::Handle(file.unsigned(1), file.unsigned(2)),
                _ => panic!("the model has no constant of tag {tag}"),
            });
            if matches!(tag, 5 | 6) {
                class.constants.push(Constant::Unused);
            }
        }
        let [_flags, name, superclass] = [(); 3].map(|()| file.unsigned(2));
        class.name = class.text(name).into();
        let supertypes = [superclass].into_iter().chain(file.list(|file| file.unsigned(2)));
        class.supertypes = supertypes.map(|index| class.text(index).into()).collect();
        class.members = [(); 2].iter().flat_map(|()| file.list(|file| class.parse_member(file))).collect();
        if let Some(mut body) = class.attribute(file, "BootstrapMethods") {
            class.bootstraps = body.list(|body| {
                let _method = body.unsigned(2);
                body.list(|body| body.unsigned(2))
            });
        }
        class
    }

    /// Reads a list of attributes, and gives the body of the wanted one.
    fn attribute<'a>(&self, file: &mut Reader<'a>, wanted: &str) -> Option<Reader<'a>> {
        let attributes = file.list(|file| {
            let (name, length) = (file.unsigned(2), file.unsigned(4));
            (self.text(name), Reader(file.take(length)))
        });
        attributes.into_iter().find_map(|(name, body)| (name == wanted).then_some(body))
    }

    fn parse_member(&self, file: &mut Reader) -> Member {
        let [_flags, name, descriptor] = [(); 3].map(|()| file.unsigned(2));
        let mut member = Member {
            name: self.text(name).into(),
            descriptor: self.text(descriptor).into(),
            ..Member::default()
        };
        if let Some(mut body) = self.attribute(file, "Code") {
            let [_stack, locals, length] = [2, 2, 4].map(|size| body.unsigned(size));
            (member.locals, member.code) = (locals, body.take(length).into());
            member.handlers = body.list(|body| {
                let [start, end, target, class] = [(); 4].map(|()| body.unsigned(2));
                Handler { start, end, target, class }
            });
        }
        member
    }

    pub fn text(&self, index: usize) -> &str {
        match &self.constants[index] {
            Constant::Text(text) => text,
            Constant::Named(index) => self.text(*index),
            _ => panic!("constant {index} has no text"),
        }
    }

    fn pair(&self, index: usize) -> (usize, usize) {
        match self.constants[index] {
            Constant::Pair(first, second) => (first, second),
            _ => panic!("constant {index} is no pair"),
        }
    }

    /// The class, name and descriptor of a reference to a member.
    pub fn reference(&self, index: usize) -> [&str; 3] {
        let (class, member) = self.pair(index);
        [class, self.pair(member).0, self.pair(member).1].map(|index| self.text(index))
    }

    /// The opcode and the method of the call that a dynamic call site is bound to (JVMS 5.4.3.5).
    pub fn binding(&self, site: usize) -> (usize, usize) {
        match self.constants[self.bootstraps[self.pair(site).0][0]] {
            Constant::Handle(5, method) => (0xb6, method),
            Constant::Handle(6, method) => (0xb8, method),
            Constant::Handle(9, method) => (0xb9, method),
            _ => panic!("call site {site} names no method"),
        }
    }
}
