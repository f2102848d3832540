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
    /// A class and a name-and-type, or a name and a descriptor.
    Pair(usize, usize),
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
    pub superclass: String,
    pub constants: Vec<Constant>,
    pub members: Vec<Member>,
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
                9..=12 => Constant::Pair(file.unsigned(2), file.unsigned(2)),
                _ => panic!("the model has no constant of tag {tag}"),
            });
            if matches!(tag, 5 | 6) {
                class.constants.push(Constant::Unused);
            }
        }
        let [_flags, name, superclass] = [(); 3].map(|()| file.unsigned(2));
        (class.name, class.superclass) = (class.text(name).into(), class.text(superclass).into());
        let _interfaces = file.list(|file| file.unsigned(2));
        class.members = [(); 2].iter().flat_map(|()| file.list(|file| class.parse_member(file))).collect();
        class
    }

    fn parse_member(&self, file: &mut Reader) -> Member {
        let [_flags, name, descriptor] = [(); 3].map(|()| file.unsigned(2));
        let mut member = Member {
            name: self.text(name).into(),
            descriptor: self.text(descriptor).into(),
            ..Member::default()
        };
        file.list(|file| {
            let (name, length) = (file.unsigned(2), file.unsigned(4));
            let body = &mut Reader(file.take(length));
            if self.text(name) == "Code" {
                let [_stack, locals, length] = [2, 2, 4].map(|size| body.unsigned(size));
                (member.locals, member.code) = (locals, body.take(length).into());
                member.handlers = body.list(|body| {
                    let [start, end, target, class] = [(); 4].map(|()| body.unsigned(2));
                    Handler { start, end, target, class }
                });
            }
        });
        member
    }

    pub fn text(&self, index: usize) -> &str {
        match &self.constants[index] {
            Constant::Text(text) => text,
            Constant::Named(index) => self.text(*index),
            _ => panic!("constant {index} has no text"),
        }
    }

    /// The class, name and descriptor of a reference to a member.
    pub fn reference(&self, index: usize) -> [&str; 3] {
        let pair = |index: usize| match self.constants[index] {
            Constant::Pair(first, second) => (first, second),
            _ => panic!("constant {index} is no pair"),
        };
        let (class, member) = pair(index);
        [class, pair(member).0, pair(member).1].map(|index| self.text(index))
    }
}
