//! Code under construction.
//!
//! Branches and padding are kept beside the bytes until [`Buffer::finish`] gives each its shortest form.
//! Offsets are therefore unknown until then: whoever needs one binds a [`Label`].

use abi::body::MachineCode;
use abi::{Relocation, RelocationKind, Symbol};

use crate::Anchor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(u32);

/// An ISA's branches to labels. Distances count from the branch's first byte.
pub trait Branch: Copy {
    fn size(self, is_far: bool) -> u32;
    fn near_form_reaches(self, distance: i32) -> bool;
    fn encode(self, is_far: bool, distance: i32, code: &mut Vec<u8>);
    /// Appends instructions that do nothing.
    fn pad(bytes: u32, code: &mut Vec<u8>);
}

/// A place in the code: after so many fixed bytes and so many [`Elastic`] parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Position {
    bytes: u32,
    parts: u32,
}

const UNBOUND: Position = Position { bytes: u32::MAX, parts: u32::MAX };

#[derive(Clone, Copy, Debug)]
enum Elastic<B> {
    Branch {
        branch: B,
        target: Label,
        is_far: bool,
    },
    /// Padding up to a multiple of `alignment`, if that takes at most `most` bytes.
    Align {
        alignment: u32,
        most: u32,
    },
}

#[derive(Clone, Copy, Debug)]
struct Reference {
    position: Position,
    kind: RelocationKind,
    anchor: Anchor,
    addend: i32,
}

#[derive(Debug)]
pub struct Buffer<B> {
    bytes: Vec<u8>,
    /// Each with the number of fixed bytes before it.
    parts: Vec<(u32, Elastic<B>)>,
    labels: Vec<Position>,
    references: Vec<Reference>,
}

/// Finished code, and where its labels came to lie.
#[derive(Debug)]
pub struct Assembled {
    pub code: MachineCode,
    offsets: Vec<u32>,
}

impl Assembled {
    /// # Panics
    /// If the label was never bound.
    pub fn offset(&self, label: Label) -> u32 {
        let offset = self.offsets[label.0 as usize];
        assert_ne!(offset, UNBOUND.bytes, "{label:?} is not bound");
        offset
    }
}

impl<B> Default for Buffer<B> {
    /// With room for a typical method.
    fn default() -> Self {
        Self {
            bytes: Vec::with_capacity(1000),
            parts: Vec::with_capacity(48),
            labels: Vec::with_capacity(120),
            references: Vec::with_capacity(32),
        }
    }
}

impl<B: Branch> Buffer<B> {
    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Appends the low `length` bytes.
    #[inline(always)]
    pub fn first_bytes(&mut self, bits: u64, length: usize) {
        // A copy of a fixed size is one store, where that of a slice would be a call.
        let end = self.bytes.len() + length;
        self.bytes.extend(bits.to_le_bytes());
        self.bytes.truncate(end);
    }

    #[inline]
    pub fn word(&mut self, word: u32) {
        self.bytes.extend(word.to_le_bytes());
    }

    #[inline]
    fn position(&self) -> Position {
        Position { bytes: self.bytes.len() as u32, parts: self.parts.len() as u32 }
    }

    #[inline]
    pub fn label(&mut self) -> Label {
        self.labels.push(UNBOUND);
        Label(self.labels.len() as u32 - 1)
    }

    #[inline]
    pub fn bind(&mut self, label: Label) {
        debug_assert_eq!(self.labels[label.0 as usize], UNBOUND, "{label:?} is bound twice");
        self.labels[label.0 as usize] = self.position();
    }

    /// Whether nothing has been emitted since `label` was bound.
    #[inline]
    pub fn is_at(&self, label: Label) -> bool {
        self.labels[label.0 as usize] == self.position()
    }

    #[inline]
    pub fn branch(&mut self, branch: B, target: Label) {
        self.parts.push((self.bytes.len() as u32, Elastic::Branch { branch, target, is_far: false }));
    }

    pub fn align(&mut self, alignment: u32) {
        self.keep_together(alignment, alignment);
    }

    /// Keeps the next `bytes` from crossing a multiple of `alignment`.
    pub fn keep_together(&mut self, bytes: u32, alignment: u32) {
        self.parts.push((self.bytes.len() as u32, Elastic::Align { alignment, most: bytes - 1 }));
    }

    /// The low byte of the word that was just emitted.
    pub(crate) fn last_word_low_byte(&mut self) -> &mut u8 {
        self.bytes.iter_mut().nth_back(3).expect("a word was emitted")
    }

    /// Has installation patch the field that is emitted next.
    #[inline]
    pub fn relocate(&mut self, kind: RelocationKind, anchor: Anchor, addend: i32) {
        self.references.push(Reference { position: self.position(), kind, anchor, addend });
    }

    /// Emits a `u32` that will hold an address.
    #[inline]
    pub fn address(&mut self, anchor: Anchor, addend: i32) {
        self.relocate(RelocationKind::Absolute32, anchor, addend);
        self.word(0);
    }

    /// Widens branches until all reach. Returns the total size of the first n parts, for each n.
    fn relax(&mut self) -> Vec<u32> {
        let mut before = vec![0; self.parts.len() + 1];
        loop {
            for (index, &(at, part)) in self.parts.iter().enumerate() {
                let start = at + before[index];
                before[index + 1] = before[index]
                    + match part {
                        Elastic::Branch { branch, is_far, .. } => branch.size(is_far),
                        Elastic::Align { alignment, most } => {
                            let padding = start.next_multiple_of(alignment) - start;
                            if padding <= most { padding } else { 0 }
                        }
                    };
            }
            let mut is_stable = true;
            for (index, (at, part)) in self.parts.iter_mut().enumerate() {
                if let Elastic::Branch { branch, target, is_far: is_far @ false } = part {
                    let target = self.labels[target.0 as usize];
                    assert_ne!(target, UNBOUND, "a branch leads to a label that is not bound");
                    let distance =
                        (target.bytes + before[target.parts as usize]).wrapping_sub(*at + before[index]);
                    *is_far = !branch.near_form_reaches(distance as i32);
                    is_stable &= !*is_far;
                }
            }
            if is_stable {
                return before;
            }
        }
    }

    /// # Panics
    /// If a label that is used was never bound.
    pub fn finish(mut self) -> Assembled {
        let before = self.relax();
        let place =
            |position: Position| before.get(position.parts as usize).map_or(0, |&size| size) + position.bytes;
        let offsets: Vec<u32> = self.labels.iter().map(|&position| place(position)).collect();
        let mut bytes = Vec::with_capacity(place(self.position()) as usize);
        let mut copied = 0;
        for (index, &(at, part)) in self.parts.iter().enumerate() {
            bytes.extend_from_slice(&self.bytes[copied..at as usize]);
            copied = at as usize;
            match part {
                Elastic::Branch { branch, target, is_far } => {
                    let distance = offsets[target.0 as usize].wrapping_sub(bytes.len() as u32);
                    branch.encode(is_far, distance as i32, &mut bytes);
                }
                Elastic::Align { .. } => B::pad(before[index + 1] - before[index], &mut bytes),
            }
        }
        bytes.extend_from_slice(&self.bytes[copied..]);

        let relocations = Vec::with_capacity(self.references.len());
        let mut assembled = Assembled { code: MachineCode { bytes, relocations }, offsets };
        for &Reference { position, kind, anchor, addend } in &self.references {
            let (symbol, addend) = match anchor {
                Anchor::Symbol(symbol) => (symbol, addend),
                Anchor::Label(label) => (Symbol::Code, addend + assembled.offset(label) as i32),
            };
            let relocation = Relocation { offset: place(position), kind, symbol, addend };
            if symbol == Symbol::Code && kind == RelocationKind::Relative32 {
                relocation.apply(&mut assembled.code.bytes, 0, 0);
            } else {
                assembled.code.relocations.push(relocation);
            }
        }
        assembled
    }
}
