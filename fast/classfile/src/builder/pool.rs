//! A constant pool under construction.

use rustc_hash::FxHashMap;

use super::{Table, words};
use crate::image::constant::tag;
use crate::{ReferenceKind, mutf8};

/// Each method returns the index of a constant, which is added unless it is there already.
#[derive(Clone, Debug, Default)]
pub struct PoolBuilder {
    constants: Table,
    indexes: FxHashMap<Vec<u8>, u16>,
    pub(super) bootstrap_methods: Table,
}

impl PoolBuilder {
    /// Any tag with any body.
    pub fn raw(&mut self, tag: u8, body: &[u8]) -> u16 {
        *self.indexes.entry([&[tag], body].concat()).or_insert_with_key(|entry| {
            let index = 1 + self.constants.push(&[entry]);
            self.constants.count += u16::from(matches!(tag, tag::LONG | tag::DOUBLE));
            index
        })
    }

    pub fn utf8(&mut self, text: &str) -> u16 {
        let bytes = mutf8::from_str(text);
        self.raw(tag::UTF8, &[words(&[bytes.len() as u16]), bytes].concat())
    }

    pub fn int(&mut self, value: i32) -> u16 {
        self.raw(tag::INTEGER, &value.to_be_bytes())
    }

    pub fn float(&mut self, value: f32) -> u16 {
        self.raw(tag::FLOAT, &value.to_be_bytes())
    }

    pub fn long(&mut self, value: i64) -> u16 {
        self.raw(tag::LONG, &value.to_be_bytes())
    }

    pub fn double(&mut self, value: f64) -> u16 {
        self.raw(tag::DOUBLE, &value.to_be_bytes())
    }

    pub fn class(&mut self, name: &str) -> u16 {
        self.of_texts(tag::CLASS, &[name])
    }

    pub fn string(&mut self, text: &str) -> u16 {
        self.of_texts(tag::STRING, &[text])
    }

    pub fn method_type(&mut self, descriptor: &str) -> u16 {
        self.of_texts(tag::METHOD_TYPE, &[descriptor])
    }

    pub fn name_and_type(&mut self, name: &str, descriptor: &str) -> u16 {
        self.of_texts(tag::NAME_AND_TYPE, &[name, descriptor])
    }

    pub fn field_ref(&mut self, class: &str, name: &str, descriptor: &str) -> u16 {
        self.member(tag::FIELD_REF, class, name, descriptor)
    }

    pub fn method_ref(&mut self, class: &str, name: &str, descriptor: &str) -> u16 {
        self.member(tag::METHOD_REF, class, name, descriptor)
    }

    pub fn interface_method_ref(&mut self, class: &str, name: &str, descriptor: &str) -> u16 {
        self.member(tag::INTERFACE_METHOD_REF, class, name, descriptor)
    }

    pub fn method_handle(&mut self, kind: ReferenceKind, reference: u16) -> u16 {
        self.raw(tag::METHOD_HANDLE, &[vec![kind as u8], words(&[reference])].concat())
    }

    /// Adds an entry to `BootstrapMethods`, for [`dynamic`](Self::dynamic) and
    /// [`invoke_dynamic`](Self::invoke_dynamic).
    pub fn bootstrap_method(&mut self, handle: u16, arguments: &[u16]) -> u16 {
        self.bootstrap_methods.push(&[&words(&[handle, arguments.len() as u16]), &words(arguments)])
    }

    pub fn dynamic(&mut self, bootstrap: u16, name: &str, descriptor: &str) -> u16 {
        self.named(tag::DYNAMIC, bootstrap, name, descriptor)
    }

    pub fn invoke_dynamic(&mut self, bootstrap: u16, name: &str, descriptor: &str) -> u16 {
        self.named(tag::INVOKE_DYNAMIC, bootstrap, name, descriptor)
    }

    fn of_texts(&mut self, tag: u8, texts: &[&str]) -> u16 {
        let indexes: Vec<u16> = texts.iter().map(|text| self.utf8(text)).collect();
        self.raw(tag, &words(&indexes))
    }

    fn member(&mut self, tag: u8, class: &str, name: &str, descriptor: &str) -> u16 {
        let class = self.class(class);
        self.named(tag, class, name, descriptor)
    }

    fn named(&mut self, tag: u8, owner: u16, name: &str, descriptor: &str) -> u16 {
        let name_and_type = self.name_and_type(name, descriptor);
        self.raw(tag, &words(&[owner, name_and_type]))
    }

    pub(super) fn encode(self) -> Vec<u8> {
        Table { count: self.constants.count + 1, ..self.constants }.encode()
    }
}
