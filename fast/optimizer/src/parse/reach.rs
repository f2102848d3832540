//! How much of a method the parser would visit, given the bets that its profile allows.

use std::iter;
use std::ops::Range;

use abi::profile::{MethodProfile, Observed};
use classfile::Code;
use classfile::bytecode::{Instruction, decode};

use super::branches::only_way;

/// The bytes of the instructions that are [`reached`].
pub fn reached_size(code: Code<'_>, profile: &MethodProfile) -> u32 {
    reached(code, profile).map(|bytes| bytes.end - bytes.start).sum()
}

/// Where the instructions lie that are not behind an unreached branch or case, or in a handler.
pub fn reached(code: Code<'_>, profile: &MethodProfile) -> impl Iterator<Item = Range<u32>> {
    let bytes = code.bytes();
    let (mut is_seen, mut work) = (vec![false; bytes.len()], vec![0u32]);
    iter::from_fn(move || {
        let pc =
            iter::from_fn(|| work.pop()).find(|&pc| !std::mem::replace(&mut is_seen[pc as usize], true))?;
        let (instruction, next) = decode(bytes, pc);
        match instruction {
            Instruction::If(_, _, target) => match profile.at(pc).and_then(only_way) {
                Some(is_taken) => work.push(if is_taken { target } else { next }),
                None => work.extend([target, next]),
            },
            Instruction::Switch(switch) => {
                let counts =
                    if let Some(Observed::Switch(counts)) = profile.at(pc) { &counts[..] } else { &[] };
                let targets = switch.cases().map(|(_, target)| target).chain([switch.default()]).enumerate();
                work.extend(
                    targets.filter(|(case, _)| counts.get(*case) != Some(&0)).map(|(_, target)| target),
                );
            }
            _ => {
                instruction.for_each_target(|target| work.push(target));
                work.extend(instruction.falls_through().then_some(next));
            }
        }
        Some(pc..next)
    })
}
