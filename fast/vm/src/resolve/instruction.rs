//! `RuntimeCall::Link`: fills the [link table](abi::link) for one instruction.

use std::sync::atomic::Ordering;

use abi::link::{CallLink, field};
use classfile::bytecode::{Instruction, InvokeKind};

use super::{Resolver, Target};
use crate::class::LowArena;
use crate::{Class, ClassRef, Field, MethodRef, Result, Scope, error, vm};

/// One instruction that is being linked.
#[derive(Clone, Copy)]
pub(super) struct Site<'s> {
    resolver: Resolver<'s>,
    method: MethodRef,
    bytecode_index: u32,
    opcode: u8,
}

pub(crate) fn link_instruction(cx: &Scope, method: MethodRef, bytecode_index: u32) -> Result<u64> {
    let (resolver, from) = (Resolver::loading(cx), method.edition());
    let site = Site::new(resolver, method, bytecode_index);
    let class = match method.instruction(bytecode_index).0 {
        Instruction::GetField(index) | Instruction::PutField(index) => return site.instance_field(index),
        Instruction::GetStatic(index) => return site.static_field(index, field::GET_STATIC),
        Instruction::PutStatic(index) => return site.static_field(index, field::PUT_STATIC),
        Instruction::Invoke(InvokeKind::Static, index) => return site.static_call(index),
        Instruction::Invoke(kind, index) => return site.instance_call(index, kind),
        Instruction::InvokeDynamic(index) => return resolver.call_site(method, bytecode_index, index),
        Instruction::Ldc(index) => return resolver.constant_cell(from, index).map(u64::from),
        Instruction::New(index) => {
            let class = resolver.class_at(from, index)?;
            if !class.is_concrete() || class.is_array() {
                return Err(cx.throw(error::INSTANTIATION, class.to_string()));
            }
            class.initialize(cx).map(|()| class)?
        }
        Instruction::NewArray(ty) => Class::primitive(Some(ty)).array_class(cx)?,
        Instruction::NewReferenceArray(index) => resolver.class_at(from, index)?.array_class(cx)?,
        Instruction::NewMultiArray { class: index, .. }
        | Instruction::CheckCast(index)
        | Instruction::InstanceOf(index) => resolver.class_at(from, index)?,
        other => unreachable!("{other:?} needs no linking"),
    };
    Ok(class.word().into())
}

fn field_entry(field: Field, permissions: u32) -> u64 {
    let volatile = if field.flags.is_volatile() { field::VOLATILE } else { 0 };
    let base = if field.is_static() { field.holder.header().mirror } else { 0 };
    u64::from(base) << 32
        | u64::from(
            permissions
                | volatile
                | (field.ty as u32) << field::TYPE_SHIFT
                | field.offset << field::OFFSET_SHIFT,
        )
}

impl<'s> Site<'s> {
    pub(super) fn new(resolver: Resolver<'s>, method: MethodRef, bytecode_index: u32) -> Self {
        let opcode = method.code().expect("the method has code").bytes()[bytecode_index as usize];
        Self { resolver, method, bytecode_index, opcode }
    }

    fn entry(self, index: u16) -> &'static abi::link::LinkEntry {
        &self.method.edition().links[usize::from(index)]
    }

    fn instance_field(self, index: u16) -> Result<u64> {
        let field = self.resolver.field_at(self.method, self.bytecode_index)?;
        let store = match (field.flags.is_final(), field.holder == self.method.class()) {
            (false, _) => field::PUT_FIELD,
            (true, true) => field::PUT_FINAL_FIELD,
            (true, false) => 0,
        };
        let entry = field_entry(field, field::GET_FIELD | store);
        self.entry(index).store(entry, Ordering::Release);
        Ok(entry)
    }

    fn static_field(self, index: u16, permission: u32) -> Result<u64> {
        let resolve = || {
            let field = self.resolver.field_at(self.method, self.bytecode_index)?;
            let store = if field.flags.is_final() { 0 } else { field::PUT_STATIC };
            Ok((field.holder, field_entry(field, field::GET_STATIC | store)))
        };
        // Whether a final field may be stored depends on the method, so that is checked every time.
        let is_shared = |entry: u64| entry & u64::from(permission) != 0;
        Ok(self.static_member(index, resolve, is_shared)? | u64::from(permission))
    }

    fn static_call(self, index: u16) -> Result<u64> {
        let resolve = || {
            let target = self.resolver.call_at(self.method, self.bytecode_index)?;
            Ok((target.method.class(), self.call_link(target)?.into()))
        };
        self.static_member(index, resolve, |_| true)
    }

    /// Initializes the member's class. Other threads must not pass while that is going on, so until it is
    /// over the entry is withheld.
    fn static_member(
        self,
        index: u16,
        resolve: impl FnOnce() -> Result<(ClassRef, u64)>,
        is_shared: impl Fn(u64) -> bool,
    ) -> Result<u64> {
        let (linkage, key) = (&self.method.edition().linkage, (index, self.opcode));
        let withheld = linkage.lock().withheld.get(&key).copied();
        let (holder, entry) = withheld.map_or_else(resolve, Ok)?;
        let initialized = holder.initialize(self.resolver.cx);
        if holder.is_initialized() {
            self.entry(index).store(entry, Ordering::Release);
            withheld.inspect(|_| _ = linkage.lock().withheld.remove(&key));
        } else if withheld.is_none() && is_shared(entry) {
            linkage.lock().withheld.insert(key, (holder, entry));
        }
        initialized.map(|()| entry)
    }

    fn instance_call(self, index: u16, kind: InvokeKind) -> Result<u64> {
        let link = self.call_link(self.resolver.call_at(self.method, self.bytecode_index)?)?;
        let shift = if kind == InvokeKind::Special { 32 } else { 0 };
        let publish = |entry: u64| ((entry >> shift) as u32 == 0).then_some(entry | u64::from(link) << shift);
        // A link that lost the race is as good as the winner.
        self.entry(index).fetch_update(Ordering::Release, Ordering::Relaxed, publish).ok();
        Ok(link.into())
    }

    pub(super) fn call_link(self, target: Target<'_>) -> Result<u32> {
        let (from, callee) = (self.method.class(), target.method);
        let shape = callee.shape();
        let mut linkage = self.method.edition().linkage.lock();
        // An adapter is in a hidden class, which nothing else need hold.
        if !callee.class().is_strong() && callee.class() != from {
            linkage.hold(Some(callee.class().mirror(self.resolver.cx)));
        }
        let appendix = target.appendix.map_or(0, |appendix| linkage.hold(Some(appendix)));
        drop(linkage);
        let link = vm().stubs.call_stub(shape).map(|call_stub| CallLink {
            opcode: self.opcode,
            dispatch: target.dispatch,
            argument_slots: (shape.slots() - usize::from(target.appendix.is_some())) as u16,
            method: callee.address(),
            table_offset: callee.header().table_offset,
            interface: callee.class().word(),
            receiver_bound: target.receiver_bound.map_or(0, Class::word),
            appendix,
            call_stub,
        });
        link.and_then(|link| from.arena().put(link))
            .map(LowArena::address_of)
            .ok_or_else(|| self.resolver.exhausted())
    }
}
