//! Assembles class files for tests and fuzzers. Nothing is checked, so bad classes can be made too.
//!
//! ```
//! use scorch_classfile::builder::ClassBuilder;
//! use scorch_classfile::bytecode::opcode::*;
//! use scorch_classfile::AccessFlags;
//!
//! let mut class = ClassBuilder::new("p/Twice");
//! class.method(AccessFlags::STATIC, "twice", "(I)I", |code| {
//!     code.op(ILOAD_0).int(2).ops(&[IMUL, IRETURN]);
//! });
//! assert_eq!(class.image().method(0).name(), b"twice");
//! ```

mod code;
mod pool;

pub use code::{CodeBuilder, FrameType};
pub use pool::PoolBuilder;

pub use crate::bytecode::Label;
use crate::{AccessFlags, ClassImage, ParseOptions};

/// The big-endian bytes of `numbers`, for the bodies of attributes.
pub fn words(numbers: &[u16]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_be_bytes()).collect()
}

/// Encoded entries, which are written after their count.
#[derive(Clone, Debug, Default)]
struct Table {
    count: u16,
    bytes: Vec<u8>,
}

impl Table {
    /// Returns the entry's index.
    fn push(&mut self, parts: &[&[u8]]) -> u16 {
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
        self.count += 1;
        self.count - 1
    }

    fn push_attribute(&mut self, pool: &mut PoolBuilder, name: &str, body: &[u8]) {
        self.push(&[&words(&[pool.utf8(name)]), &(body.len() as u32).to_be_bytes(), body]);
    }

    /// Adds `table` as an attribute, unless it is empty.
    fn push_table(&mut self, pool: &mut PoolBuilder, name: &str, table: &Self) {
        if table.count != 0 {
            self.push_attribute(pool, name, &table.encode());
        }
    }

    fn encode(&self) -> Vec<u8> {
        [&words(&[self.count])[..], &self.bytes].concat()
    }
}

/// A class under construction. It starts as a public subclass of `Object` of version 61.
#[derive(Clone, Debug)]
pub struct ClassBuilder {
    pub pool: PoolBuilder,
    version: [u16; 2],
    flags: AccessFlags,
    name: String,
    super_name: Option<String>,
    interfaces: Table,
    fields: Table,
    methods: Table,
    attributes: Table,
}

impl ClassBuilder {
    pub fn new(name: &str) -> Self {
        const OBJECT: &str = "java/lang/Object";
        Self {
            pool: PoolBuilder::default(),
            version: [0, 61],
            flags: AccessFlags::PUBLIC | AccessFlags::SUPER,
            name: name.into(),
            super_name: (name != OBJECT).then(|| OBJECT.into()),
            interfaces: Table::default(),
            fields: Table::default(),
            methods: Table::default(),
            attributes: Table::default(),
        }
    }

    pub fn version(&mut self, major: u16, minor: u16) -> &mut Self {
        self.version = [minor, major];
        self
    }

    pub fn flags(&mut self, flags: AccessFlags) -> &mut Self {
        self.flags = flags;
        self
    }

    pub fn extends(&mut self, name: &str) -> &mut Self {
        self.super_name = Some(name.into());
        self
    }

    pub fn implements(&mut self, name: &str) -> &mut Self {
        self.interfaces.push(&[&words(&[self.pool.class(name)])]);
        self
    }

    pub fn attribute(&mut self, name: &str, body: &[u8]) -> &mut Self {
        self.attributes.push_attribute(&mut self.pool, name, body);
        self
    }

    /// Adds a field and returns its index.
    pub fn field(&mut self, flags: AccessFlags, name: &str, descriptor: &str) -> u16 {
        self.field_with(flags, name, descriptor, &[])
    }

    /// Adds a field with attributes, each a name and a body.
    pub fn field_with(
        &mut self,
        flags: AccessFlags,
        name: &str,
        descriptor: &str,
        attributes: &[(&str, &[u8])],
    ) -> u16 {
        let field = self.member(flags, name, descriptor, attributes);
        self.fields.push(&[&field])
    }

    /// Adds a method whose code `write` writes, and returns its index.
    pub fn method(
        &mut self,
        flags: AccessFlags,
        name: &str,
        descriptor: &str,
        write: impl FnOnce(&mut CodeBuilder<'_>),
    ) -> u16 {
        let code = self.code(write);
        self.method_with(flags, name, descriptor, &[("Code", &code)])
    }

    /// Adds a method with just these attributes: none for an abstract or native one.
    pub fn method_with(
        &mut self,
        flags: AccessFlags,
        name: &str,
        descriptor: &str,
        attributes: &[(&str, &[u8])],
    ) -> u16 {
        let method = self.member(flags, name, descriptor, attributes);
        self.methods.push(&[&method])
    }

    /// The body of a `Code` attribute.
    pub fn code(&mut self, write: impl FnOnce(&mut CodeBuilder<'_>)) -> Vec<u8> {
        let mut code = CodeBuilder::new(&mut self.pool);
        write(&mut code);
        code.finish()
    }

    fn member(
        &mut self,
        flags: AccessFlags,
        name: &str,
        descriptor: &str,
        attributes: &[(&str, &[u8])],
    ) -> Vec<u8> {
        let mut table = Table::default();
        attributes.iter().for_each(|(name, body)| table.push_attribute(&mut self.pool, name, body));
        [words(&[flags.bits(), self.pool.utf8(name), self.pool.utf8(descriptor)]), table.encode()].concat()
    }

    /// The class file.
    pub fn build(&self) -> Vec<u8> {
        let (mut pool, mut attributes) = (self.pool.clone(), self.attributes.clone());
        attributes.push_table(&mut pool, "BootstrapMethods", &self.pool.bootstrap_methods);
        let super_class = self.super_name.as_ref().map_or(0, |name| pool.class(name));
        let identity = words(&[self.flags.bits(), pool.class(&self.name), super_class]);
        let tables = [&self.interfaces, &self.fields, &self.methods, &attributes].map(Table::encode).concat();
        [words(&[0xcafe, 0xbabe]), words(&self.version), pool.encode(), identity, tables].concat()
    }

    /// The parsed class.
    ///
    /// # Panics
    /// If it is malformed.
    pub fn image(&self) -> ClassImage {
        ClassImage::parse(&self.build(), ParseOptions::default()).unwrap_or_else(|error| panic!("{error}"))
    }
}
