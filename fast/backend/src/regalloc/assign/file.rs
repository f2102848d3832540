//! Which value is in which register. A value is in at most one.

use super::Held;
use crate::regalloc::{Register, RegisterSet, Value};

pub struct RegisterFile {
    values: [Value; Register::COUNT],
    /// By value.
    registers: Vec<Option<Register>>,
    pub occupied: RegisterSet,
    pub dirty: RegisterSet,
}

impl RegisterFile {
    pub fn new(values: usize) -> Self {
        Self {
            values: [Value(0); Register::COUNT],
            registers: vec![None; values],
            occupied: RegisterSet::EMPTY,
            dirty: RegisterSet::EMPTY,
        }
    }

    pub fn register_of(&self, value: Value) -> Option<Register> {
        self.registers[value.index()]
    }

    /// The register must be occupied.
    pub fn get(&self, register: Register) -> Held {
        Held { value: self.values[register.index()], register, dirty: self.dirty.contains(register) }
    }

    pub fn held(&self) -> impl Iterator<Item = Held> {
        self.occupied.iter().map(|register| self.get(register))
    }

    pub fn insert(&mut self, held: Held) {
        self.values[held.register.index()] = held.value;
        self.registers[held.value.index()] = Some(held.register);
        self.occupied |= held.register;
        if held.dirty {
            self.dirty |= held.register;
        }
    }

    pub fn remove(&mut self, register: Register) -> Held {
        let held = self.get(register);
        self.registers[held.value.index()] = None;
        self.occupied -= register;
        self.dirty -= register;
        held
    }

    pub fn clear(&mut self) {
        for register in self.occupied.iter() {
            self.remove(register);
        }
    }
}
