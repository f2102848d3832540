//! From instructions to bytes.

use super::opcode::*;

/// A place in the code of an [`Assembler`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(u32);

/// An offset that is filled in at the end.
#[derive(Debug)]
struct Reference {
    at: usize,
    is_wide: bool,
    from: u32,
    to: Label,
}

/// Bytecode with labels. It checks nothing, so it can write bad code as well.
#[derive(Debug, Default)]
pub struct Assembler {
    bytes: Vec<u8>,
    labels: Vec<Option<u32>>,
    references: Vec<Reference>,
}

impl Assembler {
    pub fn pc(&self) -> u32 {
        self.bytes.len() as u32
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = Some(self.pc());
    }

    /// # Panics
    /// If `label` is not bound.
    pub fn pc_of(&self, label: Label) -> u32 {
        self.labels[label.0 as usize].expect("the label is bound")
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn branch(&mut self, opcode: u8, target: Label) {
        let from = self.pc();
        self.bytes.push(opcode);
        self.offset(from, target, matches!(opcode, GOTO_W | JSR_W));
    }

    /// A `tableswitch` if there are keys and they are consecutive, else a `lookupswitch`.
    pub fn switch(&mut self, default: Label, cases: &[(i32, Label)]) {
        let from = self.pc();
        let is_table = !cases.is_empty() && cases.is_sorted_by(|a, b| a.0.checked_add(1) == Some(b.0));
        self.bytes.push(if is_table { TABLESWITCH } else { LOOKUPSWITCH });
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.offset(from, default, true);
        if is_table {
            self.bytes(&cases[0].0.to_be_bytes());
            self.bytes(&cases[cases.len() - 1].0.to_be_bytes());
        } else {
            self.bytes(&(cases.len() as u32).to_be_bytes());
        }
        for &(key, target) in cases {
            if !is_table {
                self.bytes(&key.to_be_bytes());
            }
            self.offset(from, target, true);
        }
    }

    fn offset(&mut self, from: u32, to: Label, is_wide: bool) {
        self.references.push(Reference { at: self.bytes.len(), is_wide, from, to });
        self.bytes(if is_wide { &[0; 4] } else { &[0; 2] });
    }

    /// The code; `None` if a 16-bit branch does not reach its target.
    pub fn finish(&self) -> Option<Vec<u8>> {
        let mut bytes = self.bytes.clone();
        for &Reference { at, is_wide, from, to } in &self.references {
            let offset = self.pc_of(to).wrapping_sub(from) as i32;
            if is_wide {
                bytes[at..at + 4].copy_from_slice(&offset.to_be_bytes());
            } else {
                bytes[at..at + 2].copy_from_slice(&i16::try_from(offset).ok()?.to_be_bytes());
            }
        }
        Some(bytes)
    }
}
