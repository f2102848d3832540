//! Whether a method's `monitorenter` and `monitorexit` instructions come in pairs.

use std::collections::BTreeMap;

use super::coverage::Coverage;
use super::{Depths, StackEffect};
use crate::bytecode::{BinaryOp, Instruction, Shuffle, decode};
use crate::{Code, Handler};

/// Whether, on every path, each `monitorexit` unlocks what the latest open `monitorenter` has locked, and
/// none is open when the method returns or throws. Such code keeps the rules of structured locking
/// (JVMS 2.11.10) with no check at run time.
pub fn pairs_monitors(code: Code<'_>) -> bool {
    !code.has_monitors() || Search::new(code, None).run().is_some()
}

/// For each `monitorenter` that is open before the instruction at `pc`, outermost first: the slots that hold its
/// object, counting the locals and then the stack. The code must [pair its monitors](pairs_monitors).
pub fn open_monitors(code: Code<'_>, pc: u32) -> Vec<Vec<u32>> {
    let State { open, locked } = Search::new(code, Some(pc)).run().unwrap_or_default();
    let holders = |level| locked.iter().filter(move |(_, levels)| *levels >> level & 1 != 0);
    (0..open).map(|level| holders(level).map(|(&slot, _)| slot).collect()).collect()
}

/// A set of nesting levels of `monitorenter`.
type Levels = u64;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct State {
    open: u32,
    /// For slots, counting the locals and then the stack: the levels at which that very object is locked.
    locked: BTreeMap<u32, Levels>,
}

/// A state that also knows which slots are copies of one another.
#[derive(Default)]
struct Walk {
    open: u32,
    /// An index of `objects` for some slots.
    slots: BTreeMap<u32, usize>,
    objects: Vec<Levels>,
}

impl Walk {
    fn from(state: &State) -> Self {
        let slots = state.locked.keys().copied().zip(0..).collect();
        Self { open: state.open, slots, objects: state.locked.values().copied().collect() }
    }

    /// Leaves out the slots from `end` up.
    fn state(&self, end: u32) -> State {
        let levels = self.slots.range(..end).map(|(&slot, &object)| (slot, self.objects[object]));
        State { open: self.open, locked: levels.filter(|&(_, levels)| levels != 0).collect() }
    }

    fn object(&mut self, slot: u32) -> usize {
        *self.slots.entry(slot).or_insert_with(|| {
            self.objects.push(0);
            self.objects.len() - 1
        })
    }

    fn forget_from(&mut self, slot: u32) {
        self.slots.split_off(&slot);
    }

    fn shuffle(&mut self, shuffle: Shuffle, top: u32) {
        let (popped, pushed) = shuffle.effect();
        let base = top - popped as u32;
        let objects: Vec<_> = (base..top).map(|slot| self.object(slot)).collect();
        self.forget_from(base);
        self.slots.extend((base..).zip(pushed.iter().map(|&from| objects[from])));
    }

    /// `top` is the first free slot. Gives `None` if the instruction breaks the pairing.
    fn step(&mut self, instruction: &Instruction<'_>, effect: StackEffect, top: u32) -> Option<()> {
        let base = top - effect.popped() as u32;
        match *instruction {
            Instruction::Shuffle(shuffle) => {
                self.shuffle(shuffle, top);
                return Some(());
            }
            Instruction::Load(_, local) => {
                let object = self.object(local.into());
                self.slots.insert(top, object);
                return Some(());
            }
            Instruction::Store(kind, local) => {
                for offset in 0..kind.slots() as u32 {
                    let object = self.object(base + offset);
                    self.slots.insert(u32::from(local) + offset, object);
                }
            }
            Instruction::MonitorEnter => {
                let object = self.object(base);
                self.objects[object] |= Levels::checked_shl(1, self.open)?;
                self.open += 1;
            }
            Instruction::MonitorExit => {
                self.open = self.open.checked_sub(1)?;
                let (object, level) = (self.object(base), 1 << self.open);
                (self.objects[object] & level != 0).then_some(())?;
                self.objects.iter_mut().for_each(|levels| *levels &= !level);
            }
            Instruction::Return(_) if self.open != 0 => return None,
            _ => {}
        }
        self.forget_from(base);
        Some(())
    }
}

/// A paired `monitorexit` cannot throw, and neither can a return.
fn can_throw(instruction: &Instruction<'_>) -> bool {
    use Instruction as I;
    match *instruction {
        I::Binary(kind, op) => !kind.is_floating() && matches!(op, BinaryOp::Div | BinaryOp::Rem),
        I::Nop | I::Const(_) | I::Load(..) | I::Store(..) | I::Increment { .. } | I::Shuffle(_) => false,
        I::Negate(_) | I::Convert { .. } | I::Compare(..) | I::If(..) | I::Goto(_) | I::Switch(_) => false,
        I::Return(_) | I::MonitorExit => false,
        _ => true,
    }
}

struct Search<'a> {
    code: Code<'a>,
    depths: Depths,
    coverage: Coverage,
    joins: BTreeMap<u32, State>,
    work: Vec<u32>,
    watched: Option<u32>,
    before_watched: State,
}

impl<'a> Search<'a> {
    fn new(code: Code<'a>, watched: Option<u32>) -> Self {
        let (joins, work, before_watched) = Default::default();
        Self {
            code,
            depths: Depths::of(code),
            coverage: Coverage::of(code),
            joins,
            work,
            watched,
            before_watched,
        }
    }

    /// Gives the state before the watched instruction, or `None` if the pairing breaks.
    fn run(mut self) -> Option<State> {
        self.merge(0, State::default())?;
        while let Some(pc) = self.work.pop() {
            self.walk(pc)?;
        }
        Some(self.before_watched)
    }

    fn merge(&mut self, pc: u32, mut state: State) -> Option<()> {
        if let Some(known) = self.joins.get(&pc) {
            (known.open == state.open).then_some(())?;
            state.locked.retain(|slot, levels| {
                *levels &= known.locked.get(slot).unwrap_or(&0);
                *levels != 0
            });
            if state == *known {
                return Some(());
            }
        }
        self.joins.insert(pc, state);
        self.work.push(pc);
        Some(())
    }

    fn catches_all(&self, handler: Handler) -> bool {
        let is_throwable = |index| self.code.image().class_name(index) == Some(b"java/lang/Throwable");
        handler.catch_type.is_none_or(is_throwable)
    }

    fn throw(&mut self, pc: u32, walk: &Walk) -> Option<()> {
        for (_, handler) in self.coverage.at(pc).collect::<Vec<_>>() {
            self.merge(handler.handler, walk.state(self.code.max_locals().into()))?;
            if self.catches_all(handler) {
                return Some(());
            }
        }
        (walk.open == 0).then_some(())
    }

    /// Follows the code from a join up to the next.
    fn walk(&mut self, mut pc: u32) -> Option<()> {
        let mut walk = Walk::from(&self.joins[&pc]);
        loop {
            let (instruction, next) = decode(self.code.bytes(), pc);
            if self.watched == Some(pc) {
                self.before_watched = walk.state(u32::MAX);
            }
            if can_throw(&instruction) {
                self.throw(pc, &walk)?;
            }
            let top = u32::from(self.code.max_locals()) + u32::from(self.depths.at(pc)?);
            walk.step(&instruction, StackEffect::of(&instruction, self.code.image()), top)?;
            let mut merged = Some(());
            instruction.for_each_target(|target| {
                merged = merged.and_then(|()| self.merge(target, walk.state(u32::MAX)))
            });
            merged?;
            if !instruction.falls_through() {
                return Some(());
            }
            if self.depths.is_target(next) {
                return self.merge(next, walk.state(u32::MAX));
            }
            pc = next;
        }
    }
}
