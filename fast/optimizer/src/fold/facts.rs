//! What is known about a value: from how it was made, from declarations, and from the tests passed so far.

use abi::{BasicType, ClassId, Symbol};
use classfile::AccessFlags;
use ir::{Alias, Atomic, Condition, Constant, Kind, Op, Storage, Unary, Value};

use super::range::width;
use super::{Folder, Range};

/// How far the operands of a value are followed to find its range.
const RANGE_DEPTH: u32 = 4;

/// The class of an object, or one of its supertypes. It says nothing about null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bound {
    pub class: ClassId,
    pub is_exact: bool,
}

impl Bound {
    pub const fn exactly(class: ClassId) -> Self {
        Self { class, is_exact: true }
    }
}

/// What holds for a value in one scope.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fact {
    Integer(Range),
    Reference { is_non_null: bool, bound: Option<Bound> },
}

/// What holds for a value everywhere.
#[derive(Clone, Copy, Default)]
pub(super) struct Declared {
    range: Option<Range>,
    class: Option<ClassId>,
    is_non_null: bool,
}

impl Folder<'_> {
    /// The type of a parameter or a result. The bytecode verifier checks no interface, so one is ignored.
    pub fn declare_class(&mut self, value: Value, class: ClassId) {
        self.declared.entry(value).or_default().class = Some(class);
    }

    pub fn declare_non_null(&mut self, value: Value) {
        self.declared.entry(value).or_default().is_non_null = true;
    }

    pub fn declare_range(&mut self, value: Value, range: Range) {
        self.declared.entry(value).or_default().range = Some(range);
    }

    pub(crate) fn copy_declarations(&mut self, from: Value, to: Value) {
        if let Some(&declared) = self.declared.get(&from) {
            self.declared.insert(to, declared);
        }
    }

    fn declared(&self, value: Value) -> Declared {
        self.declared.get(&value).copied().unwrap_or_default()
    }

    fn reference_fact(&self, value: Value) -> (bool, Option<Bound>) {
        match self.facts.get(&self.scopes, &value) {
            Some(Fact::Reference { is_non_null, bound }) => (is_non_null, bound),
            _ => (false, None),
        }
    }

    /// From here on, the object is null or within the bound.
    pub fn refine_class(&mut self, value: Value, bound: Bound) {
        let is_news = match self.class_of(value) {
            Some(known) if known.is_exact => false,
            Some(known) => bound.is_exact || self.oracle.is_subtype(bound.class, known.class),
            None => true,
        };
        if is_news {
            let (is_non_null, _) = self.reference_fact(value);
            self.facts.insert(&self.scopes, value, Fact::Reference { is_non_null, bound: Some(bound) });
        }
    }

    pub(super) fn refine_non_null(&mut self, value: Value) {
        let (_, bound) = self.reference_fact(value);
        self.facts.insert(&self.scopes, value, Fact::Reference { is_non_null: true, bound });
    }

    pub(crate) fn refine_range(&mut self, value: Value, range: Range) {
        let known = self.range(value);
        if !range.contains(known) && !self.graph[value].op.is_unplaced() {
            self.facts.insert(&self.scopes, value, Fact::Integer(known.intersection(range)));
        }
    }

    pub fn is_non_null(&self, value: Value) -> bool {
        match self.graph[value].op {
            Op::Const(constant) => constant != Constant::Null,
            Op::New { .. } | Op::NewArray { .. } | Op::NewMultiArray | Op::Boxed | Op::Exception => true,
            _ if self.mirrored_word(value).is_some() => true,
            _ => self.reference_fact(value).0 || self.declared(value).is_non_null,
        }
    }

    pub fn class_of(&mut self, value: Value) -> Option<Bound> {
        if let (_, Some(bound)) = self.reference_fact(value) {
            return Some(bound);
        }
        let made = match self.graph[value].op {
            Op::Const(Constant::Object(object)) => Some(Bound::exactly(self.oracle.object_class(object))),
            Op::New { .. } | Op::NewArray { .. } | Op::NewMultiArray | Op::Boxed => {
                self.named_class(self.graph.inputs(value)[0]).map(Bound::exactly)
            }
            Op::Load(access) if access.alias == Alias::Element(BasicType::Reference) => {
                let array = self.class_of(self.graph.inputs(value)[0]);
                let component = array.and_then(|array| self.oracle.class(array.class).component);
                component.and_then(|(_, class)| self.bound_of_declared(class))
            }
            Op::Load(access) if access.storage == Storage::Reference => {
                let field = self.fields.get(&(access.alias, access.offset)).copied();
                let class = field.and_then(|field| self.oracle.field_class(field));
                class.and_then(|class| self.bound_of_declared(class))
            }
            _ => None,
        };
        made.or_else(|| self.bound_of_declared(self.declared(value).class?))
    }

    fn bound_of_declared(&mut self, class: ClassId) -> Option<Bound> {
        let facts = self.oracle.class(class);
        let is_trusted = facts.is_exact || !self.has_interface_element(class);
        is_trusted.then_some(Bound { class, is_exact: facts.is_exact })
    }

    /// Whether it is an interface, or an array of one.
    pub(super) fn has_interface_element(&mut self, class: ClassId) -> bool {
        let facts = self.oracle.class(class);
        match facts.component {
            Some((_, component)) => self.has_interface_element(component),
            None => facts.access_flags & AccessFlags::INTERFACE.bits() != 0,
        }
    }

    /// The class that a constant class word stands for.
    pub fn named_class(&mut self, word: Value) -> Option<ClassId> {
        match self.graph[word].op {
            Op::Symbol(Symbol::Class(class)) => Some(class),
            Op::Symbol(Symbol::PrimitiveArray(ty)) => self.oracle.boot_class([b'[', ty.letter()].into()),
            _ => None,
        }
    }

    /// The range of an int or a long.
    pub fn range(&self, value: Value) -> Range {
        self.range_within(value, RANGE_DEPTH)
    }

    fn range_within(&self, value: Value, depth: u32) -> Range {
        if let Some(constant) = self.graph.integer(value) {
            return Range::only(constant);
        }
        let kind = self.graph.kind(value);
        let made = self.range_of_operation(value, kind, depth).unwrap_or(Range::of_kind(kind));
        match self.facts.get(&self.scopes, &value) {
            Some(Fact::Integer(range)) => range.intersection(made),
            _ => made,
        }
    }

    fn range_of_operation(&self, value: Value, kind: Kind, depth: u32) -> Option<Range> {
        let inputs = self.graph.inputs(value);
        let input = |index: usize| Some(self.range_within(inputs[index], depth.checked_sub(1)?));
        match self.graph[value].op {
            Op::Binary(binary) => input(0)?.apply(binary, input(1)?, kind),
            Op::Unary(Unary::Convert) if !self.graph.kind(inputs[0]).is_floating() => {
                input(0).filter(|&range| Range::of_kind(kind).contains(range))
            }
            Op::Unary(Unary::Neg) => Range::only(0).exact(ir::Binary::Sub, input(0)?, kind),
            Op::Unary(Unary::ToByte) => Some(Range::of_storage(Storage::I8)),
            Op::Unary(Unary::ToShort) => Some(Range::of_storage(Storage::I16)),
            Op::Unary(Unary::LeadingZeros | Unary::TrailingZeros | Unary::BitCount) => {
                Some(Range::new(0, width(self.graph.kind(inputs[0])).into()))
            }
            Op::Compare(_) | Op::IsSubtype(_) | Op::Atomic(Atomic::CompareAndSet, _) => Some(Range::BOOLEAN),
            Op::Select(condition) => {
                let (x, y) = (input(2)?, input(3)?);
                let picks_larger = match condition {
                    Condition::Gt | Condition::Ge => true,
                    Condition::Lt | Condition::Le => false,
                    _ => return Some(x.union(y)),
                };
                let is_straight = inputs[..2] == inputs[2..];
                if !is_straight && inputs[..2] != [inputs[3], inputs[2]] {
                    return Some(x.union(y));
                }
                let pick = if picks_larger == is_straight { i64::max } else { i64::min };
                Some(Range::new(pick(x.low, y.low), pick(x.high, y.high)))
            }
            Op::Load(access) if access.alias == Alias::Length => Some(Range::LENGTH),
            Op::Load(access) if access.storage.size_shift() < 2 => Some(Range::of_storage(access.storage)),
            _ => self.declared(value).range,
        }
    }

    /// Gives a phi of the current block what holds for each of its inputs on that one's edge.
    pub(crate) fn join_facts(&mut self, phi: Value) {
        const WIDEST_MERGE: usize = 8;
        let (kind, count) = (self.graph.kind(phi), self.graph.inputs(phi).len());
        if kind.is_floating() || count > WIDEST_MERGE || count != self.graph[self.block].predecessors.len() {
            return;
        }
        let (mut range, mut all_non_null) = (None::<Range>, true);
        // The outer `None` stands for only nulls so far.
        let mut bound = None::<Option<Bound>>;
        for index in 0..count {
            let (from, input) = (self.graph[self.block].predecessors[index], self.graph.inputs(phi)[index]);
            let asked = self.at_end_of(from, |folder| {
                if kind != Kind::Reference {
                    let own = folder.range(input);
                    range = Some(range.map_or(own, |range| range.union(own)));
                    return;
                }
                all_non_null &= folder.is_non_null(input);
                if folder.graph.constant(input) != Some(Constant::Null) && bound != Some(None) {
                    let own = folder.class_of(input);
                    bound = Some(bound.map_or(own, |bound| folder.common_bound(bound?, own?)));
                }
            });
            if asked.is_none() {
                return;
            }
        }
        let reference = Fact::Reference { is_non_null: all_non_null, bound: bound.flatten() };
        self.facts.insert(&self.scopes, phi, range.map_or(reference, Fact::Integer));
    }

    fn common_bound(&mut self, a: Bound, b: Bound) -> Option<Bound> {
        if a.class == b.class {
            return Some(Bound { class: a.class, is_exact: a.is_exact && b.is_exact });
        }
        let covers = |&(wide, narrow): &(Bound, Bound)| {
            !wide.is_exact && self.oracle.is_subtype(narrow.class, wide.class)
        };
        [(a, b), (b, a)].into_iter().find(covers).map(|(wide, _)| wide)
    }
}
