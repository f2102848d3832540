//! Vector loops on x86-64. A whole loop is one instruction to the allocator, so no vector outlives it.
//!
//! With AVX-512 the vectors are in the registers from 16 on, which the allocator does not know and which need no
//! `vzeroupper`. Only a long run takes vectors of 64 bytes, which must be aligned to pay. Masks take the elements
//! before the first of those, and any after the last whole vector.

use abi::Target;
use ir::{Kind, Lanewise, Mapping, Step, Storage, Stream, VectorLoop};
use masm::Width::W64;
use masm::x64::{Assembler, Length, Mask, Masking, Operands, Packed, Rm, XMM15};
use masm::{AnyReg, BinaryOp, Cond, Label, MacroAssembler, Mem, Reg, Size};

use super::Isa;
use crate::lower::Lowering;
use crate::regalloc::{Type, Value};

/// The bytes in a round of an unrolled loop.
const ROUND_BYTES: i32 = 128;
/// So many vectors of 64 bytes make up for the masked parts that aligning them leaves.
const FEWEST_LONG_VECTORS: i32 = 32;
const FIRST_UNKNOWN_REGISTER: u8 = 16;
const ACTIVE_LANES: Mask = Mask(1);
const COMPARISON: Mask = Mask(2);
const SCRATCH: Reg = Assembler::SCRATCH;

pub fn lower(l: &mut Lowering<Assembler>, node: ir::Value, body: VectorLoop) -> Value {
    let has_masks = matches!(l.target, Target::X64(level) if level.has_v4());
    let inputs: Vec<_> =
        l.graph.inputs(node).iter().map(|&input| (l.read_late(input), l.graph.kind(input))).collect();
    let allocated = if has_masks { 0 } else { body.vector_count() };
    let vectors: Vec<_> = (0..allocated).map(|_| l.write_early(Type::Double)).collect();
    let mut pointers = Vec::new();
    for stream in body.steps.iter().filter_map(|step| step.stream()).filter(|stream| stream.skew.is_some()) {
        if !pointers.iter().any(|&(other, _)| stream.moves_with(other)) {
            pointers.push((stream, l.write_early(Type::Long)));
        }
    }
    let (kind, mask_bits) = (l.graph.kind(node), has_masks.then(|| l.write_early(Type::Long)));
    let result = l.write_early(kind.into());
    l.emit(move |e| {
        let register = |vector: usize| {
            if has_masks { FIRST_UNKNOWN_REGISTER + vector as u8 } else { e.freg(vectors[vector]).0 }
        };
        let mut writer = Writer {
            body: &body,
            length: if body.bytes == 64 { Length::Zmm } else { Length::Ymm },
            inputs: inputs.iter().map(|&(input, kind)| (e.any(input), kind)).collect(),
            vectors: body.assign_vectors().iter().map(|vector| vector.map_or(0, register)).collect(),
            pointers: pointers.iter().map(|&(stream, pointer)| (stream, e.reg(pointer))).collect(),
            mask_bits: mask_bits.map(|bits| e.reg(bits)),
            counter: e.reg(result),
            masm: &mut e.masm,
        };
        writer.prepare();
        writer.run();
        writer.finish(kind);
    });
    result.value
}

fn bytes_of(length: Length) -> i32 {
    16 << length as u8
}

/// `Less` gives the instruction for the operands exchanged.
fn combination(op: Lanewise, lane_shift: u8) -> Packed {
    type P = Packed;
    let lane = usize::from(lane_shift);
    let by_width = |word, quadword| if lane == 3 { quadword } else { word };
    match op {
        Lanewise::Add => [P::VPADDB, P::VPADDW, P::VPADDD, P::VPADDQ][lane],
        Lanewise::Sub => [P::VPSUBB, P::VPSUBW, P::VPSUBD, P::VPSUBQ][lane],
        Lanewise::And => by_width(P::VPANDD, P::VPANDQ),
        Lanewise::Or => by_width(P::VPORD, P::VPORQ),
        Lanewise::Xor => by_width(P::VPXORD, P::VPXORQ),
        Lanewise::Mul => [P::VPMULLW, P::VPMULLD, P::VPMULLQ][lane - 1],
        Lanewise::Min => by_width(P::VPMINSD, P::VPMINSQ),
        Lanewise::Max => by_width(P::VPMAXSD, P::VPMAXSQ),
        Lanewise::Shr => by_width(P::VPSRAVD, P::VPSRAVQ),
        Lanewise::Shl => by_width(P::VPSLLVD, P::VPSLLVQ),
        Lanewise::Ushr => by_width(P::VPSRLVD, P::VPSRLVQ),
        Lanewise::RotateLeft => by_width(P::VPROLVD, P::VPROLVQ),
        Lanewise::Equal => by_width(P::VPCMPEQD, P::VPCMPEQQ),
        Lanewise::Less => by_width(P::VPCMPGTD, P::VPCMPGTQ),
        Lanewise::FloatAdd => by_width(P::VADDPS, P::VADDPD),
        Lanewise::FloatSub => by_width(P::VSUBPS, P::VSUBPD),
        Lanewise::FloatMul => by_width(P::VMULPS, P::VMULPD),
        Lanewise::FloatDiv => by_width(P::VDIVPS, P::VDIVPD),
        Lanewise::FloatEqual => by_width(P::VCMPPS, P::VCMPPD),
        Lanewise::FloatLess => by_width(P::VCMPPS, P::VCMPPD).with(1),
        Lanewise::FloatLessOrEqual => by_width(P::VCMPPS, P::VCMPPD).with(2),
    }
}

/// A mask goes by the size of the elements. Without one, any size will do.
fn load(storage: Storage, lane_shift: u8, has_masks: bool) -> Packed {
    type P = Packed;
    let (size, lane) = (usize::from(storage.size_shift()), usize::from(lane_shift));
    match storage {
        _ if size == lane && !has_masks => P::VMOVDQU32,
        _ if size == lane => [P::VMOVDQU8, P::VMOVDQU16, P::VMOVDQU32, P::VMOVDQU64][lane],
        Storage::I8 => [P::VPMOVSXBW, P::VPMOVSXBD, P::VPMOVSXBQ][lane - 1],
        Storage::U8 => [P::VPMOVZXBW, P::VPMOVZXBD, P::VPMOVZXBQ][lane - 1],
        Storage::I16 => [P::VPMOVSXWD, P::VPMOVSXWQ][lane - 2],
        Storage::U16 => [P::VPMOVZXWD, P::VPMOVZXWQ][lane - 2],
        _ => P::VPMOVSXDQ,
    }
}

fn store(storage: Storage, lane_shift: u8, has_masks: bool) -> Packed {
    type P = Packed;
    let lane = usize::from(lane_shift);
    match storage.size_shift() {
        _ if !has_masks => P::VMOVDQU32_TO,
        0 => [P::VMOVDQU8_TO, P::VPMOVWB, P::VPMOVDB, P::VPMOVQB][lane],
        1 => [P::VMOVDQU16_TO, P::VPMOVDW, P::VPMOVQW][lane - 1],
        2 => [P::VMOVDQU32_TO, P::VPMOVQD][lane - 2],
        _ => P::VMOVDQU64_TO,
    }
}

struct Writer<'a> {
    masm: &'a mut Assembler,
    body: &'a VectorLoop,
    /// Of the vectors in the code that is being written.
    length: Length,
    inputs: Vec<(AnyReg, Kind)>,
    /// By step.
    vectors: Vec<u8>,
    pointers: Vec<(Stream, Reg)>,
    /// Where masks are made, if there are any.
    mask_bits: Option<Reg>,
    /// A long. The result takes its place.
    counter: Reg,
}

impl Writer<'_> {
    fn general(&self, input: u8) -> Reg {
        let AnyReg::General(register) = self.inputs[usize::from(input)].0 else {
            unreachable!("bounds, arrays and skews are not floating")
        };
        register
    }

    fn vector(&self, step: u8) -> u8 {
        self.vectors[usize::from(step)]
    }

    fn lanes(&self) -> i32 {
        bytes_of(self.length) >> self.body.lane_shift
    }

    /// An instruction with two registers, and no mask.
    fn pair(&mut self, op: Packed, length: Length, reg: u8, rm: u8) {
        self.masm.packed(op, length, Masking::None, reg, 0, &Rm::Reg(rm));
    }

    fn prepare(&mut self) {
        for (stream, pointer) in self.pointers.clone() {
            let skew = self.general(stream.skew.expect("only a skew needs a pointer"));
            self.masm.extend(Size::I32, pointer, skew);
            let start =
                Mem::at(self.general(stream.array), 0).indexed(pointer, stream.storage.size_shift().into());
            self.masm.load_address(pointer, start);
        }
        for (&step, vector) in self.body.steps.iter().zip(self.vectors.clone()) {
            match step {
                Step::Splat(input) => match self.inputs[usize::from(input)] {
                    (AnyReg::General(int), Kind::Int) if self.body.lane_shift == 3 => {
                        self.masm.extend(Size::I32, SCRATCH, int);
                        self.splat(vector, SCRATCH.into());
                    }
                    (register, _) => self.splat(vector, register),
                },
                Step::Constant(0) => {
                    self.masm.packed(
                        Packed::VPXORD,
                        Length::Xmm,
                        Masking::None,
                        vector,
                        vector,
                        &Rm::Reg(vector),
                    );
                }
                Step::Constant(bits) => {
                    self.masm.constant(SCRATCH, bits);
                    self.splat(vector, SCRATCH.into());
                }
                Step::Reduce(_, _, start) => {
                    self.pair(Packed::VMOVDQU32, self.length, vector, self.vector(start))
                }
                _ => {}
            }
        }
        self.masm.extend(Size::I32, self.counter, self.general(0));
    }

    fn splat(&mut self, vector: u8, source: AnyReg) {
        type P = Packed;
        let source = match source {
            AnyReg::Floating(register) => register.0,
            AnyReg::General(register) => {
                self.pair(P::VMOVQ, Length::Xmm, vector, register.0);
                vector
            }
        };
        let broadcasts = [P::VPBROADCASTB, P::VPBROADCASTW, P::VPBROADCASTD, P::VPBROADCASTQ];
        self.pair(broadcasts[usize::from(self.body.lane_shift)], self.length, vector, source);
    }

    fn run(&mut self) {
        let [short, few, done] = [(); 3].map(|()| self.masm.label());
        if self.length == Length::Zmm {
            self.leave_if_fewer(ROUND_BYTES / bytes_of(self.length), few);
            self.leave_if_fewer(FEWEST_LONG_VECTORS, short);
            self.align();
            self.repeat(ROUND_BYTES / bytes_of(self.length));
            self.halve_reduction(bytes_of(self.length));
            self.length = Length::Ymm;
        }
        self.masm.bind(short);
        self.repeat(ROUND_BYTES / bytes_of(self.length));
        self.masm.bind(few);
        self.repeat(1);
        if self.mask_bits.is_some() {
            self.masm.extend(Size::I32, SCRATCH, self.general(1));
            self.masm.binary(BinaryOp::Sub, W64, SCRATCH, SCRATCH, self.counter);
            self.masm.branch(Cond::Eq, W64, SCRATCH, 0, done);
            self.some_lanes();
        }
        self.masm.bind(done);
    }

    /// Leaves the last counter from which there are `count` vectors in the scratch register.
    fn leave_if_fewer(&mut self, count: i32, to: Label) {
        self.masm.extend(Size::I32, SCRATCH, self.general(1));
        self.masm.binary(BinaryOp::Sub, W64, SCRATCH, SCRATCH, count * self.lanes());
        self.masm.branch(Cond::Gt, W64, self.counter, SCRATCH, to);
    }

    /// Goes on to where the widest stream crosses no cache lines. Among equals, that is the last, which is a store.
    fn align(&mut self) {
        let streams = self.body.steps.iter().filter_map(|step| step.stream());
        let Some(stream) = streams.max_by_key(|stream| stream.storage.size_shift()) else { return };
        self.masm.load_address(SCRATCH, self.element(stream, 0));
        self.masm.negate(W64, SCRATCH, SCRATCH);
        self.masm.binary(BinaryOp::Ushr, W64, SCRATCH, SCRATCH, i32::from(stream.storage.size_shift()));
        self.masm.binary(BinaryOp::And, W64, SCRATCH, SCRATCH, self.lanes() - 1);
        self.some_lanes();
        self.masm.binary(BinaryOp::Add, W64, self.counter, self.counter, SCRATCH);
    }

    /// Runs the steps on as many lanes as the scratch register says, which is not all.
    fn some_lanes(&mut self) {
        let bits = self.mask_bits.expect("there are masks");
        self.masm.constant(bits, 1);
        self.masm.binary(BinaryOp::Shl, W64, bits, bits, SCRATCH);
        self.masm.binary(BinaryOp::Sub, W64, bits, bits, 1);
        self.masm.kmovq(ACTIVE_LANES, bits);
        self.steps(0, Masking::Zero(ACTIVE_LANES), Masking::Keep(ACTIVE_LANES));
    }

    /// Runs the steps on `count` vectors at a time, while there are that many.
    fn repeat(&mut self, count: i32) {
        let (lanes, done) = (self.lanes(), self.masm.label());
        self.leave_if_fewer(count, done);
        if count > 1 {
            self.masm.buffer().align(Assembler::LOOP_ALIGNMENT);
        }
        let again = self.masm.here();
        (0..count).for_each(|copy| self.steps(copy * lanes, Masking::None, Masking::None));
        self.masm.binary(BinaryOp::Add, W64, self.counter, self.counter, count * lanes);
        self.masm.branch(Cond::Le, W64, self.counter, SCRATCH, again);
        self.masm.bind(done);
    }

    fn element(&self, stream: Stream, ahead: i32) -> Mem {
        let pointer = self.pointers.iter().find(|&&(other, _)| stream.moves_with(other));
        let (base, shift) =
            (pointer.map_or(self.general(stream.array), |found| found.1), stream.storage.size_shift());
        Mem::at(base, stream.offset + (ahead << shift)).indexed(self.counter, shift.into())
    }

    fn steps(&mut self, ahead: i32, loads: Masking, effects: Masking) {
        let (lane_shift, has_masks) = (self.body.lane_shift, self.mask_bits.is_some());
        for (position, &step) in self.body.steps.iter().enumerate() {
            let own = self.vectors[position];
            match step {
                Step::Splat(_) | Step::Constant(_) => {}
                Step::Load(stream) => {
                    let (op, from) =
                        (load(stream.storage, lane_shift, has_masks), self.element(stream, ahead));
                    self.masm.packed(op, self.length, loads, own, 0, &from.into());
                }
                Step::Store(stream, value) => {
                    let (op, to) =
                        (store(stream.storage, lane_shift, has_masks), self.element(stream, ahead));
                    self.masm.packed(op, self.length, effects, self.vector(value), 0, &to.into());
                }
                Step::Map(op, value) => self.map(op, own, self.vector(value)),
                Step::Combine(op, a, b) => self.combine(op, own, self.vector(a), self.vector(b)),
                Step::Reduce(op, value, _) => {
                    let term = Rm::Reg(self.vector(value));
                    self.masm.packed(combination(op, lane_shift), self.length, effects, own, own, &term);
                }
            }
        }
    }

    fn combine(&mut self, op: Lanewise, dst: u8, a: u8, b: u8) {
        let instruction = combination(op, self.body.lane_shift);
        let (a, b) = if op == Lanewise::Less { (b, a) } else { (a, b) };
        let gives_mask = instruction.operands == Operands::Compare && self.mask_bits.is_some();
        let result = if gives_mask { COMPARISON.0 } else { dst };
        self.masm.packed(instruction, self.length, Masking::None, result, a, &Rm::Reg(b));
        if gives_mask {
            let spread = if self.body.lane_shift == 3 { Packed::VPMOVM2Q } else { Packed::VPMOVM2D };
            self.pair(spread, self.length, dst, result);
        }
    }

    fn map(&mut self, op: Mapping, dst: u8, src: u8) {
        type P = Packed;
        let by_width = |word, quadword| if self.body.lane_shift == 3 { quadword } else { word };
        let (instruction, src) = match op {
            Mapping::Sqrt => (by_width(P::VSQRTPS, P::VSQRTPD), src),
            Mapping::Rint => (P::VRNDSCALEPD.with(8), src),
            Mapping::Floor => (P::VRNDSCALEPD.with(9), src),
            Mapping::Ceil => (P::VRNDSCALEPD.with(10), src),
            Mapping::ToFloating => (by_width(P::VCVTDQ2PS, P::VCVTQQ2PD), src),
            Mapping::ToInteger => (by_width(P::VCVTTPS2DQ, P::VCVTTPD2QQ), src),
            Mapping::FloatToDouble => {
                self.pair(P::VPMOVQD, self.length, src, dst);
                (P::VCVTPS2PD, dst)
            }
            Mapping::DoubleToFloat => {
                self.pair(P::VCVTPD2PS, self.length, dst, src);
                (P::VPMOVSXDQ, dst)
            }
        };
        self.pair(instruction, self.length, dst, src);
    }

    fn reduction(&self) -> Option<(Lanewise, u8)> {
        let mut steps = self.body.steps.iter().zip(&self.vectors);
        steps.find_map(
            |(&step, &vector)| if let Step::Reduce(op, ..) = step { Some((op, vector)) } else { None },
        )
    }

    /// Combines the upper half of the reduction's first bytes with the lower.
    fn halve_reduction(&mut self, bytes: i32) {
        let Some((op, vector)) = self.reduction() else { return };
        let other = if self.mask_bits.is_some() { 31 } else { XMM15.0 };
        match bytes {
            64 => self.pair(Packed::VEXTRACTI64X4.with(1), Length::Zmm, vector, other),
            32 => self.pair(Packed::VEXTRACTI32X4.with(1), Length::Ymm, vector, other),
            16 => self.pair(Packed::VPSHUFD.with(0b1110), Length::Xmm, other, vector),
            _ => self.pair(Packed::VPSHUFD.with(1), Length::Xmm, other, vector),
        }
        let length = if bytes == 64 { Length::Ymm } else { Length::Xmm };
        let instruction = combination(op, self.body.lane_shift);
        self.masm.packed(instruction, length, Masking::None, vector, vector, &Rm::Reg(other));
    }

    fn finish(&mut self, kind: Kind) {
        if let Some((_, vector)) = self.reduction() {
            (0..self.lanes().ilog2())
                .for_each(|halvings| self.halve_reduction(bytes_of(self.length) >> halvings));
            let take = if kind == Kind::Long { Packed::VMOVQ_TO } else { Packed::VMOVD_TO };
            self.pair(take, Length::Xmm, vector, self.counter.0);
        }
        if self.mask_bits.is_none() {
            self.masm.vzeroupper();
        }
    }
}
