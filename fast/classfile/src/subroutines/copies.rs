//! Finds the copies of each instruction by following return addresses through the code.

use rustc_hash::FxHashMap;

use super::pending::PendingReturns;
use super::{Budget, Refusal};
use crate::Code;
use crate::bytecode::{Instruction, try_decode};
use crate::flow::StackEffect;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    /// So many slots below the top.
    Stack(u32),
    Local(u16),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Address {
    place: Place,
    /// The pc of the `jsr` that made it.
    call: u32,
}

/// An instruction, with the return addresses that it runs with, oldest first.
#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    pc: u32,
    addresses: Vec<Address>,
}

/// One copy of an instruction. Its links are indexes of copies.
#[derive(Default)]
pub(super) struct Replica {
    /// The pcs of the calls that it is within, outermost first, then its own. Sorting by this puts each
    /// subroutine right after its call, so that no new branch goes backward.
    pub path: Vec<u32>,
    pub pc: u32,
    /// Where control goes if no branch is taken; for a `jsr` or `ret`, where it goes.
    pub next: Option<usize>,
    /// In the order of [`Instruction::for_each_target`].
    pub targets: Vec<usize>,
    /// Each entry of the exception table that covers it, and that entry's handler.
    pub handlers: Vec<(usize, usize)>,
}

struct Search<'b> {
    pending: PendingReturns,
    budget: &'b mut Budget,
    states: Vec<State>,
    indexes: FxHashMap<State, usize>,
}

/// The reachable copies. The first is the method's entry.
pub(super) fn find(code: Code<'_>, budget: &mut Budget) -> Result<Vec<Replica>, Refusal> {
    let pending = PendingReturns::of(code, budget)?;
    let mut search = Search { pending, budget, states: Vec::new(), indexes: FxHashMap::default() };
    search.reach(0, Vec::new())?;
    let mut copies = Vec::new();
    while let Some(state) = search.states.get(copies.len()).cloned() {
        copies.push(search.visit(code, state)?);
    }
    Ok(copies)
}

impl Search<'_> {
    fn reach(&mut self, pc: u32, mut addresses: Vec<Address>) -> Result<usize, Refusal> {
        // An older address is kept while a younger is in use, since it may be needed after that return.
        let is_spent = |address: &mut Address| matches!(address.place, Place::Local(local) if !self.pending.contains(local, pc));
        while addresses.pop_if(is_spent).is_some() {}
        self.budget.spend(size_of::<State>() + size_of_val(&*addresses))?;
        Ok(*self.indexes.entry(State { pc, addresses }).or_insert_with_key(|state| {
            self.states.push(state.clone());
            self.states.len() - 1
        }))
    }

    fn visit(&mut self, code: Code<'_>, State { pc, addresses }: State) -> Result<Replica, Refusal> {
        let decode = |pc| try_decode(code.bytes(), pc).ok_or(Refusal::Unverifiable);
        let (instruction, next) = decode(pc)?;
        let mut path: Vec<u32> = addresses.iter().map(|address| address.call).collect();
        path.dedup();
        path.push(pc);
        let mut copy = Replica { path, pc, ..Replica::default() };

        self.budget.spend(size_of::<Replica>() + code.handlers().len())?;
        for (index, entry) in code.handlers().enumerate().filter(|(_, entry)| entry.covers(pc)) {
            let in_locals = addresses.iter().filter(|address| matches!(address.place, Place::Local(_)));
            copy.handlers.push((index, self.reach(entry.handler, in_locals.copied().collect())?));
        }

        let mut after = carry(&addresses, &instruction, StackEffect::of(&instruction, code.image()));
        match instruction {
            Instruction::Jsr(target) => {
                after.push(Address { place: Place::Stack(0), call: pc });
                copy.next = Some(self.reach(target, after)?);
            }
            Instruction::Ret(local) => {
                let used = after.iter().find(|address| address.place == Place::Local(local));
                let call = used.ok_or(Refusal::Unverifiable)?.call;
                let older = after.into_iter().take_while(|address| address.call != call);
                copy.next = Some(self.reach(decode(call)?.1, older.collect())?);
            }
            _ => {
                let mut targets = Vec::new();
                instruction.for_each_target(|target| targets.push(target));
                for target in targets {
                    copy.targets.push(self.reach(target, after.clone())?);
                }
                copy.next = instruction.falls_through().then(|| self.reach(next, after)).transpose()?;
            }
        }
        Ok(copy)
    }
}

/// Where the addresses are after an instruction.
fn carry(addresses: &[Address], instruction: &Instruction<'_>, effect: StackEffect) -> Vec<Address> {
    let (popped, pushed) = (effect.popped() as u32, effect.pushed() as u32);
    let mut after = Vec::with_capacity(addresses.len());
    for &Address { place, call } in addresses {
        let mut keep = |place| after.push(Address { place, call });
        match (place, *instruction) {
            (Place::Local(local), Instruction::Store(kind, first))
                if local.checked_sub(first).is_some_and(|past| usize::from(past) < kind.slots()) => {}
            (Place::Local(_), _) => keep(place),
            (Place::Stack(depth), _) if depth >= popped => keep(Place::Stack(depth - popped + pushed)),
            (Place::Stack(_), Instruction::Store(_, local)) => keep(Place::Local(local)),
            (Place::Stack(depth), Instruction::Shuffle(shuffle)) => {
                let sources = (0..).zip(shuffle.effect().1.iter().rev());
                let copies = sources.filter(|&(_, &source)| source as u32 == popped - 1 - depth);
                copies.for_each(|(depth, _)| keep(Place::Stack(depth)));
            }
            (Place::Stack(_), _) => {}
        }
    }
    after
}
