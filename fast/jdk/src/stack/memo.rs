//! What a thread has found at return addresses in compiled code. Its traces pass the same few again and again, and
//! reading each from its body's tables misses the processor's caches several times.

use std::cell::RefCell;

use vm::frame::JavaFrames;

use super::trace::Visible;

const ROWS: usize = 4096;
/// Beyond this many frames the memo starts again.
const MOST_FRAMES: usize = 4 * ROWS;
/// A thread that makes fewer traces has no use for one.
const LEAST_TRACES: u32 = 16;

#[derive(Clone, Copy, Default)]
struct Row {
    address: u32,
    start: u16,
    count: u8,
    has_mortal: bool,
}

#[derive(Default)]
struct Memo {
    traces: u32,
    freed_bodies: u64,
    rows: Vec<Row>,
    frames: Vec<[u32; 2]>,
}

thread_local! {
    static MEMO: RefCell<Memo> = RefCell::default();
}

fn row_of(address: usize) -> usize {
    (address >> 2 ^ address >> 14) % ROWS
}

impl Memo {
    fn refresh(&mut self) {
        self.traces = self.traces.saturating_add(1);
        let freed_bodies = vm::code::freed_bodies();
        let is_stale = self.freed_bodies != freed_bodies || self.frames.len() > MOST_FRAMES;
        if self.traces >= LEAST_TRACES && (is_stale || self.rows.is_empty()) {
            self.freed_bodies = freed_bodies;
            self.frames.clear();
            self.rows.clear();
            self.rows.resize(ROWS, Row::default());
        }
    }

    fn add(&mut self, address: usize, frames: &[[u32; 2]], has_mortal: bool) {
        if let Some(row) = self.rows.get_mut(row_of(address))
            && let (Ok(start), Ok(count)) = (self.frames.len().try_into(), frames.len().try_into())
        {
            *row = Row { address: address as u32, start, count, has_mortal };
            self.frames.extend_from_slice(frames);
        }
    }

    fn walk(&mut self, mut frames: JavaFrames, visible: &mut Visible, deepest: usize) -> Option<()> {
        while visible.frames.len() < deepest {
            let is_whole = !frames.is_in_inlined_code();
            if is_whole
                && let Some(address) = frames.next_return_address()
                && let Some(row) =
                    self.rows.get(row_of(address)).filter(|row| row.address as usize == address)
            {
                let known = &self.frames[row.start.into()..][..row.count.into()];
                known.iter().for_each(|&frame| visible.frames.push(frame));
                visible.has_mortal |= row.has_mortal;
                // SAFETY: the address was in compiled code, and no code has been freed since.
                unsafe { frames.skip_compiled() };
                continue;
            }
            let start = visible.frames.len();
            let mut has_mortal = visible.add(frames.next()?);
            while frames.is_in_inlined_code() {
                has_mortal |= visible.add(frames.next()?);
            }
            if let Some(address) = frames.last_compiled_address().filter(|_| is_whole) {
                self.add(address, &visible.frames[start..], has_mortal);
            }
        }
        Some(())
    }
}

/// Adds frames of the current thread, until there are `deepest`.
pub(super) fn walk(frames: JavaFrames, visible: &mut Visible, deepest: usize) {
    let mut walk = |memo: &mut Memo| {
        memo.refresh();
        memo.walk(frames.clone(), visible, deepest)
    };
    // C code can call Java while its thread ends, when the memo is gone.
    if MEMO.try_with(|memo| walk(&mut memo.borrow_mut())).is_err() {
        walk(&mut Memo::default());
    }
    visible.frames.truncate(deepest);
}
