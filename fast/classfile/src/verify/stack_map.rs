//! The `StackMapTable` attribute (JVMS 4.7.4).

use std::ops::Range;

use super::fault::{Checked, Fault};
use super::frame::Frame;
use super::types::Type;
use crate::Code;
use crate::bytecode::opcode;
use crate::reader::{Reader, Truncated};

/// One entry in a frame's list of locals. Frames share the lists' common beginnings, so that a table takes
/// space in proportion to its bytes.
struct Local<'a> {
    value: Type<'a>,
    slot: usize,
    previous: Option<u32>,
}

#[derive(Clone, Default)]
pub(super) struct MappedFrame {
    pub pc: u32,
    pub is_this_uninitialized: bool,
    last_local: Option<u32>,
    stack: Range<usize>,
}

#[derive(Default)]
pub(super) struct StackMap<'a> {
    /// In the order of their pcs.
    pub frames: Vec<MappedFrame>,
    locals: Vec<Local<'a>>,
    stacks: Vec<Type<'a>>,
}

#[cold]
fn malformed(fault: &str) -> Fault {
    Fault::malformed(format_args!("StackMapTable format error: {fault}"))
}

impl From<Truncated> for Fault {
    fn from(_: Truncated) -> Self {
        malformed("access beyond the end of attribute").undecodable()
    }
}

impl<'a> StackMap<'a> {
    pub fn frame_at(&self, pc: u32) -> Option<&MappedFrame> {
        self.frames.binary_search_by_key(&pc, |frame| frame.pc).ok().map(|index| &self.frames[index])
    }

    /// The slot and type of each of a frame's locals, last first.
    pub fn locals(&self, frame: &MappedFrame) -> impl Iterator<Item = (usize, Type<'a>)> {
        let entry = |index: Option<u32>| index.map(|index| &self.locals[index as usize]);
        std::iter::successors(entry(frame.last_local), move |local| entry(local.previous))
            .map(|local| (local.slot, local.value))
    }

    pub fn stack(&self, frame: &MappedFrame) -> &[Type<'a>] {
        &self.stacks[frame.stack.clone()]
    }

    fn local_slots(&self, frame: &MappedFrame) -> usize {
        self.locals(frame).next().map_or(0, |(slot, value)| slot + value.slots())
    }

    /// Makes `current` what `mapped` says.
    pub fn restore(&self, mapped: &MappedFrame, current: &mut Frame<'a>) {
        current.locals.clear();
        current.locals.resize(self.local_slots(mapped), Type::Top);
        self.locals(mapped).for_each(|(slot, value)| current.locals[slot] = value);
        current.stack.clear();
        current.stack.extend_from_slice(self.stack(mapped));
        current.is_this_uninitialized = mapped.is_this_uninitialized;
        current.has_new_locals = true;
    }

    /// Reads the table of `code` in place of the last one, and returns the frame on entry.
    pub fn read(
        &mut self,
        code: Code<'a>,
        this: Type<'a>,
        is_instruction: &[bool],
        arguments: impl Iterator<Item = Type<'a>>,
    ) -> Checked<MappedFrame> {
        self.frames.clear();
        self.locals.clear();
        self.stacks.clear();
        let mut entry = MappedFrame::default();
        arguments.for_each(|argument| self.append_local(&mut entry, argument));
        if let Some(table) = code.stack_map_table() {
            let input = Reader::new(table);
            TableReader {
                map: self,
                code,
                this,
                is_instruction,
                input,
                frame: entry.clone(),
                has_bad_offset: false,
            }
            .read()?;
        }
        Ok(entry)
    }

    fn append_local(&mut self, frame: &mut MappedFrame, value: Type<'a>) {
        self.locals.push(Local { value, slot: self.local_slots(frame), previous: frame.last_local });
        frame.last_local = Some(self.locals.len() as u32 - 1);
        frame.is_this_uninitialized |= value == Type::UninitializedThis;
    }
}

struct TableReader<'a, 'm> {
    map: &'m mut StackMap<'a>,
    code: Code<'a>,
    this: Type<'a>,
    is_instruction: &'m [bool],
    input: Reader<'a>,
    /// The latest frame, which the next is described against.
    frame: MappedFrame,
    /// HotSpot reads the rest of the frame first, which may prove undecodable.
    has_bad_offset: bool,
}

impl<'a> TableReader<'a, '_> {
    fn read(mut self) -> Checked {
        let mut lowest_pc = 0;
        for _ in 0..self.input.u16()? {
            let pc = lowest_pc + u32::from(self.next_frame()?);
            require!(self.is_instruction.get(pc as usize) == Some(&true), "StackMapTable error: bad offset");
            self.map.frames.push(MappedFrame { pc, ..self.frame.clone() });
            lowest_pc = pc + 1;
        }
        if self.input.remaining() == 0 {
            Ok(())
        } else {
            Err(malformed("wrong attribute size").undecodable())
        }
    }

    /// Returns the frame's `offset_delta`.
    fn next_frame(&mut self) -> Checked<u16> {
        const SAME_EXTENDED: u8 = 251;
        let tag = self.input.u8()?;
        let delta = match tag {
            0..=127 => u16::from(tag % 64),
            128..=246 => return Err(malformed("reserved frame type").undecodable()),
            _ => self.input.u16()?,
        };
        let stack_entries = match tag {
            64..=127 | 247 => 1,
            248..=250 => self.chop_locals(SAME_EXTENDED - tag).map(|()| 0)?,
            252..=254 => self.append_locals((tag - SAME_EXTENDED).into()).map(|()| 0)?,
            255 => {
                self.frame = MappedFrame::default();
                let count = self.input.u16()?;
                self.append_locals(count)?;
                self.input.u16()?
            }
            _ => 0,
        };
        self.read_stack(stack_entries)?;
        if self.has_bad_offset { Err(malformed("bad offset for Uninitialized")) } else { Ok(delta) }
    }

    fn chop_locals(&mut self, count: u8) -> Checked {
        for _ in 0..count {
            let last = self.frame.last_local.ok_or_else(|| malformed("bad chop"))?;
            self.frame.last_local = self.map.locals[last as usize].previous;
        }
        self.frame.is_this_uninitialized = self.frame.is_this_uninitialized
            && self.map.locals(&self.frame).any(|(_, value)| value == Type::UninitializedThis);
        Ok(())
    }

    fn append_locals(&mut self, count: u16) -> Checked {
        for _ in 0..count {
            let value = self.next_type()?;
            self.map.append_local(&mut self.frame, value);
        }
        check_size(self.map.local_slots(&self.frame), self.code.max_locals())
    }

    fn read_stack(&mut self, count: u16) -> Checked {
        let start = self.map.stacks.len();
        for _ in 0..count {
            let value = self.next_type()?;
            self.map.stacks.extend_from_slice(&[value, Type::Top][..value.slots()]);
            self.frame.is_this_uninitialized |= value == Type::UninitializedThis;
        }
        self.frame.stack = start..self.map.stacks.len();
        check_size(self.frame.stack.len(), self.code.max_stack())
    }

    fn next_type(&mut self) -> Checked<Type<'a>> {
        Ok(match self.input.u8()? {
            0 => Type::Top,
            1 => Type::Int,
            2 => Type::Float,
            3 => Type::Double,
            4 => Type::Long,
            5 => Type::Null,
            6 => Type::UninitializedThis,
            7 => Type::named(
                self.code
                    .image()
                    .class_name(self.input.u16()?)
                    .ok_or_else(|| malformed("bad class index").undecodable())?,
                self.code.image(),
                self.this,
            ),
            8 => {
                let pc = self.input.u16()?;
                let at = usize::from(pc);
                self.has_bad_offset |=
                    self.is_instruction.get(at) != Some(&true) || self.code.bytes()[at] != opcode::NEW;
                Type::Uninitialized(pc)
            }
            _ => return Err(malformed("bad verification type").undecodable()),
        })
    }
}

fn check_size(slots: usize, limit: u16) -> Checked {
    if slots <= limit.into() { Ok(()) } else { Err(malformed("bad type array size")) }
}
