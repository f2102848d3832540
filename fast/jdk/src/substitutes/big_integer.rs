//! `BigInteger`'s inner loops. Its numbers are ints, the most significant first. Products are made of copies in 64-bit
//! limbs, the least significant first, a row at a time.

use abi::BasicType;
use smallvec::SmallVec;
use vm::runtime::kernels::vectorized;
use vm::{Local, Scope, Substitute};

use super::{Signature, Span, substitutes};

type Ints<'s> = Span<'s, u32>;
type Limbs = SmallVec<[u64; 64]>;
type Product = SmallVec<[u64; 128]>;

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
    limbs.resize(number.len().div_ceil(2), 0);
    let limbs = limbs.as_mut_slice();
    number.read(|ints| {
        let (odd, pairs) = ints.as_rchunks();
        for (limb, &[high, low]) in limbs.iter_mut().zip(pairs.iter().rev()) {
            *limb = u64::from(high) << 32 | u64::from(low);
        }
        odd.iter().for_each(|&highest| limbs[pairs.len()] = highest.into());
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

/// Adds `a * factor` to the first limbs of `sum`, and gives the carry. Four limbs at a time go through two unbroken
/// chains of additions, so that the carry can stay in the processor's flag.
#[inline(always)]
fn add_row(sum: &mut [u64], a: &[u64], factor: u64) -> u64 {
    // An iterator's methods might not be inlined into code for other instructions.
    let (sum, mut carry, mut done) = (&mut sum[..a.len()], 0, 0);
    while let (Some(sum), Some(a)) = (sum[done..].first_chunk_mut::<4>(), a[done..].first_chunk::<4>()) {
        let (mut low, mut high, mut carries) = ([0; 4], [carry; 5], false);
        for index in 0..4 {
            (low[index], high[index + 1]) = a[index].carrying_mul(factor, 0);
        }
        for index in 0..4 {
            (low[index], carries) = low[index].carrying_add(sum[index], carries);
        }
        (carry, carries) = (high[4].carrying_add(0, carries).0, false);
        for index in 0..4 {
            (sum[index], carries) = low[index].carrying_add(high[index], carries);
        }
        carry = carry.carrying_add(0, carries).0;
        done += 4;
    }
    for index in done..a.len() {
        (sum[index], carry) = a[index].carrying_mul_add(factor, sum[index], carry);
    }
    carry
}

/// Sets the zeros of `product` to `a * b`, or without `b` to the square of `a`, in which most products occur twice.
#[inline(always)]
fn multiply_limbs(product: &mut [u64], a: &[u64], b: Option<&[u64]>) {
    if let Some(b) = b {
        let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
        for (row, &factor) in short.iter().enumerate() {
            product[row + long.len()] = add_row(&mut product[row..], long, factor);
        }
        return;
    }
    for (row, &factor) in a.iter().enumerate() {
        product[row + a.len()] = add_row(&mut product[2 * row + 1..], &a[row + 1..], factor);
    }
    let (mut top_bit, mut carries) = (0, false);
    for (pair, &limb) in product.as_chunks_mut::<2>().0.iter_mut().zip(a) {
        let (doubled, (low, high)) =
            ([pair[0] << 1 | top_bit, pair[1] << 1 | pair[0] >> 63], limb.carrying_mul(limb, 0));
        top_bit = pair[1] >> 63;
        (pair[0], carries) = doubled[0].carrying_add(low, carries);
        (pair[1], carries) = doubled[1].carrying_add(high, carries);
    }
}

/// Without `y` it squares.
fn multiply<'s>(cx: &Scope, x: Ints<'_>, y: Option<Ints<'_>>, target: Ints<'s>) -> Option<Local<'s>> {
    let (mut a, mut b, mut product) = (Limbs::new(), Limbs::new(), Product::new());
    load(&mut a, x);
    y.inspect(|&y| load(&mut b, y));
    let (a, b) = (a.as_slice(), y.map(|_| b.as_slice()));
    let other_length = b.unwrap_or(a).len();
    product.resize(a.len() + other_length, 0);
    let limbs = product.as_mut_slice();
    let mut work = || {
        vectorized(
            #[inline(always)]
            || multiply_limbs(limbs, a, b),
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
    let (mut first, mut second, mut divisor, mut product) =
        (Limbs::new(), Limbs::new(), Limbs::new(), Product::new());
    load(&mut first, a.part(0, length)?);
    load(&mut divisor, modulus.part(0, length)?);
    if let Some(b) = b {
        load(&mut second, b.part(0, length)?);
    }
    product.resize(length, 0);
    let (a, b, modulus, product) =
        (first.as_slice(), b.map(|_| second.as_slice()), divisor.as_slice(), product.as_mut_slice());
    let overflows = vectorized(
        #[inline(always)]
        || {
            multiply_limbs(product, a, b);
            // Each row adds the multiple of the modulus that clears one limb of the low half.
            let mut carries = false;
            for row in 0..a.len() {
                let factor = product[row].wrapping_mul(inverse);
                let carry = add_row(&mut product[row..], modulus, factor);
                (product[row + a.len()], carries) = product[row + a.len()].carrying_add(carry, carries);
            }
            carries
        },
    );
    let limbs = &mut product[a.len()..];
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
