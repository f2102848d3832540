//! What a run did to memory, from binutils' disassembly and the registers before each instruction.

use std::collections::{BTreeMap, BTreeSet};

use model::memory::Fence;

/// The loads that a value was computed from, by their numbers. It may leave some out, which only makes the
/// judge stricter.
pub type Sources = BTreeSet<usize>;

/// An instruction of some code, wherever that is installed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub code: usize,
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Load,
    Store,
    Reserve,
    StoreConditional,
}

#[derive(Clone, Debug)]
pub enum Step {
    Access { kind: Kind, number: usize, address: u64, address_from: Sources },
    Branch(Sources),
    Fence(Fence, Site),
}

pub fn fence(instruction: &str) -> Option<Fence> {
    match instruction {
        "hwsync" | "sync" => Some(Fence::Full),
        "lwsync" => Some(Fence::Light),
        "isync" => Some(Fence::Instruction),
        _ => None,
    }
}

#[derive(Default)]
pub struct Tracer {
    pub steps: Vec<Step>,
    /// By register or condition field.
    registers: BTreeMap<String, Sources>,
    memory: BTreeMap<u64, Sources>,
}

/// The condition field that an operand such as `cr7` or `4*cr7+eq` names.
fn field(operand: &str) -> Option<&str> {
    operand.find("cr").map(|start| &operand[start..start + 3])
}

impl Tracer {
    fn sources(&self, operands: &[&str]) -> Sources {
        operands.iter().filter_map(|&operand| self.registers.get(operand)).flatten().copied().collect()
    }

    pub fn step(&mut self, site: Site, instruction: &str, values: &[u64; 32]) {
        let (mnemonic, operands) = instruction.split_once(' ').unwrap_or((instruction, ""));
        let operands: Vec<_> = operands.split([',', '(', ')']).filter(|it| !it.is_empty()).collect();
        let first = operands.first().copied().unwrap_or_default();
        let kind = match mnemonic.strip_prefix('p').unwrap_or(mnemonic) {
            _ if let Some(fence) = fence(instruction) => return self.steps.push(Step::Fence(fence, site)),
            "lwarx" | "ldarx" => Kind::Reserve,
            "stwcx." | "stdcx." => Kind::StoreConditional,
            stem if stem.starts_with("st") => Kind::Store,
            stem if stem.starts_with('l') && !["li", "lis", "la"].contains(&stem) => Kind::Load,
            "beq" | "bne" | "blt" | "bge" | "bgt" | "ble" => {
                return self.steps.push(Step::Branch(self.sources(&[field(first).unwrap_or("cr0")])));
            }
            // These only read their first operand.
            "mtctr" | "mtlr" => return,
            stem if stem.starts_with("tw") => return,
            _ => return self.compute(mnemonic, &operands),
        };
        let term = |operand: &&str| match operand.strip_prefix('r') {
            Some(number) => values[number.parse::<usize>().unwrap()],
            None => operand.parse::<i64>().unwrap_or_else(|_| panic!("{instruction}")) as u64,
        };
        let terms = &operands[1..operands.len().min(3)];
        let (address, address_from) =
            (terms.iter().map(term).fold(0, u64::wrapping_add), self.sources(terms));
        let number = self.steps.len();
        if matches!(kind, Kind::Load | Kind::Reserve) {
            let forwarded = self.memory.get(&address).into_iter().flatten();
            let sources = forwarded.chain(&address_from).copied().chain([number]).collect();
            self.registers.insert(first.into(), sources);
        } else {
            self.memory.insert(address, self.sources(&[first]));
        }
        if kind == Kind::StoreConditional {
            self.registers.remove("cr0");
        }
        self.steps.push(Step::Access { kind, number, address, address_from });
    }

    fn compute(&mut self, mnemonic: &str, operands: &[&str]) {
        let is_comparison = mnemonic.contains("cmp");
        let (result, inputs) = match operands {
            [first, rest @ ..] if !is_comparison || field(first).is_some() => (*first, rest),
            _ if is_comparison => ("cr0", operands),
            _ => return,
        };
        let sources = self.sources(inputs);
        if mnemonic.ends_with('.') {
            self.registers.insert("cr0".into(), sources.clone());
        }
        self.registers.insert(result.into(), sources);
    }
}
