//! The tables that tell the runtime what a frame holds at each site. Sites share what is equal.

use abi::body::{self, FrameState, Location, OptimizedTables, Span};
use ir::{Constant, Graph, Op, Site, StateId, Table, Value};
use rustc_hash::FxHashMap;

pub struct Tables<'a> {
    graph: &'a Graph,
    pub tables: OptimizedTables,
    /// By state, the frame that was last made for it.
    latest_frame: Table<StateId, Option<u32>>,
    spans: FxHashMap<u64, Span>,
    constants: FxHashMap<u64, u32>,
    /// Where the virtual objects of the site in hand start.
    objects_start: usize,
}

impl<'a> Tables<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self {
            graph,
            tables: OptimizedTables::default(),
            latest_frame: Table::filled(graph.states.len(), None),
            spans: FxHashMap::default(),
            constants: FxHashMap::default(),
            objects_start: 0,
        }
    }

    pub fn span(&mut self, locations: impl IntoIterator<Item = Location>) -> Span {
        let start = self.tables.locations.len();
        self.tables.locations.extend(locations);
        self.share_from(start)
    }

    /// Makes a span of the newest locations, or drops them for an equal one.
    fn share_from(&mut self, start: usize) -> Span {
        let new = &self.tables.locations[start..];
        if new.is_empty() {
            return Span::default();
        }
        let span = Span { start: start as u32, length: new.len() as u32 };
        let hash = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, new);
        let known = *self.spans.entry(hash).or_insert(span);
        if known == span || self.tables.span(known) != new {
            return span;
        }
        self.tables.locations.truncate(start);
        known
    }

    /// Describes a site's frames, and returns the innermost. `locate` knows the values that were computed.
    pub fn frames(&mut self, site: &Site, locate: &impl Fn(Value) -> Location) -> u32 {
        if !site.objects.is_empty() {
            let objects = self.objects(site, locate);
            if !self.tables.virtual_objects[self.objects_start..].starts_with(&objects) {
                self.objects_start = self.tables.virtual_objects.len();
                let objects = self.objects(site, locate);
                self.tables.virtual_objects.extend(objects);
            }
        }
        let elided_locks = self.locations(&self.graph[site.elided_locks], site, locate);
        let elided_locks = self.share_from(elided_locks);
        self.frame(site.state, elided_locks, site, locate)
    }

    fn objects(&mut self, site: &Site, locate: &impl Fn(Value) -> Location) -> Vec<body::VirtualObject> {
        let objects = site.objects.iter().map(|object| {
            let fields =
                object.fields.iter().map(|&(at, ty, value)| (at, ty, self.location(value, site, locate)));
            body::VirtualObject {
                class: object.class,
                array_length: object.array_length,
                is_box: object.is_box,
                fields: fields.collect(),
            }
        });
        objects.collect()
    }

    fn frame(
        &mut self,
        id: StateId,
        elided_locks: Span,
        site: &Site,
        locate: &impl Fn(Value) -> Location,
    ) -> u32 {
        let state = &self.graph.states[id];
        let caller = state.caller.map(|caller| self.frame(caller, Span::default(), site, locate));
        let locked = self.location(state.locked, site, locate);
        let start = self.locations(&self.graph[state.slots], site, locate);
        let latest = self.latest_frame[id].map(|index| (index, self.tables.frames[index as usize]));
        let slots = match latest {
            Some((_, frame)) if self.tables.span(frame.slots) == &self.tables.locations[start..] => {
                self.tables.locations.truncate(start);
                frame.slots
            }
            _ => self.share_from(start),
        };
        let (method, bytecode_index) = (state.method, state.bytecode_index);
        let frame = FrameState { method, bytecode_index, caller, slots, locked, elided_locks };
        let index = latest.filter(|&(_, latest)| latest == frame).map_or_else(
            || {
                self.tables.frames.push(frame);
                self.tables.frames.len() as u32 - 1
            },
            |(index, _)| index,
        );
        self.latest_frame[id] = Some(index);
        index
    }

    /// Appends them, and returns where they start.
    fn locations(&mut self, values: &[Value], site: &Site, locate: &impl Fn(Value) -> Location) -> usize {
        let start = self.tables.locations.len();
        for &value in values {
            let location = self.location(value, site, locate);
            self.tables.locations.push(location);
        }
        start
    }

    #[inline]
    fn location(&mut self, value: Value, site: &Site, locate: &impl Fn(Value) -> Location) -> Location {
        let Some(value) = value.get() else { return Location::Dead };
        match self.graph[value].op {
            Op::Const(Constant::Null) => Location::Small(0),
            Op::Const(Constant::Int(int)) => Location::Small(int),
            Op::Const(Constant::Float(bits)) => Location::Small(bits as i32),
            Op::Const(Constant::Long(long)) => {
                i32::try_from(long).map_or_else(|_| self.constant(long as u64), Location::Small)
            }
            Op::Const(Constant::Double(bits)) => self.constant(bits),
            Op::Const(Constant::Object(object)) => Location::Object(object),
            Op::Virtual => {
                let position = site.objects.iter().position(|object| object.identity == value);
                Location::Virtual(
                    (self.objects_start + position.expect("a site lists its virtual objects")) as u32,
                )
            }
            _ => locate(value),
        }
    }

    fn constant(&mut self, bits: u64) -> Location {
        Location::Constant(*self.constants.entry(bits).or_insert_with(|| {
            self.tables.constants.push(bits);
            self.tables.constants.len() as u32 - 1
        }))
    }
}
