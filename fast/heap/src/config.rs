//! The user's choices, and their defaults.

use std::{fmt, io};

use crate::space::HUGE_PAGE;

const SMALLEST: usize = HUGE_PAGE;
/// What references reach, less room for low memory.
const LARGEST: usize = abi::object::HEAP_LIMIT - (1 << 30);
/// On a machine with little memory the default heap is half of it, up to this.
const SMALL_MACHINE_HEAP: usize = 128 << 20;

/// Sizes are in bytes. `None` asks for the default.
#[derive(Clone, Copy, Debug, Default)]
pub struct Config {
    /// `-Xms`: the heap may grow to this without a full collection, and does not shrink below it.
    pub initial: Option<usize>,
    /// `-Xmx`: by default a quarter of the machine's or container's memory.
    pub maximum: Option<usize>,
    /// `-Xmn`: bounds on what is allocated between young collections. Half the heap is the most in any case.
    pub least_young: Option<usize>,
    pub most_young: Option<usize>,
    /// `-Xcheck:gc`: collect and verify whenever this much has been allocated.
    pub check_interval: Option<usize>,
    /// The most threads that one collection uses: by default, as many as there are processors.
    pub threads: Option<usize>,
    pub order: CopyOrder,
}

/// H20, H21: the order in which a young collection copies.
#[derive(Clone, Copy, Debug)]
pub struct CopyOrder {
    /// The ordinary scan is breadth first, not depth first.
    pub is_breadth_first: bool,
    /// A chain of hot fields puts at most this many objects behind its first.
    pub hot_depth: u8,
}

impl Default for CopyOrder {
    fn default() -> Self {
        Self { is_breadth_first: false, hot_depth: 3 }
    }
}

impl Config {
    /// The initial and the maximum size.
    pub(crate) fn sizes(&self) -> Result<(usize, usize), Error> {
        let initial = self.initial.unwrap_or(0);
        let maximum = self.maximum.unwrap_or_else(|| default_maximum().max(initial));
        if maximum > LARGEST {
            Err(Error::TooLarge)
        } else if maximum < SMALLEST {
            Err(Error::TooSmall)
        } else if initial > maximum {
            Err(Error::InitialAboveMaximum)
        } else {
            Ok((initial, maximum.next_multiple_of(HUGE_PAGE)))
        }
    }
}

fn default_maximum() -> usize {
    let memory = os::limits::memory();
    let addresses = os::limits::address_space().map_or(usize::MAX, |limit| limit / 4);
    (memory / 4).max((memory / 2).min(SMALL_MACHINE_HEAP)).min(addresses).clamp(SMALLEST, LARGEST)
}

#[derive(Debug)]
pub enum Error {
    TooSmall,
    TooLarge,
    InitialAboveMaximum,
    Reservation { size: usize, cause: io::Error },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::TooSmall => write!(f, "Too small maximum heap: the least is {}m", SMALLEST >> 20),
            Self::TooLarge => {
                write!(f, "Too large heap: 32-bit references reach at most {}g", LARGEST >> 30)
            }
            Self::InitialAboveMaximum => {
                write!(f, "Initial heap size set to a larger value than the maximum heap size")
            }
            Self::Reservation { size, cause } => {
                write!(f, "Could not reserve enough space for {}KB object heap: {cause}", size >> 10)
            }
        }
    }
}

impl std::error::Error for Error {}
