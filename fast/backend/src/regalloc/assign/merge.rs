//! Choosing what is in the registers where paths meet.

use smallvec::SmallVec;

use super::{Held, Walk};
use crate::regalloc::urgency::DEAD;
use crate::regalloc::{Register, Value};

/// Paths that together are at most this share of a block's runs may pay for the others' convenience.
const MINOR_SHARE: f32 = 0.25;
/// A phi that is this likely to be wanted takes a free register though its input is in none.
const LIKELY: f32 = 0.5;

/// The shares of a block's runs on which a value arrives outside a register, and dirty.
#[derive(Clone, Copy, Default)]
struct Arriving {
    outside: f32,
    dirty: f32,
}

impl Walk<'_> {
    /// The predecessors that have been walked, in this round or an earlier one, with their exits.
    fn walked(&self, block: usize) -> impl Iterator<Item = (usize, f32, &[Held])> {
        self.facts.predecessors[block].iter().filter_map(|&from| {
            let from = from as usize;
            Some((from, self.facts.program.blocks[from].frequency, self.result.exit(from)?))
        })
    }

    fn most_frequent(&self, block: usize) -> (usize, &[Held]) {
        let best = self.walked(block).max_by(|a, b| a.1.total_cmp(&b.1));
        best.map(|(from, _, exit)| (from, exit)).expect("blocks are in reverse postorder")
    }

    /// `name` gives the value's name in a predecessor.
    fn arriving(&self, block: usize, name: impl Fn(usize) -> Value) -> Arriving {
        let (mut sum, mut total) = (Arriving::default(), 0.0);
        for (from, frequency, exit) in self.walked(block) {
            let value = name(from);
            total += frequency;
            match exit.iter().find(|held| held.value == value) {
                None => sum.outside += frequency,
                Some(held) if held.dirty => sum.dirty += frequency,
                Some(_) => {}
            }
        }
        Arriving { outside: sum.outside / total, dirty: sum.dirty / total }
    }

    /// Follows the most frequent predecessor.
    pub(super) fn merge(&mut self, block: usize) {
        let facts = self.facts;
        let program = facts.program;
        let (leader, exit) = self.most_frequent(block);
        let exit: SmallVec<[Held; 32]> = exit.into();
        let live_in = &facts.live_in[block];

        for held in &exit {
            let Ok(position) = live_in.binary_search(&held.value) else { continue };
            let entry = facts.urgency.live_in[facts.live_in.range(block).start + position];
            let arriving = self.arriving(block, |_| held.value);
            // Loading a value that nothing wants pays only if it saves the leader a store.
            let worth = if held.dirty { entry.chance.max(MINOR_SHARE) } else { entry.chance };
            if entry.urgency != DEAD && arriving.outside <= worth {
                self.hold(Held { dirty: held.dirty || arriving.dirty > MINOR_SHARE, ..*held });
                if facts.loops.end_of(block).is_some() {
                    self.usual[held.value.index()] = Some(held.register);
                }
            }
        }

        let mut unplaced: SmallVec<[(Value, f32); 8]> = SmallVec::new();
        for (position, &parameter) in program.blocks[block].parameters.iter().enumerate() {
            let entry = facts.urgency.parameter[parameter.index()];
            if entry.urgency == DEAD {
                continue;
            }
            let argument = program.argument(leader, position);
            let is_new = program.is_constant(argument) || live_in.binary_search(&argument).is_ok();
            match exit.iter().find(|held| held.value == argument) {
                Some(held) if !self.file.occupied.contains(held.register) => {
                    // A phi that takes over its input's slot is stored already.
                    let dirty = held.dirty
                        || is_new
                        || self.arriving(block, |from| program.argument(from, position)).dirty > MINOR_SHARE;
                    if dirty || entry.chance > MINOR_SHARE {
                        self.place_parameter(parameter, held.register, dirty);
                    }
                }
                None if !is_new && entry.chance < LIKELY => {}
                _ => unplaced.push((parameter, entry.chance)),
            }
        }
        unplaced.sort_by(|a, b| b.1.total_cmp(&a.1));
        for (parameter, _) in unplaced {
            let free = self.registers_for(parameter) - self.file.occupied;
            let wishes = [self.usual[parameter.index()], self.preferred(parameter)];
            if let Some(register) =
                wishes.into_iter().flatten().find(|&it| free.contains(it)).or(free.first())
            {
                self.place_parameter(parameter, register, true);
            }
        }
    }

    fn place_parameter(&mut self, value: Value, register: Register, dirty: bool) {
        self.usual[value.index()] = Some(register);
        self.hold(Held { value, register, dirty });
    }

    /// Whether a loop's most frequent way back brings other values in registers than it started with, or
    /// has moved an invariant one.
    pub(super) fn ends_unlike_its_start(&self, header: usize) -> bool {
        let (program, live_in) = (self.facts.program, &self.facts.live_in[header]);
        let (latch, exit) = self.most_frequent(header);
        let entry = self.result.entry(header).unwrap_or_default();
        let register_in =
            |state: &[Held], value| state.iter().find(|it| it.value == value).map(|it| it.register);
        let mut invariant =
            entry.iter().chain(exit).filter(|held| live_in.binary_search(&held.value).is_ok());
        let mut carried = program.blocks[header].parameters.iter().enumerate();
        latch >= header
            && (invariant.any(|held| register_in(entry, held.value) != register_in(exit, held.value))
                || carried.any(|(position, &parameter)| {
                    let argument = program.argument(latch, position);
                    register_in(entry, parameter).is_some() != register_in(exit, argument).is_some()
                }))
    }
}
