//! The helpers of strings, and comparisons and hash codes of arrays.

use abi::runtime::LeafCall;
use abi::{BasicType, Kind, object};
use classfile::descriptor;
use ir::{Access, Alias, Binary, Condition, Constant, Op, Storage, Value};

use super::{Arms, Bailouts, Call, Parser, Step};

const BYTE: Access = Access::element(BasicType::Byte);
/// A character of a byte array that holds Latin-1, and of one that holds UTF-16.
const NARROW_CHARACTER: Access = Access { storage: Storage::U8, ..BYTE };
const WIDE_CHARACTER: Access = Access { storage: Storage::U16, scale: Some(1), ..BYTE };
const FIRST_BYTE: Access = Access { scale: None, ..BYTE };

/// Some elements of an array.
#[derive(Clone, Copy)]
struct Span {
    array: Value,
    start: Value,
    access: Access,
}

impl Parser<'_, '_, '_> {
    pub(super) fn string_intrinsic(&mut self, call: Call<'_>) -> Option<Step<Value>> {
        let span = |array, start, access| Span { array, start, access };
        let characters =
            if call.descriptor.contains("[C") { Access::element(BasicType::Char) } else { WIDE_CHARACTER };
        let own = if call.class_name == "StringUTF16" { WIDE_CHARACTER } else { NARROW_CHARACTER };
        Some(match (call.class_name, call.name, call.arguments) {
            // The callers of these two have checked the bounds.
            ("StringUTF16", "getChar", &[array, _]) => {
                self.check_not_null(array).map(|()| self.load(WIDE_CHARACTER, call.arguments))
            }
            ("StringUTF16", "putChar", &[array, _, _]) => self.check_not_null(array).map(|()| {
                self.store(WIDE_CHARACTER, call.arguments);
                Value::NONE
            }),
            ("StringLatin1" | "Arrays", "equals", &[a, b]) if call.descriptor == "([B[B)Z" => {
                self.with_fallback(call, true, |parser, bailouts| parser.bytes_equal(bailouts, a, b))
            }
            ("StringLatin1" | "StringUTF16", "compareTo" | "compareToUTF16", &[a, b]) => {
                let other = if call.name == "compareTo" { own } else { WIDE_CHARACTER };
                self.with_fallback(call, true, |parser, bailouts| {
                    parser.compare_strings(bailouts, [(a, own), (b, other)])
                })
            }
            ("StringLatin1" | "StringUTF16", "hashCode", &[array]) => {
                self.with_fallback(call, true, |parser, bailouts| {
                    parser.require_set(bailouts, array)?;
                    let count = parser.count_in(array, own);
                    let zero = parser.folder.int(0);
                    let element = (own == WIDE_CHARACTER).then_some(BasicType::Char);
                    Ok(parser.hash_elements([array, zero, count, zero], element))
                })
            }
            ("Arrays", "hashCode", &[array]) if call.facts.is_substituted => {
                let element = descriptor::field_type(&call.descriptor.as_bytes()[2..]);
                let of_elements = |parser: &mut Self| {
                    let (count, [zero, one]) =
                        (parser.length_of(array), [0, 1].map(|int| parser.folder.int(int)));
                    Ok(parser.hash_elements([array, zero, count, one], Some(element)))
                };
                let test = self.is_set(array);
                self.either(test, 0.99, of_elements, |parser| Ok(parser.folder.int(0)))
            }
            // Its callers have checked the bounds. They name the type as `newarray` does, but by boolean they mean
            // unsigned bytes.
            ("ArraysSupport", "vectorizedHashCode", &[array, from, count, first, code]) => {
                let element = match self.folder.graph.constant(code)? {
                    Constant::Int(4) => None,
                    Constant::Int(5) => Some(BasicType::Char),
                    Constant::Int(8) => Some(BasicType::Byte),
                    Constant::Int(9) => Some(BasicType::Short),
                    Constant::Int(10) => Some(BasicType::Int),
                    _ => return None,
                };
                self.with_fallback(call, true, |parser, bailouts| {
                    parser.require_set(bailouts, array)?;
                    parser.require_int(bailouts, Condition::Ge, count, 0)?;
                    Ok(parser.hash_elements([array, from, count, first], element))
                })
            }
            ("StringLatin1" | "StringUTF16", "indexOfChar", &[array, character, from, end]) => self
                .with_fallback(call, true, |parser, bailouts| {
                    let count = parser.folder.binary(Binary::Sub, end, from);
                    let [address] = parser.spans(bailouts, [span(array, from, own)], count)?;
                    let leaf = if own == WIDE_CHARACTER { LeafCall::FindChar } else { LeafCall::FindByte };
                    let found = parser.leaf(leaf, Kind::Int, &[address, count, character]);
                    Ok(parser.index_from(from, found))
                }),
            ("StringLatin1", "indexOf", &[array, end, wanted, length, from])
            | ("StringUTF16", "indexOfUnsafe" | "indexOfLatin1Unsafe", &[array, end, wanted, length, from]) =>
            {
                let (leaf, access) = match call.name {
                    "indexOf" => (LeafCall::FindBytes, BYTE),
                    "indexOfUnsafe" => (LeafCall::FindChars, WIDE_CHARACTER),
                    _ => (LeafCall::FindBytesInChars, BYTE),
                };
                self.with_fallback(call, true, |parser, bailouts| {
                    parser.require_set(bailouts, wanted)?;
                    parser.require_int(bailouts, Condition::Gt, length, 0)?;
                    let available = parser.count_in(wanted, access);
                    parser.require(bailouts, (Condition::Le, length, available))?;
                    let count = parser.folder.binary(Binary::Sub, end, from);
                    let [address] = parser.spans(bailouts, [span(array, from, own)], count)?;
                    let wanted = parser.address_of(FIRST_BYTE, &[wanted]);
                    let found = parser.leaf(leaf, Kind::Int, &[address, count, wanted, length]);
                    Ok(parser.index_from(from, found))
                })
            }
            ("StringUTF16", "getChars", &[source, from, end, destination, to]) => {
                self.with_fallback(call, true, |parser, bailouts| {
                    let count = parser.folder.binary(Binary::Sub, end, from);
                    let spans = [span(destination, to, characters), span(source, from, own)];
                    let addresses = parser.spans(bailouts, spans, count)?;
                    parser.copy_characters(addresses, count);
                    Ok(Value::NONE)
                })
            }
            ("StringUTF16", "toBytes", &[source, from, count]) if call.descriptor == "([CII)[B" => self
                .with_fallback(call, true, |parser, bailouts| {
                    parser.require_int(bailouts, Condition::ULt, count, i32::MAX / 2)?;
                    parser.require_set(bailouts, source)?;
                    let available = parser.length_of(source);
                    parser.require_range(bailouts, available, from, count)?;
                    let size = parser.folder.binary_with(Binary::Shl, count, 1);
                    let bytes = parser.new_primitive_array(BasicType::Byte, size);
                    let to = parser.address_of(FIRST_BYTE, &[bytes]);
                    let from = parser.address_of(characters, &[source, from]);
                    parser.copy_characters([to, from], count);
                    Ok(bytes)
                }),
            ("StringCoding", "hasNegatives" | "countPositives", &[array, from, count]) => {
                self.with_fallback(call, true, |parser, bailouts| {
                    let [address] = parser.spans(bailouts, [span(array, from, BYTE)], count)?;
                    let ascii = parser.leaf(LeafCall::AsciiPrefix, Kind::Int, &[address, count]);
                    Ok(if call.name == "hasNegatives" {
                        parser.truth((Condition::Ne, ascii, count))
                    } else {
                        ascii
                    })
                })
            }
            ("StringLatin1", "inflate", &[source, from, destination, to, count]) => {
                self.with_fallback(call, true, |parser, bailouts| {
                    parser.require(bailouts, (Condition::Ne, source, destination))?;
                    let spans = [span(destination, to, characters), span(source, from, BYTE)];
                    let [to, from] = parser.spans(bailouts, spans, count)?;
                    parser.folder.append(Op::Leaf(LeafCall::Inflate), None, &[to, from, count], None);
                    Ok(Value::NONE)
                })
            }
            (
                _,
                "compress" | "implEncodeISOArray" | "implEncodeAsciiArray",
                &[source, from, destination, to, count],
            ) => self.with_fallback(call, true, |parser, bailouts| {
                parser.require(bailouts, (Condition::Ne, source, destination))?;
                let spans = [span(destination, to, BYTE), span(source, from, characters)];
                let [to, from] = parser.spans(bailouts, spans, count)?;
                let greatest =
                    parser.folder.int(if call.name == "implEncodeAsciiArray" { 0x7f } else { 0xff });
                // Older libraries' `compress` gives 0 for any count but the whole, and they take the one like the other.
                Ok(parser.leaf(LeafCall::Compress, Kind::Int, &[to, from, count, greatest]))
            }),
            ("ArraysSupport", "vectorizedMismatch", &[a, a_offset, b, b_offset, count, shift]) => {
                let count = self.convert(Kind::Long, count);
                let size = self.folder.binary(Binary::Shl, count, shift);
                let anywhere = Access { scale: Some(0), ..Access::at(Storage::U8, 0, Alias::Unknown) };
                let [a, b] =
                    [[a, a_offset], [b, b_offset]].map(|address| self.address_of(anywhere, &address));
                let equal = self.leaf(LeafCall::Mismatch, Kind::Long, &[a, b, size]);
                let index = self.folder.binary(Binary::Ushr, equal, shift);
                // The complement of 0 says that no elements are left to compare.
                let (index, none_left) = (self.convert(Kind::Int, index), self.folder.int(!0));
                Ok(self.folder.add(Op::Select(Condition::Eq), Kind::Int, &[equal, size, none_left, index]))
            }
            _ => return None,
        })
    }

    fn leaf(&mut self, call: LeafCall, kind: Kind, inputs: &[Value]) -> Value {
        self.folder.append(Op::Leaf(call), Some(kind), inputs, None)
    }

    /// How many elements an array has for this kind of access.
    fn count_in(&mut self, array: Value, access: Access) -> Value {
        let length = self.length_of(array);
        self.folder.binary_with(Binary::Ushr, length, (access == WIDE_CHARACTER).into())
    }

    /// Goes on from the hash code `first`. Without a type, the elements are unsigned bytes.
    fn hash_elements(
        &mut self,
        [array, from, count, first]: [Value; 4],
        element: Option<BasicType>,
    ) -> Value {
        let access =
            element.map_or(BYTE, |element| Access { alias: Alias::Unknown, ..Access::element(element) });
        let address = self.address_of(access, &[array, from]);
        let Some(element) = element else {
            return self.leaf(LeafCall::HashBytes, Kind::Int, &[address, count, first]);
        };
        let element = self.folder.int(element as i32);
        self.leaf(LeafCall::HashElements, Kind::Int, &[address, count, first, element])
    }

    fn copy_characters(&mut self, [to, from]: [Value; 2], count: Value) {
        let count = self.convert(Kind::Long, count);
        let size = self.folder.binary_with(Binary::Shl, count, 1);
        self.folder.append(Op::Leaf(LeafCall::CopyMemory), None, &[to, from, size], None);
    }

    /// The addresses of spans that must each have `count` elements.
    fn spans<const N: usize>(
        &mut self,
        bailouts: &mut Bailouts,
        spans: [Span; N],
        count: Value,
    ) -> Step<[Value; N]> {
        self.require_int(bailouts, Condition::Ge, count, 0)?;
        for Span { array, start, access } in spans {
            self.require_set(bailouts, array)?;
            let length = self.count_in(array, access);
            self.require_range(bailouts, length, start, count)?;
        }
        Ok(spans.map(|span| self.address_of(span.access, &[span.array, span.start])))
    }

    /// Turns an index counted from `start` into one counted from 0. -1 stays as it is.
    fn index_from(&mut self, start: Value, found: Value) -> Value {
        let (zero, index) = (self.folder.int(0), self.folder.binary(Binary::Add, start, found));
        self.folder.add(Op::Select(Condition::Lt), Kind::Int, &[found, zero, found, index])
    }

    /// Most strings are told apart, or found equal, by their first and last eight bytes. An array's size is a
    /// multiple of 8, and its padding is zero.
    fn bytes_equal(&mut self, bailouts: &mut Bailouts, a: Value, b: Value) -> Step<Value> {
        self.require_set(bailouts, a)?;
        self.require_set(bailouts, b)?;
        let (length, other_length) = (self.length_of(a), self.length_of(b));
        let [zero, one, word_pair] = [0, 1, 2 * object::ALIGNMENT as i32].map(|int| self.folder.int(int));
        let mut arms = Arms::new();
        let mut settle_if = |parser: &mut Self, (condition, a, b), probability, result| {
            let fork = parser.fork(condition, a, b, probability);
            parser.build_arm(&mut arms, fork.holds, |_| Ok(result));
            parser.resume(fork.fails)
        };
        let rest: Step<Value> = (|| {
            settle_if(self, (Condition::Ne, length, other_length), 0.4, zero)?;
            settle_if(self, (Condition::Eq, length, zero), 0.01, one)?;
            let last = self.folder.binary_with(Binary::Sub, length, 1);
            let last = self.folder.binary_with(Binary::And, last, -i64::from(object::ALIGNMENT));
            let [first, last] = [zero, last].map(|index| {
                let [a, b] =
                    [a, b].map(|array| self.load(Access { storage: Storage::I64, ..BYTE }, &[array, index]));
                self.folder.binary(Binary::Xor, a, b)
            });
            let difference = self.folder.binary(Binary::Or, first, last);
            let differs = self.is_set(difference);
            settle_if(self, differs, 0.3, zero)?;
            settle_if(self, (Condition::Le, length, word_pair), 0.8, one)?;
            let equal = self.common_prefix(a, b, length);
            Ok(self.truth((Condition::Eq, equal, length)))
        })();
        arms.extend(rest.map(|value| self.arm(value)));
        self.join(&arms)
    }

    fn common_prefix(&mut self, a: Value, b: Value, count: Value) -> Value {
        let count = self.convert(Kind::Long, count);
        let [a, b] = [a, b].map(|array| self.address_of(FIRST_BYTE, &[array]));
        let equal = self.leaf(LeafCall::Mismatch, Kind::Long, &[a, b, count]);
        self.convert(Kind::Int, equal)
    }

    /// Each array comes with the kind of its characters. The first's are not the wider ones.
    fn compare_strings(&mut self, bailouts: &mut Bailouts, strings: [(Value, Access); 2]) -> Step<Value> {
        let [(a, a_access), (b, b_access)] = strings;
        self.require_set(bailouts, a)?;
        self.require_set(bailouts, b)?;
        let [first, second] = strings.map(|(array, access)| self.count_in(array, access));
        let shorter = self.folder.add(Op::Select(Condition::Lt), Kind::Int, &[first, second, first, second]);
        let equal = if a_access == b_access {
            let shift = (a_access == WIDE_CHARACTER).into();
            let size = self.folder.binary_with(Binary::Shl, shorter, shift);
            let equal = self.common_prefix(a, b, size);
            self.folder.binary_with(Binary::Ushr, equal, shift)
        } else {
            let [a, b] = [a, b].map(|array| self.address_of(FIRST_BYTE, &[array]));
            self.leaf(LeafCall::MixedMismatch, Kind::Int, &[a, b, shorter])
        };
        let by_character = |parser: &mut Self| {
            let [a, b] = strings.map(|(array, access)| parser.load(access, &[array, equal]));
            Ok(parser.folder.binary(Binary::Sub, a, b))
        };
        let by_length = |parser: &mut Self| Ok(parser.folder.binary(Binary::Sub, first, second));
        self.either((Condition::ULt, equal, shorter), 0.8, by_character, by_length)
    }
}
