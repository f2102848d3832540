//! Random structured programs, in the IR's text form.

use std::fmt::Write;

use abi::Kind::{self, *};
use ir::Condition;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::{HEAP_SIZE, OBJECT_SIZE, OBJECTS};

/// More than any target passes in registers.
pub const PARAMETERS: [Kind; 12] =
    [Reference, Int, Long, Double, Float, Int, Reference, Long, Int, Long, Int, Int];
const KINDS: [Kind; 8] = [Int, Int, Int, Long, Long, Double, Float, Reference];
const INTEGERS: [i64; 20] = [
    0,
    1,
    -1,
    2,
    3,
    5,
    7,
    9,
    17,
    31,
    32,
    63,
    255,
    65535,
    -129,
    1 << 31,
    (1 << 31) - 1,
    (1 << 32) - 1,
    1 << 40,
    i64::MIN,
];
const FLOATS: [f64; 9] = [0.0, -0.0, 1.0, -2.5, 0.5, 3e9, -1e19, f64::INFINITY, f64::NAN];

fn seeded(seed: u64) -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &[seed.to_le_bytes(); 4].concat())
}

/// The heap's contents and the arguments. An int argument has rubbish in its upper half.
pub fn inputs(seed: u64, heap_address: u64) -> (Vec<u8>, Vec<u64>) {
    let mut random = seeded(!seed);
    let object = |number: u64| heap_address + number % OBJECTS as u64 * OBJECT_SIZE as u64;
    let mut heap = vec![0; HEAP_SIZE];
    for bytes in heap.chunks_mut(OBJECT_SIZE).take(OBJECTS) {
        random.fill_bytes(&mut bytes[40..]);
        for offset in (16..if random.next_u32().is_multiple_of(4) { 32 } else { 36 }).step_by(4) {
            bytes[offset..][..4].copy_from_slice(&((object(random.next_u64()) >> 3) as u32).to_le_bytes());
        }
    }
    let mut arguments = PARAMETERS.map(|kind| match (kind, random.next_u64()) {
        (Reference, number) => object(number),
        (Double, number) => (number as i16 as f64 / 8.0).to_bits(),
        (Float, number) => (number as i16 as f32 / 8.0).to_bits().into(),
        (_, number) => number,
    });
    arguments[1] &= !0xffff_fff0;
    (heap, arguments.into())
}

pub struct Generator {
    random: TestRng,
    /// A target with vectors has fused multiplication too.
    vectors: Option<ir::VectorUnit>,
    text: String,
    /// Those that dominate the current place. No reference among them is null.
    pub values: Vec<(String, Kind)>,
    names: u32,
    blocks: u32,
    block: u32,
    pub frequency: f32,
}

pub fn program(seed: u64, target: abi::Target) -> String {
    let kinds = PARAMETERS.map(|kind| format!("{kind:?}")).join(" ");
    let text = format!("call ({kinds}) Long\nb0 1:\n");
    let mut this = Generator {
        random: seeded(seed),
        vectors: ir::VectorUnit::of(target),
        text,
        values: Vec::new(),
        names: 0,
        blocks: 0,
        block: 0,
        frequency: 1.0,
    };
    for (index, kind) in PARAMETERS.into_iter().enumerate() {
        this.define(kind, format!("Parameter {index}"));
    }
    this.statements(3);
    let mut sum = "0L".to_owned();
    for _ in 0..=this.below(24) {
        let kind = this.pick(&KINDS[..7]);
        let value = this.variable(kind);
        let value = if kind == Long { value } else { this.temporary(Long, format!("Convert ({value})")) };
        let scaled = this.temporary(Long, format!("Mul ({sum} 31L)"));
        sum = this.temporary(Long, format!("Add ({scaled} {value})"));
    }
    this.line(format!("Return ({sum})"));
    this.text
}

impl Generator {
    pub fn below(&mut self, bound: usize) -> usize {
        self.random.next_u32() as usize % bound
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    pub fn line(&mut self, line: String) {
        writeln!(self.text, "  {line}").unwrap();
    }

    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names - 1)
    }

    /// A value for one user, which may therefore fold it.
    pub fn temporary(&mut self, kind: Kind, node: String) -> String {
        let name = self.name();
        self.line(format!("{name} {kind:?} = {node}"));
        name
    }

    pub fn define(&mut self, kind: Kind, node: String) {
        let name = self.temporary(kind, node);
        self.values.push((name, kind));
    }

    pub fn variable(&mut self, kind: Kind) -> String {
        let count = self.values.iter().filter(|it| it.1 == kind).count();
        let reach = self.pick(&[2, 6, count]).min(count);
        let skipped = self.below(reach);
        self.values.iter().rev().filter(|it| it.1 == kind).nth(skipped).unwrap().0.clone()
    }

    pub fn constant(&mut self, kind: Kind) -> String {
        match kind {
            Int => (self.pick(&INTEGERS) as i32).to_string(),
            Long => format!("{}L", self.pick(&INTEGERS)),
            Float => format!("{:?}f", self.pick(&FLOATS)),
            Double => format!("{:?}d", self.pick(&FLOATS)),
            Reference => "o0".to_owned(),
        }
    }

    pub fn operand(&mut self, kind: Kind) -> String {
        match self.below(10) {
            0 | 1 => self.constant(kind),
            2..=4 => {
                let node = self.expression(kind);
                self.temporary(kind, node)
            }
            _ => self.variable(kind),
        }
    }

    /// An access up to its order, and the inputs of its address.
    pub fn location(&mut self, kind: Kind, is_whole: bool) -> (String, String) {
        let base = self.operand(Reference);
        let (storage, start, shift, count) = match kind {
            Reference => ("Reference", 16, 2, 4),
            Double => ("F64", 40, 3, 2),
            Float => ("F32", 56, 2, 2),
            Long => ("I64", 64, 3, 16),
            Int if is_whole => ("I32", 64, 2, 16),
            Int => self.pick(&[
                ("I8", 64, 0, 16),
                ("U8", 64, 0, 16),
                ("I16", 64, 1, 16),
                ("U16", 64, 1, 16),
                ("I32", 64, 2, 16),
            ]),
        };
        let element = self.below(count);
        let (scale, index) = match self.below(7) {
            0..=2 => return (format!("{storage} Unknown {}", start + (element << shift)), base),
            3 => (shift, element.to_string()),
            4 if count == 16 => (shift, "v1".to_owned()),
            4 | 5 => {
                let value = self.variable(Int);
                (shift, self.temporary(Int, format!("And ({value} {})", count - 1)))
            }
            _ => {
                let value = self.variable(Long);
                let index = self.temporary(Long, format!("And ({value} {}L)", count - 1));
                let bytes = self.temporary(Long, format!("Shl ({index} {shift})"));
                let index = self.temporary(Long, format!("Add ({bytes} {start}L)"));
                return (format!("{storage} Unknown 0 scale 0"), format!("{base} {index}"));
            }
        };
        (format!("{storage} Unknown {start} scale {scale}"), format!("{base} {index}"))
    }

    fn comparison(&mut self) -> (Condition, String) {
        let kind = self.pick(&KINDS);
        let condition = self.pick(&Condition::ALL[..if kind == Reference { 2 } else { 10 }]);
        let lhs = self.operand(kind);
        let zero = [(Int, "0"), (Long, "0L"), (Reference, "null")].into_iter().find(|it| it.0 == kind);
        let rhs =
            zero.filter(|_| self.below(3) == 0).map_or_else(|| self.operand(kind), |it| it.1.to_owned());
        (condition, format!("{lhs} {rhs}"))
    }

    fn expression(&mut self, kind: Kind) -> String {
        match (self.below(14), kind) {
            (12 | 13, Int | Long) => self.idiom(kind),
            (0, Int | Long | Reference) => {
                let (x, y, (condition, inputs)) = (self.operand(kind), self.operand(kind), self.comparison());
                format!("Select {condition:?} ({inputs} {x} {y})")
            }
            (1..=3, _) | (_, Reference) => {
                let (access, address) = self.location(kind, false);
                format!("Load {access} {} ({address})", self.pick(&["", "", "", "", "Volatile"]))
            }
            (4, _) => {
                let from = KINDS[2..7].iter().copied().filter(|&it| it != kind).collect::<Vec<_>>();
                let from = self.pick(&from);
                format!("Convert ({})", self.operand(from))
            }
            (5, Int) => {
                let (condition, inputs) = self.comparison();
                format!("Compare {condition:?} ({inputs})")
            }
            (6, Int) => {
                let from = self.pick(&[Int, Long]);
                let ops =
                    ["LeadingZeros", "TrailingZeros", "BitCount", "ToByte", "ToShort", "ReverseBytes", "Neg"];
                format!("{} ({})", self.pick(&ops[..if from == Int { 7 } else { 3 }]), self.operand(from))
            }
            (5, Long) => format!("MulHigh ({} {})", self.operand(Long), self.operand(Long)),
            (6, Long) => format!("{} ({})", self.pick(&["Neg", "ReverseBytes"]), self.operand(Long)),
            (7, Int | Long) => {
                format!(
                    "{} ({} {})",
                    self.pick(&["Shl", "Shl", "Shr", "Ushr", "RotateLeft"]),
                    self.operand(kind),
                    self.operand(Int)
                )
            }
            (8, Int | Long) if self.below(3) == 0 => {
                let (dividend, divisor, one) =
                    (self.operand(kind), self.operand(kind), if kind == Int { "1" } else { "1L" });
                let divisor = self.temporary(kind, format!("Or ({divisor} {one})"));
                format!("{} ({dividend} {divisor})", self.pick(&["Div", "Rem"]))
            }
            (_, Int | Long) => {
                let op = self.pick(&["Add", "Add", "Sub", "Mul", "And", "Or", "Xor"]);
                format!("{op} ({} {})", self.operand(kind), self.operand(kind))
            }
            (5, _) => format!(
                "{} ({})",
                self.pick(&["Neg", "Abs", "Sqrt", "Floor", "Ceil", "Rint"]),
                self.operand(kind)
            ),
            (6, _) => format!("Reinterpret ({})", self.operand(if kind == Float { Int } else { Long })),
            (7, _) if self.vectors.is_some() => {
                format!(
                    "FusedMultiplyAdd ({} {} {})",
                    self.operand(kind),
                    self.operand(kind),
                    self.operand(kind)
                )
            }
            _ => format!(
                "{} ({} {})",
                self.pick(&["Add", "Sub", "Mul", "Div"]),
                self.operand(kind),
                self.operand(kind)
            ),
        }
    }

    fn site(&mut self) -> String {
        let slots = (0..self.below(8)).map(|_| {
            let kind = self.pick(&KINDS);
            if self.below(6) == 0 { self.constant(kind) } else { self.variable(kind) }
        });
        let slots = slots.collect::<Vec<_>>().join(" ");
        format!("@ Reexecute Propagate m0:{} [{slots}]", self.text.len())
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.below(12) {
            let (kind, site) = (self.pick(&KINDS), self.site());
            match self.below(32) {
                0..=2 if depth > 0 => self.choice(depth - 1),
                3 | 4 if depth > 0 => self.counted_loop(depth - 1),
                5..=8 => self.store(kind),
                9 if !kind.is_floating() => {
                    let (access, address) = self.location(kind, true);
                    let ops = ["CompareAndSet", "CompareAndExchange", "GetAndSet", "GetAndAdd"];
                    let op = self.pick(&ops[..if kind == Reference { 3 } else { 4 }]);
                    let mut inputs = self.operand(kind);
                    if op.starts_with("Compare") {
                        let found = self.temporary(kind, format!("Load {access} ({address})"));
                        inputs = format!(
                            "{} {inputs}",
                            if self.below(2) == 0 { found } else { self.operand(kind) }
                        );
                    }
                    let result = if op == "CompareAndSet" { Int } else { kind };
                    self.define(result, format!("{op} {access} Volatile ({address} {inputs})"));
                }
                10 | 11 => {
                    let arguments = [Int; 10].map(|kind| self.operand(kind)).join(" ");
                    self.define(Int, format!("Call (m1 {arguments}) {site}"));
                }
                12 => {
                    let (a, b) = (self.operand(Double), self.operand(Double));
                    self.define(Double, format!("Leaf DoubleRemainder ({a} {b})"));
                }
                13 if self.below(2) == 0 => {
                    let (condition, inputs) = self.comparison();
                    self.line(format!("Guard {condition:?} Unreached ({inputs}) {site}"));
                }
                17 => self.repeated_tests(),
                18 if self.below(2) == 0 => self.stepping_loop(),
                19 if let Some(unit) = self.vectors
                    && self.below(2) == 0 =>
                {
                    self.vector_loop(unit)
                }
                14 => self.nullable(&site),
                15 => {
                    let (object, outer, inner) = (self.variable(Reference), self.site(), self.site());
                    for line in [
                        format!("Lock ({object}) {site}"),
                        format!("Lock ({object}) {inner}"),
                        format!("Unlock ({object}) {inner}"),
                        format!("Unlock ({object}) {outer}"),
                    ] {
                        self.line(line);
                    }
                }
                16 => {
                    let length = self.operand(Int);
                    let length = self.temporary(Int, format!("And ({length} 31)"));
                    let length = if self.below(2) == 0 { length } else { self.below(9).to_string() };
                    let array = self.temporary(Reference, format!("NewArray 2 (c1 {length}) {site}"));
                    self.define(Int, format!("Load I32 Length 8 ({array})"));
                }
                _ => {
                    let node = self.expression(kind);
                    self.define(kind, node);
                }
            }
        }
    }

    fn store(&mut self, kind: Kind) {
        let (access, address) = self.location(kind, false);
        let mut value = self.operand(kind);
        if matches!(kind, Int | Long) && self.below(3) == 0 {
            let old = self.temporary(kind, format!("Load {access} ({address})"));
            let op = self.pick(&["Add", "Sub", "Or", "And", "Xor"]);
            value = self.temporary(kind, format!("{op} ({old} {value})"));
        }
        let (order, barrier) =
            (self.pick(&["", "", "Volatile"]), if kind == Reference { "barrier" } else { "" });
        self.line(format!("Store {access} {order} {barrier} ({address} {value})"));
    }

    fn nullable(&mut self, site: &str) {
        let (holder, other, second_site) = (self.variable(Reference), self.variable(Int), self.site());
        let object = self.temporary(Reference, format!("Load Reference Unknown 32 ({holder})"));
        self.line(format!("Guard Ne NotNull ({object} null) {site}"));
        match self.below(3) {
            0 => self.define(Int, format!("Load I32 Unknown 64 ({object})")),
            1 => self.line(format!("Store I32 Unknown 68 ({object} {other})")),
            _ => {
                let loaded = self.temporary(Int, format!("Load I32 Unknown 72 ({object})"));
                self.line(format!("Guard Ne InRange ({other} {loaded}) {second_site}"));
            }
        }
        self.values.push((object, Reference));
    }

    pub fn new_block(&mut self) -> u32 {
        self.blocks += 1;
        self.blocks
    }

    pub fn enter(&mut self, block: u32, frequency: f32) {
        (self.block, self.frequency) = (block, frequency);
        writeln!(self.text, "b{block} {frequency}:").unwrap();
    }

    /// A branch or a switch, and the merge of its arms.
    fn choice(&mut self, depth: u32) {
        let count = self.pick(&[2, 2, 2, 3, 6]);
        let arms: Vec<u32> = (0..count).map(|_| self.new_block()).collect();
        let targets = arms.iter().map(|arm| format!("b{arm}")).collect::<Vec<_>>().join(" ");
        if count == 2 {
            let (condition, inputs) = self.comparison();
            self.line(format!("Branch {condition:?} ({inputs}) -> {targets}"));
        } else {
            let (key, step) = (self.variable(Int), self.pick(&[1, 1, 2, 40]));
            let key = self.temporary(Int, format!("Shr ({key} 28)"));
            let first = -(self.below(6) as i32);
            let cases = (0..10).map(|case| format!("{}:{}", first + case * step, self.below(count)));
            let cases = cases.collect::<Vec<_>>().join(" ");
            self.line(format!("Switch {cases} ({key}) -> {targets}"));
        }
        let (merge, frequency, known) = (self.new_block(), self.frequency, self.values.len());
        let mut phis: Vec<_> = (0..self.below(4)).map(|_| (self.pick(&KINDS), String::new())).collect();
        for arm in arms {
            let share = self.pick(&[0.0, 0.1, 0.5, 0.9]);
            self.enter(arm, frequency * share);
            self.statements(if count == 2 { depth } else { 0 });
            for (kind, inputs) in &mut phis {
                *inputs += &format!(" {}", self.operand(*kind));
            }
            self.line(format!("Jump -> b{merge}"));
            self.values.truncate(known);
        }
        self.enter(merge, frequency);
        phis.into_iter().for_each(|(kind, inputs)| self.define(kind, format!("Phi ({inputs})")));
    }

    fn counted_loop(&mut self, depth: u32) {
        let ([header, latch, exit], frequency) = ([(); 3].map(|()| self.new_block()), self.frequency);
        let kinds: Vec<_> = (0..self.below(6)).map(|_| self.pick(&KINDS)).collect();
        let phis: Vec<_> = kinds.into_iter().map(|kind| (kind, self.operand(kind), self.name())).collect();
        self.line(format!("Jump -> b{header}"));
        self.enter(header, frequency * 10.0);
        let next = self.name();
        let counter = self.temporary(Int, format!("Phi (0 {next})"));
        for (kind, first, carried) in &phis {
            self.define(*kind, format!("Phi ({first} {carried})"));
        }
        let site = self.site();
        self.line(format!("Poll LoopPoll {site}"));
        self.statements(depth);
        self.line(format!("{next} Int = Add ({counter} 1)"));
        self.line(format!("Branch Lt ({next} 3) -> b{latch} b{exit}"));
        self.enter(latch, frequency * 9.0);
        for (kind, _, carried) in phis {
            let node = self.expression(kind);
            self.line(format!("{carried} {kind:?} = {node}"));
        }
        self.line(format!("Jump -> b{header}"));
        self.enter(exit, frequency);
    }
}
