//! The view of a method's code.

use super::layout::{HandlerRow, OriginRow, traits};
use super::{Attributes, ClassImage, Method, nonzero};
use crate::attribute::Attribute;
use crate::reader::{counted_rows, u16_at};

#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    pub(super) method: Method<'a>,
}

/// An entry of the exception table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handler {
    pub start: u32,
    /// Exclusive.
    pub end: u32,
    pub handler: u32,
    /// The index of a `Class` constant; `None` catches everything.
    pub catch_type: Option<u16>,
}

impl Handler {
    pub const fn covers(&self, pc: u32) -> bool {
        self.start <= pc && pc < self.end
    }
}

impl<'a> Code<'a> {
    pub fn method(self) -> Method<'a> {
        self.method
    }

    pub fn image(self) -> &'a ClassImage {
        self.method.image
    }

    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.method.row.code.of(self.image().as_bytes())
    }

    pub fn max_stack(self) -> u16 {
        self.method.row.max_stack
    }

    pub fn max_locals(self) -> u16 {
        self.method.row.max_locals
    }

    /// Whether any branch goes backward or to itself. A cycle through a handler alone does not count.
    pub fn has_loops(self) -> bool {
        self.method.row.traits & traits::LOOPS != 0
    }

    /// Whether there is a `monitorenter` or a `monitorexit`.
    pub fn has_monitors(self) -> bool {
        self.method.row.traits & traits::MONITORS != 0
    }

    /// Whether there is a `jsr` or a `ret`.
    pub fn has_subroutines(self) -> bool {
        self.method.row.traits & traits::SUBROUTINES != 0
    }

    /// The exception table, in the order of searching.
    pub fn handlers(self) -> impl ExactSizeIterator<Item = Handler> + DoubleEndedIterator + Clone + 'a {
        (0..self.method.row.handlers.count as usize).map(move |index| self.handler(index))
    }

    /// # Panics
    /// If the exception table has no such entry.
    pub fn handler(self, index: usize) -> Handler {
        let (table, bytes) = (self.method.row.handlers, self.image().as_bytes());
        if self.origins().is_empty() {
            let column = |at| u16_at(&table.of::<[u8; 8]>(bytes)[index], at);
            let [start, end, handler] = [0, 2, 4].map(|at| column(at).into());
            Handler { start, end, handler, catch_type: nonzero(column(6)) }
        } else {
            let HandlerRow { start, end, handler, catch_type } = table.of(bytes)[index];
            Handler { start, end, handler, catch_type: nonzero(catch_type) }
        }
    }

    fn origins(self) -> &'a [OriginRow] {
        self.method.row.origins.of(self.image().as_bytes())
    }

    /// Where the instruction at `pc` is in the class file: elsewhere only if subroutines were inlined.
    pub fn original_pc(self, pc: u32) -> u32 {
        let origins = self.origins();
        origins[..origins.partition_point(|row| row.pc <= pc)].last().map_or(pc, |row| row.original.into())
    }

    fn attributes(self) -> Attributes<'a> {
        Attributes::at(self.image(), self.method.row.code_attributes)
    }

    /// The body of `StackMapTable`, which describes the class file's own code.
    pub fn stack_map_table(self) -> Option<&'a [u8]> {
        self.attributes().find(Attribute::StackMapTable)
    }

    /// The source line of the instruction at `pc`.
    pub fn line_at(self, pc: u32) -> Option<u16> {
        let pc = self.original_pc(pc);
        let mut best: Option<[u16; 2]> = None;
        // Among entries with the same start, HotSpot takes the first for that pc and the last for later ones.
        for [start, line] in self.attributes().all(Attribute::LineNumberTable).flat_map(counted_rows) {
            if u32::from(start) == pc {
                return Some(line);
            }
            if u32::from(start) < pc && best.is_none_or(|[best_start, _]| start >= best_start) {
                best = Some([start, line]);
            }
        }
        best.map(|[_, line]| line)
    }

    /// The rows of the `LocalVariableTable`s: start, length, name, descriptor and slot.
    pub(crate) fn variables(self) -> impl Iterator<Item = [u16; 5]> {
        self.attributes().all(Attribute::LocalVariableTable).flat_map(counted_rows)
    }

    /// The source name of a local variable at `pc`, or just past the end of its scope.
    pub fn local_name(self, local: u16, pc: u32) -> Option<&'a [u8]> {
        let pc = self.original_pc(pc);
        let [_, _, name, _, _] = self.variables().find(|&[start, length, _, _, slot]| {
            slot == local && (u32::from(start)..=u32::from(start) + u32::from(length)).contains(&pc)
        })?;
        self.image().utf8(name)
    }
}
