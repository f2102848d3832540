//! Allocation.

use abi::object::size_shift;
use abi::{BasicType, ClassId, Kind, Symbol};
use classfile::AccessFlags;
use ir::{Access, Constant, Op, SiteId, Value};
use policy::Level;

use super::{Parser, Step};
use crate::passes::MOST_SINKING_SHARE;

/// A `multianewarray` that makes more than this is left to the runtime.
const MOST_EXPANDED_ARRAYS: i32 = 9;

impl Parser<'_, '_, '_> {
    pub(super) fn new_instance(&mut self, index: u16) -> Step<Value> {
        let class = self.class_at(index)?;
        if self.folder.named_class(class).is_some_and(|class| !self.is_initialized(class)) {
            self.bet_on_unreached()?;
        }
        let object = self.allocate(class);
        if matches!(self.folder.graph[object].op, Op::New { size: Some(_) }) {
            let safepoints = self.safepoints;
            self.frame_mut().unconstructed.push((object, safepoints));
        }
        Ok(object)
    }

    /// `new` comes before the constructor's arguments. If those took a call or an allocation, this makes the object
    /// again, so that its stores need no barrier. The first is then only in frame states, and escape analysis drops it.
    pub(super) fn allocate_late(&mut self, argument_slots: usize) {
        let safepoints = self.safepoints;
        let frame = self.frame_mut();
        let early = frame.slots[frame.top - argument_slots];
        // The first call on such an object is that of its constructor. It is legal to lock it before.
        let then = frame.unconstructed.iter().position(|&(object, _)| object == early);
        let then = then.map(|index| frame.unconstructed.remove(index).1);
        if then.is_none_or(|then| then == safepoints) || frame.unit.code().has_monitors() {
            return;
        }
        let late = self.allocate(self.folder.graph.inputs(early)[0]);
        let frame = self.frame_mut();
        frame.slots.iter_mut().filter(|slot| **slot == early).for_each(|slot| *slot = late);
        frame.begin_instruction(frame.pc, frame.next_pc);
    }

    /// A new instance of the class with this class word.
    pub(super) fn allocate(&mut self, class: Value) -> Value {
        let size = self.folder.named_class(class).and_then(|class| self.inline_size(class));
        self.attempt(Op::New { size }, Some(Kind::Reference), &[class])
    }

    /// The site for the checkpoints of the current instruction's ways, if the frames hold a new object.
    pub(super) fn sinking_site(&mut self) -> Option<SiteId> {
        let graph = &self.folder.graph;
        let is_new = |value: Value| matches!(graph[value].op, Op::New { .. } | Op::NewArray { .. });
        let mut values = self.frames.iter().flat_map(|frame| &frame.slots[..frame.top_before]);
        let is_wanted =
            self.context.request.level >= Level::Hot && values.any(|it| it.get().is_some_and(is_new));
        is_wanted.then(|| self.site_before())
    }

    /// Lets allocations move to the current block, which is empty and gets this share of its predecessor's runs.
    pub(super) fn checkpoint(&mut self, site: Option<SiteId>, share: f32) {
        if site.is_some() && share <= MOST_SINKING_SHARE {
            self.folder.append(Op::Checkpoint, None, &[], site);
        }
    }

    /// The size of an instance, unless making one needs the runtime.
    pub(super) fn inline_size(&mut self, class: ClassId) -> Option<u32> {
        let facts = self.oracle().class(class);
        let flags = AccessFlags::from_bits_retain(facts.access_flags);
        let is_plain =
            facts.layout == abi::class::Layout::Instance && !facts.has_finalizer && !facts.is_primitive;
        (is_plain && !flags.is_abstract() && !flags.is_interface() && self.is_initialized(class))
            .then_some(facts.instance_size)
    }

    pub(super) fn primitive_array_class(&mut self, ty: BasicType) -> Value {
        match self.oracle().boot_class([b'[', ty.letter()].into()) {
            Some(class) => self.folder.class_word(class),
            None => self.folder.symbol(Symbol::PrimitiveArray(ty)),
        }
    }

    pub(super) fn allocate_array(
        &mut self,
        class: Value,
        element: Option<BasicType>,
        length: Value,
    ) -> Value {
        let element_shift = element.map(|ty| size_shift(ty) as u8);
        self.attempt(Op::NewArray { element_shift }, Some(Kind::Reference), &[class, length])
    }

    pub(super) fn new_primitive_array(&mut self, ty: BasicType, length: Value) -> Value {
        let class = self.primitive_array_class(ty);
        self.allocate_array(class, Some(ty), length)
    }

    pub(super) fn new_reference_array(&mut self, index: u16) -> Step<Value> {
        let (length, from) = (self.pop(Kind::Int), self.frame().unit.facts.class);
        let oracle = self.oracle();
        let class =
            match oracle.resolve_class(from, index).and_then(|component| oracle.array_class(component)) {
                Some(class) => self.folder.class_word(class),
                None => self.unlinked_array_class(index)?,
            };
        Ok(self.allocate_array(class, Some(BasicType::Reference), length))
    }

    pub(super) fn new_multi_array(&mut self, index: u16, dimensions: u8) -> Step<Value> {
        let mut inputs = self.frame_mut().pop_all(&vec![Kind::Int; dimensions.into()]);
        let class = self.class_at(index)?;
        let (&innermost, outer) = inputs.split_last().expect("an array has a dimension");
        let counts = outer.iter().map(|&length| match self.folder.graph.constant(length) {
            Some(Constant::Int(count @ 1..)) => Some(count),
            _ => None,
        });
        let counts: Option<Vec<_>> = counts.collect();
        if let Some((class, counts)) = self.folder.named_class(class).zip(counts)
            && counts.iter().rfold(1i32, |inner, count| count.saturating_mul(inner).saturating_add(1))
                <= MOST_EXPANDED_ARRAYS
        {
            return Ok(self.allocate_nested(class, &counts, innermost));
        }
        inputs.insert(0, class);
        Ok(self.attempt(Op::NewMultiArray, Some(Kind::Reference), &inputs))
    }

    /// Makes each array of a `multianewarray` by itself.
    fn allocate_nested(&mut self, class: ClassId, counts: &[i32], innermost: Value) -> Value {
        let (element, component) = self.oracle().class(class).component.expect("it has that many dimensions");
        let class = self.folder.class_word(class);
        let Some((&count, inner)) = counts.split_first() else {
            return self.allocate_array(class, Some(element), innermost);
        };
        let length = self.folder.int(count);
        let array = self.allocate_array(class, Some(element), length);
        for index in 0..count {
            let (row, index) = (self.allocate_nested(component, inner, innermost), self.folder.int(index));
            self.store(Access::element(element), &[array, index, row]);
        }
        array
    }
}
