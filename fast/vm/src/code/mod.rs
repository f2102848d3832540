//! Installed machine code, and finding it again by address.

mod starts;
mod stubs;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use abi::Symbol;
use abi::body::MachineCode;
use os::code::{ALIGNMENT, CodeBlock};
pub use stubs::Stubs;

use crate::jit;

/// Before each body's code: the address of its [`Body`], padded to keep the code aligned.
const PREFIX: usize = ALIGNMENT;

static FREED: AtomicU64 = AtomicU64::new(0);

/// How many bodies have been freed. While it stays the same, an address in code keeps its meaning.
pub fn freed_bodies() -> u64 {
    FREED.load(Relaxed)
}

/// What a body's code is, and so how its frames are read.
pub enum Content {
    /// The interpreter or a stub. A frame that returns here is the interpreter's or a native method's.
    Shared,
    Cold(jit::Cold),
    Optimized(jit::Optimized),
}

/// A piece of executable code. It may be dropped once no frame returns to it and nothing can call it.
pub struct Body {
    block: CodeBlock,
    size: u32,
    pub content: Content,
}

impl Body {
    /// Relocates and installs `code`. `address_of` is not asked for [`Symbol::Code`].
    /// `None` if code memory is full, or if `address_of` gives that.
    pub fn install(
        code: &MachineCode,
        content: Content,
        mut address_of: impl FnMut(Symbol) -> Option<u32>,
    ) -> Option<Box<Self>> {
        let block = CodeBlock::new(PREFIX + code.bytes.len()).ok()?;
        let mut body = Box::new(Self { block, size: code.bytes.len() as u32, content });
        let start = body.start();
        let mut bytes = [&[0; PREFIX], code.bytes.as_slice()].concat();
        bytes[..8].copy_from_slice(&(&raw const *body).expose_provenance().to_ne_bytes());
        for relocation in &code.relocations {
            let address =
                if relocation.symbol == Symbol::Code { start } else { address_of(relocation.symbol)? };
            relocation.apply(&mut bytes[PREFIX..], start, address);
        }
        body.block.write(&bytes);
        starts::mark(body.block.address(), true);
        Some(body)
    }

    /// The body whose code includes `pc`, or has just ended there. It takes no lock.
    ///
    /// # Safety
    /// `pc` must be in a body, and the result is valid only while that is.
    #[inline]
    pub unsafe fn at(pc: usize) -> &'static Self {
        // SAFETY: the caller's promise; a body starts with its own address.
        unsafe { &**(starts::last_at_or_before(pc as u32 - 1) as usize as *const *const Self) }
    }

    /// The address of offset 0, the entry.
    #[inline]
    pub fn start(&self) -> u32 {
        self.block.address() + PREFIX as u32
    }

    pub fn size(&self) -> u32 {
        self.size
    }

    #[inline]
    pub fn offset_of(&self, pc: usize) -> u32 {
        pc as u32 - self.start()
    }

    #[inline]
    pub fn address_at(&self, offset: u32) -> usize {
        (self.start() + offset) as usize
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        starts::mark(self.block.address(), false);
        FREED.fetch_add(1, Relaxed);
    }
}
