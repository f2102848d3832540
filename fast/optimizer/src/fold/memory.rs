//! The values that memory is known to hold, from earlier loads and stores.

use ir::{Access, Alias, Effects, Op, Order, Storage, Value};
use smallvec::SmallVec;

use super::Folder;

/// The oldest cell goes when there are more, which keeps each step constant in time.
const MAX_CELLS: usize = 48;

/// An address, with every constant part gathered in `offset`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Location {
    pub base: Value,
    /// With its scale.
    pub index: Option<(Value, u8)>,
    pub offset: i64,
    pub storage: Storage,
    pub alias: Alias,
}

impl Location {
    fn end(&self) -> i64 {
        self.offset.saturating_add(1 << self.storage.size_shift())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Cell {
    location: Location,
    /// A stored value is not narrowed yet.
    value: Value,
    /// Only the stores that are seen can change it.
    is_constant: bool,
}

#[derive(Clone, Default)]
pub struct Memory(Vec<Cell>);

/// What some nodes may change.
#[derive(Clone, Default)]
pub struct Writes {
    has_unknown: bool,
    places: SmallVec<[(Alias, i32); 8]>,
}

/// All elements of one type are one place, and each field is another.
fn place(alias: Alias, offset: i64) -> (Alias, i32) {
    (alias, if matches!(alias, Alias::Element(_)) { 0 } else { offset as i32 })
}

impl Writes {
    pub fn everything() -> Self {
        Self { has_unknown: true, places: SmallVec::new() }
    }

    pub fn add(&mut self, op: Op) {
        self.has_unknown |= clobbers(op);
        if let Op::Store { access, .. } | Op::Atomic(_, access) = op {
            self.add_place(place(access.alias, access.offset.into()));
        }
    }

    fn add_place(&mut self, place: (Alias, i32)) {
        if !self.places.contains(&place) {
            self.places.push(place);
        }
    }

    pub fn include(&mut self, other: &Self) {
        self.has_unknown |= other.has_unknown;
        other.places.iter().for_each(|&place| self.add_place(place));
    }

    pub fn may_change(&self, alias: Alias, offset: i64, is_constant: bool) -> bool {
        self.has_unknown && !is_constant || self.places.contains(&place(alias, offset))
    }
}

/// Whether no value that was read before the operation may be used for a load after it.
fn clobbers(op: Op) -> bool {
    match op {
        _ if op.effects().contains(Effects::ACQUIRES) => true,
        Op::Store { access, .. } => access.alias == Alias::Unknown,
        _ => op.effects().contains(Effects::WRITES),
    }
}

impl Memory {
    pub(super) fn intersect(&mut self, other: &Self) {
        self.0.retain(|cell| other.0.contains(cell));
    }

    pub(super) fn forget(&mut self, writes: &Writes) {
        self.0.retain(|cell| !writes.may_change(cell.location.alias, cell.location.offset, cell.is_constant));
    }

    fn value_at(&self, location: Location) -> Option<Value> {
        self.0.iter().rev().find(|cell| cell.location == location).map(|cell| cell.value)
    }

    fn remember(&mut self, cell: Cell) {
        if self.0.len() == MAX_CELLS {
            self.0.remove(0);
        }
        self.0.push(cell);
    }
}

fn is_tracked(access: Access) -> bool {
    Op::Load(access).effects() == Effects::READS
}

impl Folder<'_> {
    pub(crate) fn location(&self, access: Access, address: &[Value]) -> Location {
        let (index, constant) = match access.scale {
            Some(scale) => match self.graph.integer(address[1]) {
                Some(constant) => (None, constant << scale),
                None => {
                    let (variable, constant) = self.split_sum(address[1]);
                    // A large addend may have wrapped around.
                    match i16::try_from(constant) {
                        Ok(_) => (Some((variable, scale)), constant << scale),
                        Err(_) => (Some((address[1], scale)), 0),
                    }
                }
            },
            None => (None, 0),
        };
        let offset = constant.wrapping_add(access.offset.into());
        Location { base: address[0], index, offset, storage: access.storage, alias: access.alias }
    }

    pub(super) fn recall(&mut self, access: Access, address: &[Value]) -> Option<Value> {
        let value = is_tracked(access).then(|| self.memory.value_at(self.location(access, address)))??;
        Some(self.narrow(access.storage, value))
    }

    fn may_overlap(&self, a: &Location, b: &Location) -> bool {
        let is_apart = a.index == b.index && (a.end() <= b.offset || b.end() <= a.offset);
        a.alias == b.alias && !is_apart && !self.are_distinct(a.base, b.base)
    }

    pub(super) fn note_effects(&mut self, node: Value) {
        let (op, inputs) = (self.graph[node].op, self.graph.inputs(node));
        if clobbers(op) {
            self.memory.0.retain(|cell| cell.is_constant);
        }
        let (access, value) = match op {
            Op::Load(access) => (access, node),
            Op::Store { access, .. } | Op::Atomic(_, access) => (access, inputs[inputs.len() - 1]),
            _ => return,
        };
        let location = self.location(access, inputs);
        if value != node {
            let mut memory = std::mem::take(&mut self.memory);
            memory.0.retain(|cell| !self.may_overlap(&cell.location, &location));
            self.memory = memory;
        }
        if access.order == Order::Plain && is_tracked(access) && !matches!(op, Op::Atomic(..)) {
            self.memory.remember(Cell { location, value, is_constant: self.is_constant_field(access) });
        }
    }

    /// Makes phis for the locations that are known on every way into the current block, but differ.
    pub(crate) fn merge_memory(&mut self) {
        let predecessors = self.graph[self.block].predecessors.clone();
        let (2..=4, Some((_, first))) =
            (predecessors.len(), predecessors.first().and_then(|&from| self.visit(from)))
        else {
            return;
        };
        for cell in first.0.clone() {
            let value_from = |&from| self.visit(from)?.1.value_at(cell.location);
            if self.memory.value_at(cell.location).is_none()
                && let Some(values) =
                    predecessors.iter().map(value_from).collect::<Option<SmallVec<[Value; 4]>>>()
            {
                let value = self.phi(cell.location.storage.kind(), &values);
                self.memory.remember(Cell { value, ..cell });
            }
        }
    }
}
