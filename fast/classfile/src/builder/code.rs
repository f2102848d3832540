//! A method's code under construction.

use super::{PoolBuilder, Table, words};
use crate::bytecode::opcode::*;
use crate::bytecode::{Assembler, Label};
use crate::{Kind, descriptor};

/// `max_stack` and `max_locals`, unless [`CodeBuilder::limits`] says otherwise.
const DEFAULT_LIMIT: u16 = 16;

/// A type in a stack map frame (JVMS 4.7.4). A long or double is one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameType<'a> {
    Top,
    Int,
    Float,
    Double,
    Long,
    Null,
    UninitializedThis,
    Object(&'a str),
    /// The result of the `new` at this pc.
    Uninitialized(u16),
}

#[derive(Debug)]
pub struct CodeBuilder<'a> {
    pub pool: &'a mut PoolBuilder,
    assembler: Assembler,
    limits: [u16; 2],
    handlers: Vec<([Label; 3], u16)>,
    lines: Table,
    frames: Table,
    /// The lowest pc that the next frame may have.
    next_frame_pc: u32,
    attributes: Table,
}

impl<'a> CodeBuilder<'a> {
    pub(super) fn new(pool: &'a mut PoolBuilder) -> Self {
        Self {
            pool,
            assembler: Assembler::default(),
            limits: [DEFAULT_LIMIT; 2],
            handlers: Vec::new(),
            lines: Table::default(),
            frames: Table::default(),
            next_frame_pc: 0,
            attributes: Table::default(),
        }
    }

    /// Sets the limits, which are 16 otherwise.
    pub fn limits(&mut self, max_stack: u16, max_locals: u16) -> &mut Self {
        self.limits = [max_stack, max_locals];
        self
    }

    pub fn pc(&self) -> u32 {
        self.assembler.pc()
    }

    /// A new label, to be bound later.
    pub fn label(&mut self) -> Label {
        self.assembler.label()
    }

    pub fn bind(&mut self, label: Label) -> &mut Self {
        self.assembler.bind(label);
        self
    }

    /// A new label, bound here.
    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    pub fn op(&mut self, opcode: u8) -> &mut Self {
        self.ops(&[opcode])
    }

    /// Any bytes.
    pub fn ops(&mut self, bytes: &[u8]) -> &mut Self {
        self.assembler.bytes(bytes);
        self
    }

    /// An opcode with a 16-bit operand.
    pub fn op_with(&mut self, opcode: u8, operand: u16) -> &mut Self {
        self.op(opcode).ops(&operand.to_be_bytes())
    }

    pub fn int(&mut self, value: i32) -> &mut Self {
        match value {
            -1..=5 => self.op(ICONST_0.wrapping_add_signed(value as i8)),
            -0x80..=0x7f => self.ops(&[BIPUSH, value as u8]),
            -0x8000..=0x7fff => self.op_with(SIPUSH, value as u16),
            _ => self.constant(LDC_W, |pool| pool.int(value)),
        }
    }

    pub fn long(&mut self, value: i64) -> &mut Self {
        self.constant(LDC2_W, |pool| pool.long(value))
    }

    pub fn float(&mut self, value: f32) -> &mut Self {
        self.constant(LDC_W, |pool| pool.float(value))
    }

    pub fn double(&mut self, value: f64) -> &mut Self {
        self.constant(LDC2_W, |pool| pool.double(value))
    }

    pub fn string(&mut self, text: &str) -> &mut Self {
        self.constant(LDC_W, |pool| pool.string(text))
    }

    /// An opcode whose operand is the constant that `add` returns.
    pub fn constant(&mut self, opcode: u8, add: impl FnOnce(&mut PoolBuilder) -> u16) -> &mut Self {
        let index = add(self.pool);
        self.op_with(opcode, index)
    }

    pub fn load(&mut self, kind: Kind, local: u16) -> &mut Self {
        self.local(ILOAD + kind as u8, local)
    }

    pub fn store(&mut self, kind: Kind, local: u16) -> &mut Self {
        self.local(ISTORE + kind as u8, local)
    }

    fn local(&mut self, opcode: u8, local: u16) -> &mut Self {
        match u8::try_from(local) {
            Ok(local) => self.ops(&[opcode, local]),
            Err(_) => self.op(WIDE).op_with(opcode, local),
        }
    }

    pub fn increment(&mut self, local: u16, delta: i16) -> &mut Self {
        match (u8::try_from(local), i8::try_from(delta)) {
            (Ok(local), Ok(delta)) => self.ops(&[IINC, local, delta as u8]),
            _ => self.op(WIDE).op_with(IINC, local).ops(&delta.to_be_bytes()),
        }
    }

    pub fn branch(&mut self, opcode: u8, target: Label) -> &mut Self {
        self.assembler.branch(opcode, target);
        self
    }

    /// A `tableswitch` if there are keys and they are consecutive, else a `lookupswitch`.
    pub fn switch(&mut self, default: Label, cases: &[(i32, Label)]) -> &mut Self {
        self.assembler.switch(default, cases);
        self
    }

    /// `new`, `anewarray`, `checkcast`, `instanceof` or `ldc_w`.
    pub fn class_op(&mut self, opcode: u8, class: &str) -> &mut Self {
        self.constant(opcode, |pool| pool.class(class))
    }

    pub fn field(&mut self, opcode: u8, class: &str, name: &str, descriptor: &str) -> &mut Self {
        self.constant(opcode, |pool| pool.field_ref(class, name, descriptor))
    }

    /// `invokevirtual`, `invokespecial` or `invokestatic` of a class's method, or `invokeinterface`.
    pub fn invoke(&mut self, opcode: u8, class: &str, name: &str, descriptor: &str) -> &mut Self {
        if opcode != INVOKEINTERFACE {
            return self.constant(opcode, |pool| pool.method_ref(class, name, descriptor));
        }
        let slots = 1 + descriptor::parameter_slots(descriptor.as_bytes());
        self.constant(opcode, |pool| pool.interface_method_ref(class, name, descriptor))
            .ops(&[slots as u8, 0])
    }

    pub fn invoke_dynamic(&mut self, bootstrap: u16, name: &str, descriptor: &str) -> &mut Self {
        self.constant(INVOKEDYNAMIC, |pool| pool.invoke_dynamic(bootstrap, name, descriptor)).ops(&[0, 0])
    }

    /// Adds to the exception table.
    pub fn handler(
        &mut self,
        start: Label,
        end: Label,
        handler: Label,
        catch_type: Option<&str>,
    ) -> &mut Self {
        self.handlers.push(([start, end, handler], catch_type.map_or(0, |name| self.pool.class(name))));
        self
    }

    /// Starts a source line here.
    pub fn line(&mut self, line: u16) -> &mut Self {
        self.lines.push(&[&words(&[self.assembler.pc() as u16, line])]);
        self
    }

    /// Adds a stack map frame for the next instruction.
    pub fn frame(&mut self, locals: &[FrameType<'_>], stack: &[FrameType<'_>]) -> &mut Self {
        const FULL_FRAME: u8 = 255;
        let pc = self.pc();
        let delta = pc - std::mem::replace(&mut self.next_frame_pc, pc + 1);
        let (locals, stack) = (self.frame_types(locals), self.frame_types(stack));
        self.frames.push(&[&[FULL_FRAME], &words(&[delta as u16]), &locals, &stack]);
        self
    }

    fn frame_types(&mut self, types: &[FrameType<'_>]) -> Vec<u8> {
        let mut table = Table::default();
        for frame_type in types {
            let (tag, operand) = match *frame_type {
                FrameType::Top => (0, None),
                FrameType::Int => (1, None),
                FrameType::Float => (2, None),
                FrameType::Double => (3, None),
                FrameType::Long => (4, None),
                FrameType::Null => (5, None),
                FrameType::UninitializedThis => (6, None),
                FrameType::Object(name) => (7, Some(self.pool.class(name))),
                FrameType::Uninitialized(pc) => (8, Some(pc)),
            };
            table.push(&[&[tag], &words(operand.as_slice())]);
        }
        table.encode()
    }

    /// Adds any attribute, such as a `StackMapTable` that is already encoded.
    pub fn attribute(&mut self, name: &str, body: &[u8]) -> &mut Self {
        self.attributes.push_attribute(self.pool, name, body);
        self
    }

    pub(super) fn finish(mut self) -> Vec<u8> {
        let code = self.assembler.finish().expect("every branch reaches its target");
        let mut handlers = Table::default();
        for (labels, catch_type) in self.handlers {
            handlers.push(&[
                &words(&labels.map(|label| self.assembler.pc_of(label) as u16)),
                &words(&[catch_type]),
            ]);
        }
        self.attributes.push_table(self.pool, "LineNumberTable", &self.lines);
        self.attributes.push_table(self.pool, "StackMapTable", &self.frames);
        let length = (code.len() as u32).to_be_bytes().into();
        [words(&self.limits), length, code, handlers.encode(), self.attributes.encode()].concat()
    }
}
