//! The graph itself.

use std::ops::{Index, IndexMut};

use abi::Kind;
use abi::question::Constant;
use smallvec::SmallVec;

use crate::{BlockId, List, Op, Site, SiteId, State, StateId, SwitchId, Table, Value, VectorId, VectorLoop};

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub op: Op,
    /// `None` if it yields no value.
    pub kind: Option<Kind>,
    pub inputs: List,
    pub site: Option<SiteId>,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub phis: Vec<Value>,
    /// The last is the terminator.
    pub nodes: Vec<Value>,
    pub predecessors: SmallVec<[BlockId; 4]>,
    pub successors: SmallVec<[BlockId; 4]>,
    /// Estimated runs per entry of the body.
    pub frequency: f32,
}

impl Block {
    pub fn terminator(&self) -> Value {
        *self.nodes.last().expect("a block ends with a terminator")
    }

    /// The nodes between the phis and the terminator.
    pub fn body(&self) -> &[Value] {
        &self.nodes[..self.nodes.len() - 1]
    }

    /// Which input of this block's phis comes from `predecessor`.
    pub fn position_of(&self, predecessor: BlockId) -> usize {
        self.predecessors.iter().position(|&block| block == predecessor).expect("the edge exists")
    }
}

/// The cases of a switch ascend by key. Several may share a successor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SwitchCase {
    pub key: i32,
    /// An index of the block's successors.
    pub successor: u32,
}

/// How the body is entered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// By a call with this signature.
    Call(abi::call::Shape),
    /// In mid-loop, as [`abi::body::OptimizedBody`] describes.
    Loop,
}

#[derive(Clone, Debug)]
pub struct Graph {
    pub entry: Entry,
    /// The most stack bytes that the interpreter's frames take after any deoptimization.
    pub deoptimized_size: u32,
    /// Includes nodes that are no longer in any block.
    pub nodes: Table<Value, Node>,
    pub blocks: Table<BlockId, Block>,
    pub states: Table<StateId, State>,
    pub sites: Table<SiteId, Site>,
    pub switches: Table<SwitchId, Vec<SwitchCase>>,
    pub vector_loops: Table<VectorId, VectorLoop>,
    operands: Vec<Value>,
}

impl Graph {
    /// A graph with an empty entry block.
    pub fn new(entry: Entry) -> Self {
        Self::with_capacity(entry, 0)
    }

    /// The same, with room for about this many nodes.
    pub fn with_capacity(entry: Entry, nodes: usize) -> Self {
        let mut graph = Self {
            entry,
            deoptimized_size: 0,
            nodes: Table::with_capacity(nodes),
            blocks: Table::with_capacity(nodes / 4),
            states: Table::with_capacity(nodes / 4),
            sites: Table::with_capacity(nodes / 4),
            switches: Table::default(),
            vector_loops: Table::default(),
            operands: Vec::with_capacity(nodes * 4),
        };
        graph.add_block(1.0);
        graph
    }

    pub fn add_block(&mut self, frequency: f32) -> BlockId {
        self.blocks.push(Block { frequency, ..Block::default() })
    }

    pub fn add_edge(&mut self, from: BlockId, to: BlockId) {
        self.blocks[from].successors.push(to);
        self.blocks[to].predecessors.push(from);
    }

    #[inline]
    pub fn add_list(&mut self, values: &[Value]) -> List {
        let start = self.operands.len() as u32;
        self.operands.extend_from_slice(values);
        List { start, length: values.len() as u32 }
    }

    /// The length of all lists together, whether still in use or not.
    pub fn operand_count(&self) -> usize {
        self.operands.len()
    }

    /// A node that is in no block yet.
    #[inline]
    pub fn add_node(&mut self, op: Op, kind: Option<Kind>, inputs: &[Value], site: Option<SiteId>) -> Value {
        let inputs = self.add_list(inputs);
        self.nodes.push(Node { op, kind, inputs, site })
    }

    #[inline]
    pub fn inputs(&self, value: Value) -> &[Value] {
        &self[self.nodes[value].inputs]
    }

    /// Takes one input out of a node. The others keep their order.
    pub fn remove_input(&mut self, value: Value, position: usize) -> Value {
        let list = &mut self.nodes[value].inputs;
        let inputs = &mut self.operands[list.range()];
        inputs[position..].rotate_left(1);
        list.length -= 1;
        inputs[list.len()]
    }

    /// # Panics
    /// If the node yields no value.
    #[inline]
    pub fn kind(&self, value: Value) -> Kind {
        self.nodes[value].kind.expect("the node yields a value")
    }

    #[inline]
    pub fn constant(&self, value: Value) -> Option<Constant> {
        if let Op::Const(constant) = self.nodes[value].op { Some(constant) } else { None }
    }

    /// An int or long constant, sign-extended.
    #[inline]
    pub fn integer(&self, value: Value) -> Option<i64> {
        match self.nodes[value].op {
            Op::Const(Constant::Int(int)) => Some(int.into()),
            Op::Const(Constant::Long(long)) => Some(long),
            _ => None,
        }
    }

    /// A state and those of its callers, from the innermost.
    pub fn frames(&self, state: StateId) -> impl Iterator<Item = &State> {
        std::iter::successors(Some(&self.states[state]), |state| {
            state.caller.map(|caller| &self.states[caller])
        })
    }

    /// Calls `visit` with each value that a site mentions, repeats and unplaced ones included.
    pub fn for_each_site_value(&self, site: SiteId, mut visit: impl FnMut(Value)) {
        let site = &self.sites[site];
        for state in self.frames(site.state) {
            self[state.slots]
                .iter()
                .chain([&state.locked])
                .filter_map(|slot| slot.get())
                .for_each(&mut visit);
        }
        self[site.elided_locks].iter().copied().for_each(&mut visit);
        site.objects.iter().flat_map(|object| &object.fields).for_each(|&(_, _, value)| visit(value));
    }

    /// Replaces every mention of a value, as an input or at a site.
    pub fn substitute(&mut self, mut replacement: impl FnMut(Value) -> Value) {
        let locks = self.states.items_mut().iter_mut().map(|state| &mut state.locked);
        let objects = self.sites.items_mut().iter_mut().flat_map(|site| &mut site.objects);
        let fields = objects.flat_map(|object| {
            object.fields.iter_mut().map(|(_, _, value)| value).chain([&mut object.identity])
        });
        self.operands.iter_mut().chain(locks).chain(fields).for_each(|value| {
            if *value != Value::NONE {
                *value = replacement(*value);
            }
        });
    }
}

impl Index<Value> for Graph {
    type Output = Node;

    #[inline]
    fn index(&self, value: Value) -> &Node {
        &self.nodes[value]
    }
}

impl Index<BlockId> for Graph {
    type Output = Block;

    #[inline]
    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block]
    }
}

impl Index<List> for Graph {
    type Output = [Value];

    #[inline]
    fn index(&self, list: List) -> &[Value] {
        &self.operands[list.range()]
    }
}

impl IndexMut<List> for Graph {
    #[inline]
    fn index_mut(&mut self, list: List) -> &mut [Value] {
        &mut self.operands[list.range()]
    }
}
