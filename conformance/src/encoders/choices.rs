//! The random numbers from which a form takes its operands.

use quickcheck::{Arbitrary, Gen};

const COUNT: usize = 20;

/// Smaller numbers mean simpler operands, so shrinking them shrinks the instruction.
#[derive(Clone, Debug)]
pub struct Choices {
    numbers: [i64; COUNT],
    taken: usize,
}

impl Arbitrary for Choices {
    /// Encodings change at powers of two, so half of the numbers lie next to one.
    fn arbitrary(random: &mut Gen) -> Self {
        let number = |_| {
            let (any, power, step) =
                (i64::arbitrary(random), u8::arbitrary(random) % 36, u8::arbitrary(random) % 3);
            let edge = (1_i64 << power) + i64::from(step) - 1;
            *random.choose(&[any, any, edge, -edge]).expect("there is a choice")
        };
        Self { numbers: std::array::from_fn(number), taken: 0 }
    }

    fn shrink(&self) -> Box<dyn Iterator<Item = Self>> {
        let numbers = self.numbers;
        Box::new((0..COUNT).flat_map(move |index| {
            numbers[index].shrink().map(move |smaller| {
                let mut numbers = numbers;
                numbers[index] = smaller;
                Self { numbers, taken: 0 }
            })
        }))
    }
}

pub trait Number {
    fn truncated(number: i64) -> Self;
}

macro_rules! numbers {
    ($($ty:ty)*) => {
        $(impl Number for $ty {
            fn truncated(number: i64) -> Self {
                number as Self
            }
        })*
    };
}

numbers!(i8 u8 i16 u16 i32 i64);

impl Choices {
    pub fn number<T: Number>(&mut self) -> T {
        self.taken += 1;
        T::truncated(self.numbers[self.taken - 1])
    }

    pub fn below(&mut self, bound: u8) -> u8 {
        self.number::<i64>().rem_euclid(bound.into()) as u8
    }

    pub fn flag(&mut self) -> bool {
        self.below(2) == 1
    }

    pub fn one_of<T: Copy>(&mut self, all: &[T]) -> T {
        all[usize::from(self.below(all.len() as u8))]
    }
}
