//! The walk over one method: its tables, and the edges between its instructions.

use std::fmt;

use super::fault::{Checked, Fault};
use super::frame::{BAD_OPERAND, Frame, mismatch};
use super::handlers::{Catcher, Handlers};
use super::hierarchy::Hierarchy;
use super::stack_map::StackMap;
use super::types::Type;
use crate::bytecode::{self, try_decode};
use crate::{ClassImage, Code, Handler, descriptor};

/// Checks the methods of one class, one after another, reusing its buffers.
pub(super) struct Checker<'a, 'h> {
    pub image: &'a ClassImage,
    pub this: Type<'a>,
    pub hierarchy: &'h mut dyn Hierarchy<'a>,
    pub frame: Frame<'a>,
    pub pc: u32,
    /// Scratch space for a call's parameters.
    pub parameters: Vec<Type<'a>>,
    map: StackMap<'a>,
    is_instruction: Vec<bool>,
    handlers: Handlers<'a>,
}

/// A way into an instruction that has a frame in the stack map.
#[derive(Clone, Copy)]
enum Edge<'a> {
    FallThrough,
    Branch,
    Exception(Type<'a>),
}

impl<'a, 'h> Checker<'a, 'h> {
    pub fn new(image: &'a ClassImage, hierarchy: &'h mut dyn Hierarchy<'a>) -> Self {
        Self {
            image,
            this: Type::class(hierarchy.current_name()),
            hierarchy,
            frame: Frame::default(),
            pc: 0,
            parameters: Vec::new(),
            map: StackMap::default(),
            is_instruction: Vec::new(),
            handlers: Handlers::default(),
        }
    }

    pub fn check(&mut self, code: Code<'a>) -> Checked {
        self.prepare(code).and_then(|()| self.walk(code)).map_err(|fault| fault.at(code, self.pc))
    }

    /// Reads and checks the method's tables.
    pub fn prepare(&mut self, code: Code<'a>) -> Checked {
        self.find_instructions(code.bytes())?;
        self.read_handlers(code)?;
        for [start, length, ..] in code.variables() {
            if !self.is_range(start.into(), u32::from(start) + u32::from(length)) {
                return Err(Fault::malformed(format_args!("Illegal local variable table range at {start}")));
            }
        }
        let method = code.method();
        let is_unborn = method.is_constructor() && self.this != Type::OBJECT;
        let receiver = if is_unborn { Type::UninitializedThis } else { self.this };
        let parameters = descriptor::parameters(method.descriptor()).map(|it| Type::described(it.descriptor));
        let arguments = (!method.flags().is_static()).then_some(receiver).into_iter().chain(parameters);
        let entry = self.map.read(code, self.this, &self.is_instruction, arguments)?;
        self.map.restore(&entry, &mut self.frame);
        (self.frame.max_locals, self.frame.max_stack) = (code.max_locals().into(), code.max_stack().into());
        Ok(())
    }

    fn find_instructions(&mut self, code: &[u8]) -> Checked {
        self.is_instruction.clear();
        self.is_instruction.resize(code.len(), false);
        self.pc = 0;
        while let Some(is_instruction) = self.is_instruction.get_mut(self.pc as usize) {
            *is_instruction = true;
            self.pc += bytecode::length(code, self.pc).ok_or_else(bad_instruction)?;
        }
        self.pc = 0;
        Ok(())
    }

    /// Whether `start..end` holds whole instructions.
    fn is_range(&self, start: u32, end: u32) -> bool {
        let starts = |pc: u32| self.is_instruction.get(pc as usize) == Some(&true);
        starts(start) && (starts(end) || end as usize == self.is_instruction.len())
    }

    fn read_handlers(&mut self, code: Code<'a>) -> Checked {
        let mut table = Vec::with_capacity(code.handlers().len());
        for entry @ Handler { start, end, handler, catch_type } in code.handlers() {
            if !self.is_range(start, end) {
                return Err(Fault::malformed(format_args!("Illegal exception table range [{start}, {end})")));
            }
            if !self.is_range(handler, handler) {
                return Err(Fault::malformed(format_args!("Illegal exception table handler {handler}")));
            }
            let caught = catch_type.map_or(Ok(Type::THROWABLE), |index| self.class_at(index))?;
            let is_throwable = self.hierarchy.is_assignable(caught, Type::THROWABLE)?;
            require!(
                is_throwable,
                "Catch type is not a subclass of Throwable in exception handler {handler}"
            );
            table.push((entry, caught));
        }
        self.handlers.start(table);
        Ok(())
    }

    fn walk(&mut self, code: Code<'a>) -> Checked {
        let bytes = code.bytes();
        let (mut next_frame, mut falls_through) = (0, true);
        while (self.pc as usize) < bytes.len() {
            if self.map.frames.get(next_frame).is_some_and(|mapped| mapped.pc == self.pc) {
                if falls_through {
                    self.check_edge(Edge::FallThrough, self.pc)?;
                }
                self.map.restore(&self.map.frames[next_frame], &mut self.frame);
                next_frame += 1;
            } else {
                require!(falls_through, "Expecting a stack map frame");
            }
            self.check_handlers()?;
            let (instruction, next) = try_decode(bytes, self.pc).ok_or_else(bad_instruction)?;
            self.execute(code, instruction)?;
            falls_through = instruction.falls_through();
            self.pc = next;
        }
        require!(!falls_through, "Control flow falls through code end");
        Ok(())
    }

    /// Checks that the handlers of the current instruction accept the current locals.
    #[inline]
    pub fn check_handlers(&mut self) -> Checked {
        self.handlers.reach(self.pc, std::mem::take(&mut self.frame.has_new_locals));
        while let Some(Catcher { entry, caught, .. }) = self.handlers.next_unchecked() {
            self.check_edge(Edge::Exception(caught), entry.handler)?;
        }
        Ok(())
    }

    pub fn check_branch(&mut self, target: u32) -> Checked {
        self.check_edge(Edge::Branch, target)
    }

    /// Checks that the current frame is assignable to the one mapped at `target`.
    fn check_edge(&mut self, edge: Edge<'a>, target: u32) -> Checked {
        let shown = target as i32;
        let Some(mapped) = self.map.frame_at(target) else {
            return Err(Fault::unverifiable(format_args!(
                "Expecting a stackmap frame at branch target {shown}"
            )));
        };
        let rule = fmt::from_fn(|formatter| match edge {
            Edge::FallThrough => write!(formatter, "Instruction type does not match stack map"),
            Edge::Branch => write!(formatter, "Inconsistent stackmap frames at branch target {shown}"),
            Edge::Exception(_) => {
                write!(formatter, "Stack map does not match the one at exception handler {shown}")
            }
        });
        let stack = if let Edge::Exception(caught) = &edge {
            std::slice::from_ref(caught)
        } else {
            &self.frame.stack
        };
        let mapped_stack = self.map.stack(mapped);
        require!(
            stack.len() == mapped_stack.len(),
            "{rule}\nCurrent frame's stack size doesn't match stackmap."
        );
        let mut check = |area: &str, slot: usize, found, wanted| {
            let fits = self.hierarchy.is_assignable(found, wanted)?;
            require!(fits, "{rule}\nType {found} ({area}[{slot}]) is not assignable to {wanted}");
            Ok(())
        };
        for (slot, wanted) in self.map.locals(mapped) {
            check("locals", slot, self.frame.local(slot), wanted)?;
        }
        for (slot, (&found, &wanted)) in stack.iter().zip(mapped_stack).enumerate() {
            check("stack", slot, found, wanted)?;
        }
        let keeps_duty = mapped.is_this_uninitialized || !self.frame.is_this_uninitialized;
        require!(keeps_duty, "{rule}\nCurrent frame's flags are not assignable to stack map frame's.");
        Ok(())
    }

    /// Pops a value that must be assignable to `wanted`, and returns its own type.
    #[inline]
    pub fn pop_as(&mut self, wanted: Type<'a>) -> Checked<Type<'a>> {
        let found = self.frame.pop_slots(wanted.slots())?;
        self.check_assignable(BAD_OPERAND, found, wanted)?;
        Ok(found)
    }

    #[inline]
    pub fn check_assignable(&mut self, rule: &str, found: Type<'a>, wanted: Type<'a>) -> Checked {
        if self.hierarchy.is_assignable(found, wanted)? { Ok(()) } else { Err(mismatch(rule, found, wanted)) }
    }

    /// The type that the `Class` constant at `index` names.
    pub fn class_at(&self, index: u16) -> Checked<Type<'a>> {
        self.image.class_name(index).map(|name| self.named(name)).ok_or_else(|| self.bad_constant(index))
    }

    pub fn named(&self, name: &'a [u8]) -> Type<'a> {
        Type::named(name, self.image, self.this)
    }

    #[cold]
    pub fn bad_constant(&self, index: u16) -> Fault {
        let class = descriptor::external_name(self.image.name());
        let exists = (1..self.image.constant_count()).contains(&index);
        let what = if exists { "type at constant pool entry" } else { "constant pool index" };
        Fault::unverifiable(format_args!("Illegal {what} {index} in class {class}"))
    }
}

pub(super) fn bad_instruction() -> Fault {
    Fault::unverifiable(format_args!("Bad instruction"))
}
