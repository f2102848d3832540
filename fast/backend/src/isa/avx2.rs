//! Vector loops on x86-64. A whole loop is one instruction to the allocator, so no vector outlives it.

use ir::{Lanewise, Step, Storage, Stream, VectorLoop};
use masm::Width::{W32, W64};
use masm::x64::{Assembler, Encoding, Rm, XMM15};
use masm::{AnyReg, BinaryOp, Cond, MacroAssembler, Mem, Reg, Size};

use super::Isa;
use crate::lower::Lowering;
use crate::regalloc::{Type, Value};

/// Vectors per round of the main loop.
const UNROLLING: i32 = 4;
const VZEROUPPER: [u8; 3] = [0xc5, 0xf8, 0x77];

pub fn lower(l: &mut Lowering<Assembler>, node: ir::Value, body: VectorLoop) -> Value {
    let inputs: Vec<_> = l.graph.inputs(node).iter().map(|&input| l.read_late(input)).collect();
    let assigned = body.assign_vectors();
    let count = assigned.iter().flatten().max().map_or(0, |last| last + 1);
    let vectors: Vec<_> = (0..count).map(|_| l.write_early(Type::Double)).collect();
    let mut pointers = Vec::new();
    for stream in body.steps.iter().filter_map(|step| step.stream()).filter(|stream| stream.skew.is_some()) {
        if !pointers.iter().any(|&(other, _)| stream.moves_with(other)) {
            pointers.push((stream, l.write_early(Type::Long)));
        }
    }
    let result = l.write_early(l.graph.kind(node).into());
    l.emit(move |e| {
        let mut writer = Writer {
            body: &body,
            inputs: inputs.iter().map(|&input| e.any(input)).collect(),
            vectors: assigned
                .iter()
                .map(|vector| vector.map_or(0, |vector| e.freg(vectors[vector]).0))
                .collect(),
            pointers: pointers.iter().map(|&(stream, pointer)| (stream, e.reg(pointer))).collect(),
            counter: e.reg(result),
            masm: &mut e.masm,
        };
        writer.prepare();
        writer.repeat(UNROLLING);
        writer.repeat(1);
        writer.finish();
    });
    result.value
}

const fn packed(opcode: u32) -> Encoding {
    Encoding::new(opcode).prefix(0x66)
}

fn lanewise(op: Lanewise, lane_shift: u8) -> Encoding {
    let by_lane = |opcodes: [u32; 4]| packed(opcodes[usize::from(lane_shift)]);
    let floating = |opcode| if lane_shift == 3 { packed(opcode) } else { Encoding::new(opcode) };
    let shift = |opcode| packed(opcode).width(if lane_shift == 3 { W64 } else { W32 });
    match op {
        Lanewise::Add => by_lane([0x0ffc, 0x0ffd, 0x0ffe, 0x0fd4]),
        Lanewise::Sub => by_lane([0x0ff8, 0x0ff9, 0x0ffa, 0x0ffb]),
        Lanewise::And => packed(0x0fdb),
        Lanewise::Or => packed(0x0feb),
        Lanewise::Xor => packed(0x0fef),
        Lanewise::Mul => packed(if lane_shift == 1 { 0x0fd5 } else { 0x0f3840 }),
        Lanewise::Min => packed(0x0f3839),
        Lanewise::Max => packed(0x0f383d),
        Lanewise::Shr => shift(0x0f3846),
        Lanewise::Shl => shift(0x0f3847),
        Lanewise::Ushr => shift(0x0f3845),
        Lanewise::FloatAdd => floating(0x0f58),
        Lanewise::FloatSub => floating(0x0f5c),
        Lanewise::FloatMul => floating(0x0f59),
        Lanewise::FloatDiv => floating(0x0f5e),
    }
}

/// `vmovdqu`, `vpmovsx` or `vpmovzx`.
fn load(storage: Storage, lane_shift: u8) -> Encoding {
    let extend = if matches!(storage, Storage::U8 | Storage::U16) { 0x0f3830 } else { 0x0f3820 };
    match (storage.size_shift(), u32::from(lane_shift)) {
        (size, _) if size == lane_shift => Encoding::new(0x0f6f).prefix(0xf3),
        (0, lane) => packed(extend + lane - 1),
        (1, lane) => packed(extend + lane + 1),
        _ => packed(extend + 5),
    }
}

struct Writer<'a> {
    masm: &'a mut Assembler,
    body: &'a VectorLoop,
    inputs: Vec<AnyReg>,
    /// By step.
    vectors: Vec<u8>,
    pointers: Vec<(Stream, Reg)>,
    /// A long. The result takes its place.
    counter: Reg,
}

impl Writer<'_> {
    fn general(&self, input: u8) -> Reg {
        let AnyReg::General(register) = self.inputs[usize::from(input)] else {
            unreachable!("bounds, arrays and skews are not floating")
        };
        register
    }

    fn vector(&self, step: u8) -> u8 {
        self.vectors[usize::from(step)]
    }

    fn prepare(&mut self) {
        for (stream, pointer) in self.pointers.clone() {
            self.masm.extend(
                Size::I32,
                pointer,
                self.general(stream.skew.expect("only a skew needs a pointer")),
            );
            let start =
                Mem::at(self.general(stream.array), 0).indexed(pointer, stream.storage.size_shift().into());
            self.masm.load_address(pointer, start);
        }
        let broadcast =
            packed([0x0f3878, 0x0f3879, 0x0f3858, 0x0f3859][usize::from(self.body.lane_shift)]).ymm();
        for (&step, &vector) in self.body.steps.iter().zip(&self.vectors) {
            match step {
                Step::Splat(input) => {
                    let source = match self.inputs[usize::from(input)] {
                        AnyReg::Floating(register) => register.0,
                        AnyReg::General(register) => {
                            self.masm.vex(packed(0x0f6e).width(W64), vector, 0, &register.into());
                            vector
                        }
                    };
                    self.masm.vex(broadcast, vector, 0, &Rm::Reg(source));
                }
                Step::Reduce(_, _, start) => {
                    self.masm.vex(
                        packed(0x0f6f).ymm(),
                        vector,
                        0,
                        &Rm::Reg(self.vectors[usize::from(start)]),
                    );
                }
                _ => {}
            }
        }
        self.masm.extend(Size::I32, self.counter, self.general(0));
    }

    /// Runs the steps on `count` vectors at a time, while there are that many.
    fn repeat(&mut self, count: i32) {
        let (last_start, lanes, done) = (Assembler::SCRATCH, self.body.lanes() as i32, self.masm.label());
        self.masm.extend(Size::I32, last_start, self.general(1));
        self.masm.binary(BinaryOp::Sub, W64, last_start, last_start, count * lanes);
        self.masm.branch(Cond::Gt, W64, self.counter, last_start, done);
        if count > 1 {
            self.masm.buffer().align(Assembler::LOOP_ALIGNMENT);
        }
        let again = self.masm.here();
        (0..count).for_each(|copy| self.steps(copy * lanes));
        self.masm.binary(BinaryOp::Add, W64, self.counter, self.counter, count * lanes);
        self.masm.branch(Cond::Le, W64, self.counter, last_start, again);
        self.masm.bind(done);
    }

    fn element(&self, stream: Stream, ahead: i32) -> Rm {
        let pointer = self.pointers.iter().find(|&&(other, _)| stream.moves_with(other));
        let (base, shift) =
            (pointer.map_or(self.general(stream.array), |found| found.1), stream.storage.size_shift());
        Mem::at(base, stream.offset + (ahead << shift)).indexed(self.counter, shift.into()).into()
    }

    fn steps(&mut self, ahead: i32) {
        let lane_shift = self.body.lane_shift;
        for (position, &step) in self.body.steps.iter().enumerate() {
            let own = self.vectors[position];
            let (encoding, first, second, last) = match step {
                Step::Splat(_) => continue,
                Step::Load(stream) => (load(stream.storage, lane_shift), own, 0, self.element(stream, ahead)),
                Step::Store(stream, value) => {
                    (Encoding::new(0x0f7f).prefix(0xf3), self.vector(value), 0, self.element(stream, ahead))
                }
                Step::Combine(op, a, b) => {
                    (lanewise(op, lane_shift), own, self.vector(a), Rm::Reg(self.vector(b)))
                }
                Step::Reduce(op, value, _) => {
                    (lanewise(op, lane_shift), own, own, Rm::Reg(self.vector(value)))
                }
            };
            self.masm.vex(encoding.ymm(), first, second, &last);
        }
    }

    /// Folds the lanes of the reduction in halves, until one is left.
    fn finish(&mut self) {
        for (&step, &vector) in self.body.steps.iter().zip(&self.vectors) {
            let Step::Reduce(op, ..) = step else { continue };
            let (other, shuffle) = (XMM15.0, packed(0x0f70));
            let upper_half = (packed(0x0f3a39).ymm(), vector, other, 1);
            let halvings = [upper_half, (shuffle, other, vector, 0b1110), (shuffle, other, vector, 1)];
            for &(encoding, first, last, selector) in &halvings[..self.body.lanes().ilog2() as usize] {
                self.masm.vex(encoding.immediate(1), first, 0, &Rm::Reg(last));
                self.masm.buffer().byte(selector);
                self.masm.vex(lanewise(op, self.body.lane_shift), vector, vector, &Rm::Reg(other));
            }
            let width = if self.body.lane_shift == 3 { W64 } else { W32 };
            self.masm.vex(packed(0x0f7e).width(width), vector, 0, &self.counter.into());
        }
        self.masm.buffer().bytes(&VZEROUPPER);
    }
}
