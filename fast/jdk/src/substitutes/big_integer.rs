//! `BigInteger`'s inner loops. Its numbers are ints, the most significant first. Products are made of copies in 64-bit
//! limbs, the least significant first, a column at a time.

use abi::BasicType;
use smallvec::SmallVec;
use vm::runtime::kernels::vectorized;
use vm::{Local, Scope, Substitute};

use super::{Signature, Span, substitutes};

type Ints<'s> = Span<'s, u32>;
type Limbs = SmallVec<[u64; 64]>;

/// More multiplications of limbs than this are done where the collector need not wait for them.
const LONG_WORK: usize = 1 << 16;

pub fn find(signature: Signature<'_>) -> Option<Substitute> {
    substitutes! { signature;
        b"implMultiplyToLen", b"([II[II[I)[I" =>
            |cx, x: Ints<'_>, x_length: usize, y: Ints<'_>, y_length: usize, target: Option<Ints<'_>>| {
                let (x, y) = (number(x, x_length)?, number(y, y_length)?);
                let given = target.and_then(|target| target.part(0, x_length + y_length));
                multiply(cx, x, Some(y), given.or_else(|| Span::allocate(cx, BasicType::Int, x_length + y_length))?)
            };
        b"implSquareToLen", b"([II[II)[I" => |cx, x: Ints<'_>, length: usize, target: Ints<'_>, total: usize| {
            multiply(cx, number(x, length)?, None, target.part(0, total).filter(|_| total == 2 * length)?)
        };
        b"implMontgomeryMultiply", b"([I[I[IIJ[I)[I" =>
            |_, a: Ints<'_>, b: Ints<'_>, modulus: Ints<'_>, length: usize, inverse: i64, target: Ints<'_>| {
                montgomery(a, Some(b), (modulus, inverse as u64), number(target, length)?)
            };
        b"implMontgomerySquare", b"([I[IIJ[I)[I" =>
            |_, a: Ints<'_>, modulus: Ints<'_>, length: usize, inverse: i64, target: Ints<'_>| {
                montgomery(a, None, (modulus, inverse as u64), number(target, length)?)
            };
        b"implMulAdd", b"([I[IIII)I" => |_, sum: Ints<'_>, x: Ints<'_>, below: usize, length: usize, factor: i32| {
            let sum = sum.part(sum.len().checked_sub(below + length)?, length)?;
            sum.write_from(x.part(0, length)?, |sum, x| add_multiple(sum, x, factor as u32) as i32)
        };
        b"shiftLeftImplWorker", b"([I[IIII)V" => |_, target: Ints<'_>, source: Ints<'_>, to: usize, bits: usize, count: usize| {
            shift(target.part(to, count)?, source.part(0, count + 1)?, bits)
        };
        b"shiftRightImplWorker", b"([I[IIII)V" => |_, target: Ints<'_>, source: Ints<'_>, to: usize, bits: usize, count: usize| {
            shift(target.part(to, count).filter(|_| to <= 1)?, source.part(0, count + 1)?, 32usize.checked_sub(bits)?)
        };
    }
}

fn number(ints: Ints<'_>, length: usize) -> Option<Ints<'_>> {
    ints.part(0, length).filter(|_| length != 0)
}

#[inline(always)]
fn load(limbs: &mut Limbs, number: Ints<'_>) {
    number.read(|ints| {
        let (odd, pairs) = ints.as_rchunks();
        limbs.extend(pairs.iter().rev().map(|&[high, low]| u64::from(high) << 32 | u64::from(low)));
        odd.iter().for_each(|&highest| limbs.push(highest.into()));
    })
}

#[inline(always)]
fn store<'s>(number: Ints<'s>, limbs: &[u64]) -> Local<'s> {
    number.write(|ints| {
        let (odd, pairs) = ints.as_rchunks_mut();
        pairs
            .iter_mut()
            .rev()
            .zip(limbs)
            .for_each(|(pair, &limb)| *pair = [(limb >> 32) as u32, limb as u32]);
        odd.iter_mut().for_each(|highest| *highest = limbs[pairs.len()] as u32);
    });
    number.array()
}

/// A sum of products, in three limbs.
#[derive(Clone, Copy, Default)]
struct Sum([u64; 3]);

impl Sum {
    #[inline(always)]
    fn add(&mut self, other: [u64; 3]) {
        let (low, carries) = self.0[0].overflowing_add(other[0]);
        let (middle, carries) = self.0[1].carrying_add(other[1], carries);
        self.0 = [low, middle, self.0[2] + other[2] + u64::from(carries)];
    }

    #[inline(always)]
    fn add_product(&mut self, a: u64, b: u64) {
        let (low, high) = a.carrying_mul(b, 0);
        self.add([low, high, 0]);
    }

    /// Adds `a[i] * b[column - i]` for each `i` that both have.
    #[inline(always)]
    fn add_column(&mut self, a: &[u64], b: &[u64], column: usize) {
        let (start, end) = ((column + 1).saturating_sub(b.len()), a.len().min(column + 1));
        if start < end {
            let (a, b) = (&a[start..end], &b[column + 1 - end..][..end - start]);
            let ((a_fours, a_rest), (b_rest, b_fours)) = (a.as_chunks::<4>(), b.as_rchunks::<4>());
            for (a, b) in a_fours.iter().zip(b_fours.iter().rev()) {
                (0..4).for_each(|index| self.add_product(a[index], b[3 - index]));
            }
            a_rest.iter().zip(b_rest.iter().rev()).for_each(|(&a, &b)| self.add_product(a, b));
        }
    }

    /// The same, or without `b` for the square of `a`, in which most products occur twice.
    #[inline(always)]
    fn add_column_or_square(&mut self, a: &[u64], b: Option<&[u64]>, column: usize) {
        if let Some(b) = b {
            return self.add_column(a, b, column);
        }
        let mut half = Self::default();
        half.add_column(&a[..column.div_ceil(2)], a, column);
        self.add(half.0);
        self.add(half.0);
        if column.is_multiple_of(2) {
            self.add_product(a[column / 2], a[column / 2]);
        }
    }

    /// Takes the lowest limb away.
    #[inline(always)]
    fn shift(&mut self) -> u64 {
        let lowest = self.0[0];
        self.0 = [self.0[1], self.0[2], 0];
        lowest
    }
}

/// Without `y` it squares.
fn multiply<'s>(cx: &Scope, x: Ints<'_>, y: Option<Ints<'_>>, target: Ints<'s>) -> Option<Local<'s>> {
    let (mut a, mut b, mut product) = (Limbs::new(), Limbs::new(), SmallVec::<[u64; 128]>::new());
    load(&mut a, x);
    y.inspect(|&y| load(&mut b, y));
    let (a, b) = (a.as_slice(), y.map(|_| b.as_slice()));
    let other_length = b.unwrap_or(a).len();
    product.resize(a.len() + other_length, 0);
    let limbs = product.as_mut_slice();
    let mut work = || {
        vectorized(
            #[inline(always)]
            || {
                let mut sum = Sum::default();
                for (column, limb) in limbs.iter_mut().enumerate() {
                    sum.add_column_or_square(a, b, column);
                    *limb = sum.shift();
                }
            },
        )
    };
    if a.len() * other_length > LONG_WORK {
        cx.safely(work)
    } else {
        work()
    }
    Some(store(target, &product))
}

/// `a * b`, or else `a * a`, over the power of two that the length stands for, modulo the odd `modulus`. Both are
/// below that. `inverse` is the negated inverse of the modulus's lowest limb. The library keeps these numbers short.
fn montgomery<'s>(
    a: Ints<'_>,
    b: Option<Ints<'_>>,
    (modulus, inverse): (Ints<'_>, u64),
    target: Ints<'s>,
) -> Option<Local<'s>> {
    let length = Some(target.len()).filter(|length| length.is_multiple_of(2))?;
    let (mut first, mut second, mut divisor, mut limbs) =
        (Limbs::new(), Limbs::new(), Limbs::new(), Limbs::new());
    load(&mut first, a.part(0, length)?);
    load(&mut divisor, modulus.part(0, length)?);
    if let Some(b) = b {
        load(&mut second, b.part(0, length)?);
    }
    limbs.resize(first.len(), 0);
    let (a, b, modulus, limbs) =
        (first.as_slice(), b.map(|_| second.as_slice()), divisor.as_slice(), limbs.as_mut_slice());
    // The limbs first get the multiple of the modulus that clears the low half. As each is done with, it gets a limb of
    // the high half.
    let overflows = vectorized(
        #[inline(always)]
        || {
            let mut sum = Sum::default();
            for column in 0..a.len() {
                sum.add_column_or_square(a, b, column);
                sum.add_column(&limbs[..column], modulus, column);
                limbs[column] = sum.0[0].wrapping_mul(inverse);
                sum.add_product(limbs[column], modulus[0]);
                sum.shift();
            }
            for column in a.len()..2 * a.len() {
                sum.add_column_or_square(a, b, column);
                sum.add_column(limbs, modulus, column);
                limbs[column - a.len()] = sum.shift();
            }
            sum.0[0] != 0
        },
    );
    if overflows || limbs.iter().rev().ge(modulus.iter().rev()) {
        let mut borrows = false;
        limbs
            .iter_mut()
            .zip(modulus)
            .for_each(|(limb, &less)| (*limb, borrows) = limb.borrowing_sub(less, borrows));
    }
    Some(store(target, limbs))
}

/// Gives the carry.
fn add_multiple(sum: &mut [u32], x: &[u32], factor: u32) -> u32 {
    let ((odd_sum, sums), (odd, pairs)) = (sum.as_rchunks_mut(), x.as_rchunks());
    let limb = |[high, low]: [u32; 2]| u64::from(high) << 32 | u64::from(low);
    let mut carry = 0;
    for (sum, &pair) in sums.iter_mut().zip(pairs).rev() {
        let low;
        (low, carry) = limb(pair).carrying_mul_add(factor.into(), limb(*sum), carry);
        *sum = [(low >> 32) as u32, low as u32];
    }
    let mut carry = carry as u32;
    odd_sum
        .iter_mut()
        .zip(odd)
        .for_each(|(sum, int)| (*sum, carry) = int.carrying_mul_add(factor, *sum, carry));
    carry
}

/// Each int of the target is one of the source's, shifted left, with the high bits of the next.
fn shift(target: Ints<'_>, source: Ints<'_>, bits: usize) -> Option<()> {
    let bits = Some(bits).filter(|bits| (1..32).contains(bits))?;
    let shift = move |target: &mut [u32], source: &[u32]| {
        vectorized(
            #[inline(always)]
            || {
                for (target, (high, low)) in target.iter_mut().zip(source.iter().zip(&source[1..])) {
                    *target = high << bits | low >> (32 - bits);
                }
            },
        )
    };
    target.write_from(source, shift).or_else(|| {
        // The library shifts in place only in the direction in which each int is read before it is replaced.
        let copy = source.read(SmallVec::<[u32; 128]>::from_slice);
        target.write(|target| shift(target, &copy));
        Some(())
    })
}
