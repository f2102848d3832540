//! As much of the class library as generated programs call. A method is known by its name and arguments.

use super::Value::{self, Double, Float, Int, Long, Null, Object};
use super::{Machine, Thrown, arithmetic};

impl Machine<'_> {
    /// Constructors of the library do nothing. A field's offset is the heap index of its name.
    pub(super) fn call_library(&mut self, name: &str, arguments: &[Value]) -> Result<Option<Value>, Thrown> {
        Ok(Some(match (name, arguments) {
            ("<init>", _) => return Ok(None),
            ("getClass", &[Object(object)]) => self.constant(&self.heap[object].class.clone()),
            ("isInstance", &[Object(class), value]) => {
                Int(self.is_instance(value, &self.heap[class].text).into())
            }
            ("cast", &[Object(class), value]) => self.cast(value, &self.heap[class].text.clone())?,
            ("clone", &[Object(object)]) => {
                self.heap.push(self.heap[object].clone());
                Object(self.heap.len() - 1)
            }
            ("arraycopy", &[source, Int(from), destination, Int(to), Int(count)]) => {
                return self.copy((source, from), (destination, to), count).map(|()| None);
            }
            ("getUnsafe", []) => Object(self.allocate("jdk/internal/misc/Unsafe")),
            ("objectFieldOffset", &[_, _, Object(field)]) => Long(field as i64),
            (_, &[_, Object(base), Long(offset), ref operands @ ..]) => {
                let field = self.heap[offset as usize].text.clone();
                let zero = match operands[0] {
                    Int(_) => Int(0),
                    Long(_) => Long(0),
                    _ => Null,
                };
                update(name, self.heap[base].fields.entry(field).or_insert(zero), operands)
            }
            _ => compute(name, arguments),
        }))
    }

    /// Both are arrays of references, or of the same primitive type.
    fn copy(&mut self, source: (Value, i32), destination: (Value, i32), count: i32) -> Result<(), Thrown> {
        let mut spans = Vec::new();
        for (array, start) in
            [(self.dereference(source.0)?, source.1), (self.dereference(destination.0)?, destination.1)]
        {
            if start < 0 || count < 0 || start as usize + count as usize > self.heap[array].elements.len() {
                return Err(self.exception("ArrayIndexOutOfBounds"));
            }
            spans.push((array, start as usize));
        }
        let values = self.heap[spans[0].0].elements[spans[0].1..][..count as usize].to_vec();
        (spans[1].1..).zip(values).try_for_each(|(index, value)| self.store_element(spans[1].0, index, value))
    }
}

/// A1, A2: the atomic methods of `Unsafe`.
fn update(name: &str, location: &mut Value, operands: &[Value]) -> Value {
    let witness = *location;
    *location = match *operands {
        [expected, new] if witness == expected => new,
        [_, _] => witness,
        [delta] if name.starts_with("getAndAdd") => {
            arithmetic::binary(0x60, witness, delta).expect("a sum exists")
        }
        [new] if name.starts_with("getAndSet") => new,
        _ => panic!("the model has no library method {name}"),
    };
    if name.starts_with("compareAndSet") { Int((witness == operands[0]).into()) } else { witness }
}

/// Methods of `Math` and of the boxes.
fn compute(name: &str, arguments: &[Value]) -> Value {
    macro_rules! integers {
        ($($variant:ident),*) => {$(
            match (name, arguments) {
                ("min", &[$variant(a), $variant(b)]) => return $variant(a.min(b)),
                ("max", &[$variant(a), $variant(b)]) => return $variant(a.max(b)),
                ("abs", &[$variant(a)]) => return $variant(a.wrapping_abs()),
                ("reverseBytes", &[$variant(a)]) => return $variant(a.swap_bytes()),
                ("rotateLeft", &[$variant(a), Int(b)]) => return $variant(a.rotate_left(b as u32)),
                ("rotateRight", &[$variant(a), Int(b)]) => return $variant(a.rotate_right(b as u32)),
                ("numberOfLeadingZeros", &[$variant(a)]) => return Int(a.leading_zeros() as i32),
                ("numberOfTrailingZeros", &[$variant(a)]) => return Int(a.trailing_zeros() as i32),
                ("bitCount", &[$variant(a)]) => return Int(a.count_ones() as i32),
                _ => {}
            }
        )*};
    }
    macro_rules! reals {
        ($($variant:ident),*) => {$(
            match (name, arguments) {
                ("min" | "max", &[$variant(a), $variant(b)]) if a.is_nan() || b.is_nan() => return $variant(a + b),
                ("min", &[$variant(a), $variant(b)]) => return $variant(if a.total_cmp(&b).is_lt() { a } else { b }),
                ("max", &[$variant(a), $variant(b)]) => return $variant(if a.total_cmp(&b).is_gt() { a } else { b }),
                ("abs", &[$variant(a)]) => return $variant(a.abs()),
                _ => {}
            }
        )*};
    }
    integers!(Int, Long);
    reals!(Float, Double);
    match (name, arguments) {
        ("multiplyHigh", &[Long(a), Long(b)]) => Long(((i128::from(a) * i128::from(b)) >> 64) as i64),
        ("sqrt", &[Double(a)]) => Double(a.sqrt()),
        ("floor", &[Double(a)]) => Double(a.floor()),
        ("ceil", &[Double(a)]) => Double(a.ceil()),
        ("rint", &[Double(a)]) => Double(a.round_ties_even()),
        ("doubleToLongBits", &[Double(a)]) => {
            Long(if a.is_nan() { 0x7ff8 << 48 } else { a.to_bits() as i64 })
        }
        ("floatToIntBits", &[Float(a)]) => Int(if a.is_nan() { 0x7fc0 << 16 } else { a.to_bits() as i32 }),
        ("longBitsToDouble", &[Long(a)]) => Double(f64::from_bits(a as u64)),
        ("intBitsToFloat", &[Int(a)]) => Float(f32::from_bits(a as u32)),
        _ => panic!("the model has no library method {name}"),
    }
}
