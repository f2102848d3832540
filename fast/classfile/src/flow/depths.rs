//! The little that a single-pass compiler needs to know in advance.

use super::StackEffect;
use crate::bytecode::decode;
use crate::{Code, Handler};

#[derive(Clone, Copy, Debug, Default)]
struct Point {
    depth: u16,
    is_reached: bool,
    is_target: bool,
    is_loop_header: bool,
}

/// Stack depths, reachability and branch targets, found in one visit to each instruction.
#[derive(Clone, Debug)]
pub struct Depths(Box<[Point]>);

impl Depths {
    pub fn of(code: Code<'_>) -> Self {
        let mut depths = Self(vec![Point::default(); code.bytes().len()].into());
        let mut work = Vec::new();
        depths.reach(0, 0);
        depths.walk(code, 0, &mut work);
        let mut waiting: Vec<Handler> = code.handlers().collect();
        while !waiting.is_empty() {
            let next_reached = depths.next_reached();
            for entry in waiting.extract_if(.., |entry| next_reached[entry.start as usize] < entry.end) {
                depths.branch(entry.handler, 1, &mut work);
            }
            let Some(pc) = work.pop() else { break };
            depths.walk(code, pc, &mut work);
        }
        depths
    }

    /// The number of stack slots in use before the instruction at `pc`; `None` if it is unreachable.
    #[inline]
    pub fn at(&self, pc: u32) -> Option<u16> {
        self.0.get(pc as usize).filter(|point| point.is_reached).map(|point| point.depth)
    }

    /// Whether a reachable branch or exception leads to `pc`.
    #[inline]
    pub fn is_target(&self, pc: u32) -> bool {
        self.0[pc as usize].is_target
    }

    /// Whether a reachable branch at or after `pc` leads to it.
    #[inline]
    pub fn is_loop_header(&self, pc: u32) -> bool {
        self.0[pc as usize].is_loop_header
    }

    /// Visits all that branches reach from `pc` and from `work`.
    fn walk(&mut self, code: Code<'_>, mut pc: u32, work: &mut Vec<u32>) {
        let bytes = code.bytes();
        loop {
            let (instruction, next) = decode(bytes, pc);
            let effect = StackEffect::of(&instruction, code.image());
            let depth = (usize::from(self.0[pc as usize].depth) - effect.popped() + effect.pushed()) as u16;
            instruction.for_each_target(|target| {
                self.branch(target, depth, work);
                self.0[target as usize].is_loop_header |= target <= pc;
            });
            let goes_on = instruction.falls_through() && self.reach(next, depth);
            let Some(following) = goes_on.then_some(next).or_else(|| work.pop()) else { return };
            pc = following;
        }
    }

    fn branch(&mut self, target: u32, depth: u16, work: &mut Vec<u32>) {
        self.0[target as usize].is_target = true;
        if self.reach(target, depth) {
            work.push(target);
        }
    }

    /// Returns whether `pc` is newly reached.
    fn reach(&mut self, pc: u32, depth: u16) -> bool {
        let point = &mut self.0[pc as usize];
        point.depth = depth;
        !std::mem::replace(&mut point.is_reached, true)
    }

    /// For each pc, the first reached one at or after it.
    fn next_reached(&self) -> Vec<u32> {
        let mut table = vec![0; self.0.len()];
        let mut next = u32::MAX;
        for (pc, point) in self.0.iter().enumerate().rev() {
            if point.is_reached {
                next = pc as u32;
            }
            table[pc] = next;
        }
        table
    }
}
