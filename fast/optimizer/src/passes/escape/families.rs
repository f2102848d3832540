//! Which objects do not escape. Those that meet in phis are one family, and go or stay together.

use abi::class::Layout;
use abi::{ClassId, object};
use ir::{Alias, BlockId, Cfg, Constant, Graph, Kind, Op, Storage, Table, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::fold::Folder;

const LONGEST_ARRAY: i64 = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Form {
    pub class: ClassId,
    pub array_length: Option<u32>,
    /// It comes from `valueOf`, which may have given the same object before.
    pub is_box: bool,
}

pub struct Family {
    pub form: Form,
    /// The offsets at which its objects have data.
    extent: std::ops::Range<i64>,
    pub fields: SmallVec<[(i32, Storage); 8]>,
    pub is_locked: bool,
    has_phis: bool,
    escapes: bool,
}

#[derive(Default)]
pub struct Families {
    all: Vec<Family>,
    /// For each allocation and phi: its place in `all`.
    members: FxHashMap<Value, usize>,
}

impl Families {
    pub fn find(folder: &mut Folder, cfg: &Cfg) -> Self {
        let mut families = Self::default();
        for &block in &cfg.order {
            for index in 0..folder.graph[block].nodes.len() {
                let node = folder.graph[block].nodes[index];
                if let Some(family) = allocation(folder, node) {
                    families.members.insert(node, families.all.len());
                    families.all.push(family);
                }
            }
        }
        families.join_at_phis(&folder.graph, cfg);
        families.note_uses(folder, cfg);
        families.retain(|family| !family.escapes);
        families.reject_aliases(&folder.graph, cfg);
        families
    }

    pub fn of(&self, value: Value) -> Option<&Family> {
        self.members.get(&value).map(|&index| &self.all[index])
    }

    pub fn contains(&self, value: Value) -> bool {
        self.members.contains_key(&value)
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn has_locks(&self) -> bool {
        self.all.iter().any(|family| family.is_locked && !family.escapes)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Family) -> bool) {
        self.all.iter_mut().for_each(|family| family.escapes = family.escapes || !keep(family));
        self.members.retain(|_, index| !self.all[*index].escapes);
    }

    /// A phi joins the family of its first input that has one, which for a loop's comes from outside it.
    fn join_at_phis(&mut self, graph: &Graph, cfg: &Cfg) {
        let mut phis: Vec<_> = cfg.order.iter().flat_map(|&block| &graph[block].phis).copied().collect();
        phis.retain(|&phi| {
            let is_object = graph.kind(phi) == Kind::Reference;
            let first =
                graph.inputs(phi).iter().filter(|_| is_object).find_map(|input| self.members.get(input));
            first.copied().inspect(|&index| _ = self.members.insert(phi, index)).is_some()
        });
        let mut leaders: Vec<usize> = (0..self.all.len()).collect();
        let leader = |leaders: &[usize], index| {
            std::iter::successors(Some(index), |&at: &usize| (leaders[at] != at).then(|| leaders[at])).last()
        };
        for phi in phis {
            for input in graph.inputs(phi) {
                let [own, other] = [&phi, input].map(|value| leader(&leaders, *self.members.get(value)?));
                let own = own.expect("the phi has a family");
                self.all[own].has_phis = true;
                match other {
                    None => self.all[own].escapes = true,
                    Some(other) if other != own => {
                        self.all[own].escapes |=
                            self.all[other].escapes || self.all[own].form != self.all[other].form;
                        (leaders[other], self.all[other].escapes) = (own, true);
                    }
                    Some(_) => {}
                }
            }
        }
        self.members.values_mut().for_each(|index| *index = leader(&leaders, *index).unwrap_or(*index));
    }

    fn note_uses(&mut self, folder: &Folder, cfg: &Cfg) {
        let graph = &folder.graph;
        for &node in cfg.order.iter().flat_map(|&block| graph[block].phis.iter().chain(&graph[block].nodes)) {
            for (position, input) in graph.inputs(node).iter().enumerate() {
                let Some(&index) = self.members.get(input) else { continue };
                let family = &mut self.all[index];
                let stays = match graph[node].op {
                    Op::Phi => self.members.contains_key(&node),
                    _ => family.survives(folder, node, position),
                };
                family.escapes |= !stays;
            }
        }
    }

    /// A phi gets a copy of the fields, so no other value for the same object may be in use after it.
    fn reject_aliases(&mut self, graph: &Graph, cfg: &Cfg) {
        if !self.all.iter().any(|family| family.has_phis && !family.escapes) {
            return;
        }
        let merging = |value: Value| self.of(value).is_some_and(|family| family.has_phis);
        let mut homes = FxHashMap::default();
        let mut uses: FxHashMap<Value, Vec<BlockId>> = FxHashMap::default();
        let mut merges: Table<BlockId, SmallVec<[usize; 2]>> =
            Table::filled(graph.blocks.len(), SmallVec::new());
        let mut aliased = Vec::new();
        for &block in &cfg.order {
            let mut used_in = |block, value| {
                if merging(value) {
                    uses.entry(value).or_default().push(block);
                }
            };
            for &phi in graph[block].phis.iter().filter(|&&phi| merging(phi)) {
                let family = self.members[&phi];
                aliased.extend(merges[block].contains(&family).then_some(family));
                merges[block].push(family);
                homes.insert(phi, block);
                graph[block]
                    .predecessors
                    .iter()
                    .zip(graph.inputs(phi))
                    .for_each(|(&from, &input)| used_in(from, input));
            }
            for &node in &graph[block].nodes {
                homes.extend(merging(node).then_some((node, block)));
                graph.inputs(node).iter().for_each(|&input| used_in(block, input));
                graph[node]
                    .site
                    .inspect(|&site| graph.for_each_site_value(site, |value| used_in(block, value)));
            }
        }
        // For each block, the last value that was found to be live at its start.
        let mut live = Table::filled(graph.blocks.len(), Value::NONE);
        for (value, mut work) in uses {
            let (family, home) = (self.members[&value], homes[&value]);
            while let Some(block) = work.pop() {
                if block != home && std::mem::replace(&mut live[block], value) != value {
                    aliased.extend(merges[block].contains(&family).then_some(family));
                    work.extend(&graph[block].predecessors);
                }
            }
        }
        aliased.into_iter().for_each(|family| self.all[family].escapes = true);
        self.retain(|_| true);
    }
}

pub fn allocation(folder: &mut Folder, node: Value) -> Option<Family> {
    let (op, start) = (folder.graph[node].op, i64::from(object::HEADER_SIZE));
    if !matches!(op, Op::New { size: Some(_) } | Op::NewArray { element_shift: Some(_) } | Op::Boxed) {
        return None;
    }
    let class = folder.named_class(folder.graph.inputs(node)[0])?;
    let facts = folder.oracle.class(class);
    let mut fields = SmallVec::new();
    let (array_length, extent) = match op {
        Op::New { size: Some(size) } => (None, start..size.into()),
        Op::NewArray { element_shift: Some(shift) } => {
            let length = folder.graph.integer(folder.graph.inputs(node)[1]);
            let length = length.filter(|length| (0..=LONGEST_ARRAY).contains(length))?;
            let start = i64::from(object::ARRAY_ELEMENTS);
            (Some(length as u32), start..start + (length << shift))
        }
        _ => {
            fields.push((
                object::BOXED_VALUE,
                Storage::of(folder.oracle.field_at(class, object::BOXED_VALUE, false)?.ty),
            ));
            (None, start..start)
        }
    };
    let form = Form { class, array_length, is_box: op == Op::Boxed };
    let is_plain = !facts.has_finalizer && (facts.layout == Layout::Instance || facts.layout.is_array());
    is_plain.then_some(Family { form, extent, fields, is_locked: false, has_phis: false, escapes: false })
}

/// The constant offset and the storage of a load or store.
pub fn field(folder: &Folder, node: Value) -> Option<(i32, Storage)> {
    let access = folder.graph[node].op.access()?;
    let location = folder.location(access, folder.graph.inputs(node));
    let is_typed = matches!(access.alias, Alias::Field(_) | Alias::Element(_));
    (is_typed && location.index.is_none()).then_some((location.offset.try_into().ok()?, access.storage))
}

impl Family {
    /// Notes that one of its objects is this input of `node`, and gives whether that is no escape.
    pub fn survives(&mut self, folder: &Folder, node: Value, position: usize) -> bool {
        let graph = &folder.graph;
        match graph[node].op {
            Op::Load(access) if access.alias == Alias::ClassWord => true,
            Op::Load(access) if access.alias == Alias::Length => self.form.array_length.is_some(),
            Op::Store { .. } if self.form.is_box => false,
            Op::Load(_) | Op::Store { .. } => {
                position == 0 && field(folder, node).is_some_and(|field| self.add_field(field))
            }
            Op::Lock | Op::Unlock => {
                self.is_locked = true;
                !self.has_phis && !self.form.is_box
            }
            Op::Compare(_) | Op::Select(_) | Op::Branch(_) | Op::Guard(..) if position < 2 => {
                !self.form.is_box || graph.constant(graph.inputs(node)[1 - position]) == Some(Constant::Null)
            }
            op => op == Op::KeepAlive,
        }
    }

    /// Gives whether the access is inside the object, and covers the same bytes as any other that it meets.
    fn add_field(&mut self, (offset, storage): (i32, Storage)) -> bool {
        let span = |offset: i32, storage: Storage| {
            i64::from(offset)..i64::from(offset) + (1 << storage.size_shift())
        };
        let own = span(offset, storage);
        let meets = |&&(offset, storage): &&(i32, Storage)| {
            span(offset, storage).start < own.end && own.start < span(offset, storage).end
        };
        match self.fields.iter().find(meets) {
            Some(&(other_offset, other)) => {
                span(other_offset, other) == own && other.kind() == storage.kind()
            }
            None => {
                self.fields.push((offset, storage));
                self.extent.start <= own.start && own.end <= self.extent.end
            }
        }
    }
}
