//! Instructions that are not linked yet. Either they are taken to be unreached, or they do what the
//! interpreter does: read the class's link table, and call the runtime if the entry is empty.

use abi::body::Speculation;
use abi::link::{self, Dispatch, field};
use abi::runtime::RuntimeCall;
use abi::{BasicType, Kind, Symbol, class, method};
use classfile::bytecode::InvokeKind;
use ir::{Access, Alias, Binary, Condition, Op, Order, Storage, Value};

use super::frame::Values;
use super::merges::RARELY;
use super::{Parser, Step};

/// The access to data that the VM publishes while the code runs. What is reached through an address in it needs
/// no fence on either ISA.
const fn published(storage: Storage, offset: i32) -> Access {
    Access::at(storage, offset, Alias::Vm).ordered(Order::Opaque)
}

impl Parser<'_, '_, '_> {
    /// Ends the path if it may be assumed that what has not been linked so far never will be.
    pub(super) fn bet_on_unreached(&mut self) -> Step {
        if self.may_bet_on_unlinked() { self.deoptimize(Speculation::Unlinked) } else { Ok(()) }
    }

    pub(super) fn may_bet_on_unlinked(&self) -> bool {
        let has_run = self.frames[0].unit.profile.is_some();
        has_run && self.may_bet(Speculation::Unlinked)
    }

    /// The constant-pool entry's link, from `offset` bytes into it.
    fn link_entry(&mut self, index: u16, storage: Storage, offset: i32) -> Value {
        let links = self.folder.symbol(Symbol::Links(self.frame().unit.facts.class));
        self.load(published(storage, 8 * i32::from(index) + offset), &[links])
    }

    fn link(&mut self, kind: Kind) -> Step<Value> {
        let method = self.folder.symbol(Symbol::Method(self.frame().unit.id));
        let pc = self.folder.int(self.frame().pc as i32);
        Ok(self.attempt(Op::Runtime(RuntimeCall::Link), Some(kind), &[method, pc]))
    }

    /// `linked` if `evidence` is not zero, else what the runtime links the instruction to.
    fn linked_if(&mut self, evidence: Value, linked: Value) -> Step<Value> {
        let (test, kind) = (self.is_set(evidence), self.folder.graph.kind(linked));
        self.either(test, 1.0 - RARELY, |_| Ok(linked), |parser| parser.link(kind))
    }

    /// What `read` finds at `address`, or 0 if that is 0.
    fn read_if_set(&mut self, address: Value, read: impl FnOnce(&mut Self) -> Value) -> Step<Value> {
        let test = self.is_set(address);
        self.either(test, 1.0 - RARELY, |parser| Ok(read(parser)), |_| Ok(address))
    }

    pub(super) fn load_unlinked_constant(&mut self, index: u16, kind: Kind) -> Step<Value> {
        self.bet_on_unreached()?;
        let cell = self.link_entry(index, Storage::I32, 0);
        let cell = self.linked_if(cell, cell)?;
        let storage = match kind {
            Kind::Int => Storage::I32,
            Kind::Long => Storage::I64,
            Kind::Float => Storage::F32,
            Kind::Double => Storage::F64,
            Kind::Reference => Storage::Root,
        };
        Ok(self.load_fixed(storage, cell, 0))
    }

    /// The class word of a class constant, linked if need be.
    pub(super) fn class_at(&mut self, index: u16) -> Step<Value> {
        let from = self.frame().unit.facts.class;
        if let Some(class) = self.oracle().resolve_class(from, index) {
            return Ok(self.folder.class_word(class));
        }
        self.bet_on_unreached()?;
        let class = self.link_entry(index, Storage::I32, 4);
        self.linked_if(class, class)
    }

    pub(super) fn unlinked_array_class(&mut self, index: u16) -> Step<Value> {
        self.bet_on_unreached()?;
        let component = self.link_entry(index, Storage::I32, 4);
        let array = self.read_if_set(component, |parser| {
            parser.load(published(Storage::I32, class::ARRAY_CLASS), &[component])
        })?;
        self.linked_if(array, array)
    }

    /// The access to a field and its address. It is volatile, since the field may turn out to be. Its fence also
    /// makes a static's initialization visible.
    pub(super) fn unlinked_field(
        &mut self,
        index: u16,
        ty: BasicType,
        object: Option<Value>,
        is_store: bool,
    ) -> Step<(Access, [Value; 2])> {
        self.bet_on_unreached()?;
        let mask = match (object, is_store) {
            (Some(_), true) => {
                let method = self.folder.symbol(Symbol::Method(self.frame().unit.id));
                self.load_fixed(Storage::U8, method, method::PUT_FIELD_MASK)
            }
            (Some(_), false) => self.folder.int(field::GET_FIELD as i32),
            (None, true) => self.folder.int(field::PUT_STATIC as i32),
            (None, false) => self.folder.int(field::GET_STATIC as i32),
        };
        let entry = self.link_entry(index, Storage::I64, 0);
        let bits = self.convert(Kind::Int, entry);
        let permission = self.folder.binary(Binary::And, bits, mask);
        let entry = self.linked_if(permission, entry)?;
        let bits = self.convert(Kind::Int, entry);
        let offset = self.folder.binary_with(Binary::Ushr, bits, field::OFFSET_SHIFT.into());
        let base = match object {
            Some(object) => self.check_not_null(object).map(|()| object)?,
            None => {
                let high = self.folder.binary_with(Binary::Ushr, entry, 32);
                let root = self.convert(Kind::Int, high);
                self.load_fixed(Storage::Root, root, 0)
            }
        };
        let access = Access { scale: Some(0), ..Access::at(Storage::of(ty), 0, Alias::Unknown) };
        Ok((access.ordered(Order::Volatile), [base, offset]))
    }

    /// `kind` is `None` for `invokedynamic`.
    pub(super) fn call_unlinked(
        &mut self,
        kind: Option<InvokeKind>,
        index: u16,
        mut arguments: Values,
        result: Option<Kind>,
    ) -> Step<Value> {
        self.bet_on_unreached()?;
        let (unit, pc) = (self.unit(), self.frame().pc);
        let (table, offset) = match kind {
            Some(kind) => {
                let half = if kind == InvokeKind::Special { 4 } else { 0 };
                (Symbol::Links(unit.facts.class), 8 * i32::from(index) + half)
            }
            None => (Symbol::CallSite(unit.id, pc), 0),
        };
        // The link of a static method, or of an adapter, stands for all that its class's initializer did.
        let may_be_static = !matches!(kind, Some(InvokeKind::Special | InvokeKind::Interface));
        let (access, table) = (published(Storage::I32, offset), self.folder.symbol(table));
        let link = self.load(if may_be_static { access.ordered(Order::Acquire) } else { access }, &[table]);
        let suits = self.read_if_set(link, |parser| {
            let opcode = parser.load_fixed(Storage::U8, link, link::CALL_OPCODE);
            let expected = parser.folder.int(unit.code().bytes()[pc as usize].into());
            parser.truth((Condition::Eq, opcode, expected))
        })?;
        let link = self.linked_if(suits, link)?;
        let method = match kind {
            Some(kind) if kind.has_receiver() => self.select_by_link(link, arguments[0], kind)?,
            _ => self.load_fixed(Storage::I32, link, link::CALL_METHOD),
        };
        let named = unit.facts.image.member_ref(index).map(|member| member.class_name);
        if named.is_none_or(|class| class.starts_with(b"java/lang/invoke/")) {
            // A callee that takes no appendix ignores the extra argument.
            let root = self.load_fixed(Storage::I32, link, link::CALL_APPENDIX);
            let (test, null) = (self.is_set(root), self.folder.null());
            arguments.push(self.either(
                test,
                0.9,
                |p| Ok(p.load_fixed(Storage::Root, root, 0)),
                |_| Ok(null),
            )?);
        }
        arguments.insert(0, method);
        let value = self.append_call(result, &arguments);
        Ok(result.map_or(Value::NONE, |_| value))
    }

    fn select_by_link(&mut self, link: Value, receiver: Value, kind: InvokeKind) -> Step<Value> {
        self.check_not_null(receiver)?;
        let field = |parser: &mut Self, offset| parser.load_fixed(Storage::I32, link, offset);
        if kind != InvokeKind::Virtual {
            let bound = field(self, link::CALL_RECEIVER_BOUND);
            let test = self.is_set(bound);
            let check = |parser: &mut Self| parser.check_receiver(receiver, bound).map(|()| Value::NONE);
            self.either(test, 0.5, check, |_| Ok(Value::NONE))?;
        }
        if kind == InvokeKind::Special {
            return Ok(field(self, link::CALL_METHOD));
        }
        let dispatch = self.load_fixed(Storage::U8, link, link::CALL_DISPATCH);
        let [is_direct, is_virtual] = [Dispatch::Direct, Dispatch::Virtual]
            .map(|expected| (Condition::Eq, dispatch, self.folder.int(expected as i32)));
        let through_table = |parser: &mut Self| {
            let class = parser.class_word_of(receiver);
            let of_interface = |parser: &mut Self| {
                let interface = field(parser, link::CALL_INTERFACE);
                parser.interface_methods(receiver, interface)
            };
            let table = parser.either(is_virtual, 0.5, |_| Ok(class), of_interface)?;
            let offset = field(parser, link::CALL_TABLE_OFFSET);
            let entry = parser.folder.binary(Binary::Add, table, offset);
            Ok(parser.load_fixed(Storage::I32, entry, 0))
        };
        self.either(is_direct, 0.3, |parser| Ok(field(parser, link::CALL_METHOD)), through_table)
    }
}
