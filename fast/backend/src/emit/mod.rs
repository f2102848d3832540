//! From instructions with places to a body: the blocks in their order, then slow paths, exits and data.

mod frame;
mod places;
mod sites;
mod tables;
mod test;

use abi::Target;
use abi::body::{Location, OnException, OptimizedBody};
use ir::Graph;
use masm::{Label, Sequences};
use sites::Unplaced;
use tables::Tables;
pub use test::Test;

use crate::isa::Isa;
use crate::layout::Layout;
use crate::lower::Lowered;
use crate::regalloc::{Allocation, Place};

/// The instruction that code belongs to.
#[derive(Clone, Copy, Default)]
struct Position {
    block: usize,
    instruction: usize,
}

/// The two ends of a slow path. Its maker binds `done`.
#[derive(Clone, Copy)]
pub struct Paths {
    pub slow: Label,
    pub done: Label,
}

type SlowCode<M> = Box<dyn FnOnce(&mut Emitter<M>)>;

pub struct Emitter<'a, M: Isa> {
    pub masm: M,
    graph: &'a Graph,
    lowered: &'a Lowered<M>,
    allocation: &'a Allocation,
    layout: &'a Layout,
    frame_size: Option<i32>,
    /// By block.
    labels: Vec<Label>,
    position: Position,
    /// Of the current instruction's operands.
    places: &'a [Place],
    /// The block that follows in memory.
    next: Option<u32>,
    slow_paths: Vec<(Position, Paths, SlowCode<M>)>,
    /// Each with its guard.
    exits: Vec<(Position, Label, ir::Value)>,
    /// An access, and where its fault leads.
    null_checks: Vec<(Label, Label)>,
    sites: Vec<Unplaced>,
    tables: Tables<'a>,
    /// By value, at the site in hand.
    locations: Vec<Location>,
    pool: Vec<(u64, Label)>,
    jump_tables: Vec<(Label, Vec<Label>)>,
}

pub fn emit<M: Isa>(
    target: Target,
    graph: &Graph,
    lowered: &Lowered<M>,
    allocation: &Allocation,
) -> OptimizedBody {
    let program = &lowered.program;
    let layout = Layout::new(program, |block| {
        let block = &program.blocks[block];
        let is_empty =
            |at: u32| lowered.code[at as usize].is_none() && allocation.moves[at as usize].is_empty();
        block.successors.len() == 1 && block.instructions.clone().all(is_empty)
    });
    let mut masm = M::new(target);
    let mut emitter = Emitter {
        labels: program.blocks.iter().map(|_| masm.label()).collect(),
        masm,
        graph,
        lowered,
        allocation,
        layout: &layout,
        frame_size: frame::size(&graph.entry, lowered, allocation.slots),
        position: Position::default(),
        places: &[],
        next: None,
        slow_paths: Vec::new(),
        exits: Vec::new(),
        null_checks: Vec::new(),
        sites: Vec::new(),
        tables: Tables::new(graph),
        locations: vec![Location::Dead; program.value_count()],
        pool: Vec::new(),
        jump_tables: Vec::new(),
    };
    emitter.enter();
    for (index, &block) in layout.order.iter().enumerate() {
        emitter.next = layout.order.get(index + 1).copied();
        emitter.block(block as usize);
    }
    emitter.out_of_line();
    emitter.finish()
}

impl<M: Isa> Emitter<'_, M> {
    fn move_to(&mut self, position: Position) {
        self.position = position;
        self.places = &self.allocation.places[self.lowered.program.operand_range(position.instruction)];
    }

    fn block(&mut self, index: usize) {
        let (lowered, allocation) = (self.lowered, self.allocation);
        let block = &lowered.program.blocks[index];
        if self.layout.is_loop_top[index] {
            self.masm.buffer().align(M::LOOP_ALIGNMENT);
        }
        self.masm.bind(self.labels[index]);
        if block.is_landing_pad {
            self.reset_stack_pointer();
        }
        for instruction in block.instructions.start as usize..=block.last() {
            self.move_to(Position { block: index, instruction });
            allocation.moves[instruction].iter().for_each(|&copy| self.copy(copy));
            if let Some(code) = &lowered.code[instruction] {
                code(self);
            }
        }
        // Branches and switches choose their own ways.
        let is_jump = lowered.code[block.last()].is_none();
        if is_jump
            || block.successors.last().is_some_and(|&to| lowered.program.blocks[to as usize].is_landing_pad)
        {
            self.go_to(0);
        }
    }

    fn destination(&self, successor: usize) -> u32 {
        self.layout.destination
            [self.lowered.program.blocks[self.position.block].successors[successor] as usize]
    }

    pub fn successor(&self, successor: usize) -> Label {
        self.labels[self.destination(successor) as usize]
    }

    /// Ends the block.
    pub fn go_to(&mut self, successor: usize) {
        if self.next != Some(self.destination(successor)) {
            self.masm.jump(self.successor(successor));
        }
    }

    /// Ends the block: to the first successor if the test holds, else to the second.
    pub fn branch(&mut self, test: Test) {
        let blocks = &self.lowered.program.blocks;
        let rank = |successor: usize| {
            let frequency = blocks[blocks[self.position.block].successors[successor] as usize].frequency;
            (self.next != Some(self.destination(successor)), frequency)
        };
        let (test, taken) = if rank(0) >= rank(1) { (test, 0) } else { (test.negated(), 1) };
        let to = self.successor(taken);
        test.branch(&mut self.masm, to);
        self.go_to(1 - taken);
    }

    /// Code that is emitted out of line, as part of the current instruction.
    pub fn slow_path(&mut self, code: impl FnOnce(&mut Emitter<M>) + 'static) -> Paths {
        let paths = Paths { slow: self.masm.label(), done: self.masm.label() };
        self.slow_paths.push((self.position, paths, Box::new(code)));
        paths
    }

    pub fn jump_table(&mut self, successors: &[u32]) -> Label {
        let targets = successors.iter().map(|&successor| self.successor(successor as usize)).collect();
        let label = self.masm.label();
        self.jump_tables.push((label, targets));
        label
    }

    fn out_of_line(&mut self) {
        for (position, paths, code) in std::mem::take(&mut self.slow_paths) {
            self.move_to(position);
            self.masm.bind(paths.slow);
            code(self);
            self.masm.jump(paths.done);
        }
        for (position, label, guard) in std::mem::take(&mut self.exits) {
            self.move_to(position);
            self.masm.bind(label);
            self.deoptimize(guard);
        }
        // The last return address lies within the body.
        self.masm.trap();
        for (label, targets) in std::mem::take(&mut self.jump_tables) {
            self.masm.jump_table(label, targets);
        }
        if !self.pool.is_empty() {
            self.masm.buffer().align(8);
        }
        for &(bits, label) in &self.pool {
            self.masm.bind(label);
            self.masm.buffer().bytes(&bits.to_le_bytes());
        }
    }

    fn finish(self) -> OptimizedBody {
        let (assembled, mut tables) = (self.masm.finish(), self.tables.tables);
        let offset = |label| assembled.offset(label);
        tables.sites.extend(self.sites.into_iter().map(|Unplaced { mut site, returns_to, lands_at }| {
            site.return_offset = offset(returns_to);
            site.on_exception = lands_at.map_or(site.on_exception, |pad| OnException::Land(offset(pad)));
            site
        }));
        tables
            .null_checks
            .extend(self.null_checks.iter().map(|&(access, exit)| (offset(access), offset(exit))));
        OptimizedBody { code: assembled.code, tables }
    }
}
