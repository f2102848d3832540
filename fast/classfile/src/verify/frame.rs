//! The types in a frame at one instruction, and the operations on them that need no other class.

use super::fault::{Checked, Fault};
use super::types::Type;
use crate::Kind;
use crate::bytecode::Shuffle;

pub(super) const BAD_OPERAND: &str = "Bad type on operand stack";

#[derive(Default)]
pub(super) struct Frame<'a> {
    /// Those past the end are `Top`.
    pub locals: Vec<Type<'a>>,
    pub stack: Vec<Type<'a>>,
    /// Whether a constructor has yet to call another.
    pub is_this_uninitialized: bool,
    /// Whether the locals have changed since they were last checked against the handlers.
    pub has_new_locals: bool,
    pub max_locals: usize,
    pub max_stack: usize,
}

#[cold]
pub(super) fn mismatch(rule: &str, found: Type<'_>, wanted: impl std::fmt::Display) -> Fault {
    Fault::unverifiable(format_args!("{rule}\nType {found} is not assignable to {wanted}"))
}

fn check_kind(rule: &str, found: Type<'_>, kind: Kind) -> Checked {
    match kind {
        _ if found.kind() == Some(kind) => Ok(()),
        Kind::Reference => Err(mismatch(rule, found, "reference type")),
        _ => Err(mismatch(rule, found, Type::of(kind))),
    }
}

impl<'a> Frame<'a> {
    pub fn local(&self, slot: usize) -> Type<'a> {
        self.locals.get(slot).copied().unwrap_or(Type::Top)
    }

    /// The type of a local, which must be of this kind.
    pub fn load(&self, kind: Kind, local: u16) -> Checked<Type<'a>> {
        require!(usize::from(local) + kind.slots() <= self.max_locals, "Illegal local variable number");
        let found = self.local(local.into());
        check_kind("Bad local variable type", found, kind)?;
        Ok(found)
    }

    pub fn store(&mut self, local: u16, value: Type<'a>) -> Checked {
        let (slot, end) = (usize::from(local), usize::from(local) + value.slots());
        require!(end <= self.max_locals, "Local variable table overflow");
        if self.locals.len() < end {
            self.locals.resize(end, Type::Top);
        }
        self.locals[end - 1] = Type::Top;
        self.locals[slot] = value;
        if let Some(torn @ (Type::Long | Type::Double)) = self.locals[..slot].last_mut() {
            *torn = Type::Top;
        }
        self.has_new_locals = true;
        Ok(())
    }

    #[inline]
    pub fn push(&mut self, value: Type<'a>) -> Checked {
        self.stack.push(value);
        if value.slots() == 2 {
            self.stack.push(Type::Top);
        }
        self.check_depth()
    }

    fn check_depth(&self) -> Checked {
        require!(self.stack.len() <= self.max_stack, "Operand stack overflow");
        Ok(())
    }

    /// Pops so many slots and returns the deepest.
    #[inline]
    pub fn pop_slots(&mut self, slots: usize) -> Checked<Type<'a>> {
        let base = self.base_of(slots)?;
        let deepest = self.stack[base];
        self.stack.truncate(base);
        Ok(deepest)
    }

    fn base_of(&self, slots: usize) -> Checked<usize> {
        require!(slots <= self.stack.len(), "Operand stack underflow");
        Ok(self.stack.len() - slots)
    }

    /// Pops any value of this kind. An uninitialized object is a reference.
    #[inline]
    pub fn pop(&mut self, kind: Kind) -> Checked<Type<'a>> {
        let found = self.pop_slots(kind.slots())?;
        check_kind(BAD_OPERAND, found, kind)?;
        Ok(found)
    }

    pub fn shuffle(&mut self, shuffle: Shuffle) -> Checked {
        let popped = shuffle.effect().0;
        let slots = &self.stack[self.base_of(popped)?..];
        // The slots are one or two groups, each of which must be made of whole values.
        let upper = if matches!(shuffle, Shuffle::DupX1 | Shuffle::DupX2 | Shuffle::Swap) { 1 } else { 2 };
        let (lower, upper) = slots.split_at(popped.saturating_sub(upper));
        for group in [lower, upper] {
            let is_whole =
                matches!(group, [Type::Long | Type::Double, Type::Top]) || !group.contains(&Type::Top);
            require!(is_whole, "{BAD_OPERAND}\nThe instruction would split a value or move an unusable one");
        }
        shuffle.apply(&mut self.stack);
        self.check_depth()
    }

    /// Gives every copy of a value a new type.
    pub fn replace(&mut self, old: Type<'a>, new: Type<'a>) {
        for slot in self.locals.iter_mut().filter(|slot| **slot == old) {
            *slot = new;
            self.has_new_locals = true;
        }
        self.stack.iter_mut().filter(|slot| **slot == old).for_each(|slot| *slot = new);
    }
}
