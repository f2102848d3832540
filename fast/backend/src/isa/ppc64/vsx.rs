//! Vector loops on POWER. A whole loop is one instruction to the allocator, which knows no vector register.
//!
//! A vector of the IR takes two registers' worth, one after the other. POWER8 loads and stores a register with
//! its doublewords exchanged, which no lanewise operation notices.

use ir::{Lanewise, Mapping, Step, Storage, Stream, VectorLoop};
use masm::Width::{W32, W64};
use masm::ppc64::{ADDRESS, Assembler, Cr, SPARE, VALUE, Vr, ZERO};
use masm::{AnyReg, BinaryOp, Cond, MacroAssembler, Mem, Reg, Size};

use super::{Isa, Selection};
use crate::regalloc::{Type, Value};

const REGISTER_BYTES: u32 = 16;
/// After those that the steps take, and before v20, from which on C preserves them.
const ZEROS: Vr = Vr(ir::MOST_VECTORS as u8);
const TEMPORARY: Vr = Vr(ZEROS.0 + 1);
/// They hold offsets for the instructions that take only an index.
const OFFSET_REGISTERS: [Reg; 3] = [VALUE, ADDRESS, Assembler::SCRATCH];
/// For `xxpermdi`.
const EXCHANGED: u8 = 2;

pub fn lower(l: &mut Selection, node: ir::Value, body: VectorLoop) -> Value {
    let inputs: Vec<_> =
        l.graph.inputs(node).iter().map(|&input| (l.read(input), l.graph.kind(input))).collect();
    let mut pointers = Vec::new();
    for stream in body.steps.iter().filter_map(|step| step.stream()) {
        if !pointers.iter().any(|&(other, _)| stream.moves_with(other)) {
            pointers.push((stream, l.write_early(Type::Long)));
        }
    }
    let result = l.write(l.graph.kind(node).into());
    l.emit(move |e| {
        let result = e.reg(result);
        let mut writer = Writer {
            body: &body,
            inputs: inputs.iter().map(|&(input, kind)| (e.any(input), kind)).collect(),
            vectors: body.assign_vectors().iter().map(|vector| Vr(vector.unwrap_or(0) as u8)).collect(),
            pointers: pointers.iter().map(|&(stream, pointer)| (stream, e.reg(pointer))).collect(),
            offsets: Vec::new(),
            masm: &mut e.masm,
        };
        writer.make_splats();
        writer.repeat();
        writer.reduce(result);
    });
    result.value
}

struct Writer<'a> {
    masm: &'a mut Assembler,
    body: &'a VectorLoop,
    inputs: Vec<(AnyReg, ir::Kind)>,
    /// By step.
    vectors: Vec<Vr>,
    /// Each points at the current element of its stream.
    pointers: Vec<(Stream, Reg)>,
    /// What the `OFFSET_REGISTERS` hold.
    offsets: Vec<i32>,
}

impl Writer<'_> {
    fn general(&self, input: u8) -> Reg {
        let AnyReg::General(register) = self.inputs[usize::from(input)].0 else {
            unreachable!("bounds, arrays and skews are not floating")
        };
        register
    }

    fn vector(&self, step: u8) -> Vr {
        self.vectors[usize::from(step)]
    }

    /// The bytes of a stream that one register takes.
    fn bytes(&self, stream: Stream) -> i32 {
        (REGISTER_BYTES >> self.body.lane_shift << stream.storage.size_shift()) as i32
    }

    fn make_splats(&mut self) {
        self.masm.vxor(ZEROS, ZEROS, ZEROS);
        for (&step, vector) in self.body.steps.iter().zip(self.vectors.clone()) {
            match step {
                Step::Splat(input) => match self.inputs[usize::from(input)] {
                    (AnyReg::Floating(double), ir::Kind::Double) => {
                        self.masm.xxpermdi(vector, double, double, 0)
                    }
                    (AnyReg::Floating(float), _) => {
                        self.masm.xscvdpspn(vector, float);
                        self.masm.vspltw(vector, vector, 0);
                    }
                    (AnyReg::General(integer), kind) => self.splat(vector, integer, kind),
                },
                Step::Constant(bits) => {
                    self.masm.constant(SPARE, bits);
                    self.splat(vector, SPARE, ir::Kind::Long);
                }
                Step::Reduce(_, _, start) => self.masm.vor(vector, self.vectors[usize::from(start)], ZEROS),
                _ => {}
            }
        }
    }

    fn splat(&mut self, vector: Vr, integer: Reg, kind: ir::Kind) {
        if kind == ir::Kind::Int {
            self.masm.mtvsrwa(vector, integer)
        } else {
            self.masm.mtvsrd(vector, integer)
        }
        match self.body.lane_shift {
            0 => self.masm.vspltb(vector, vector, 7),
            1 => self.masm.vsplth(vector, vector, 3),
            2 => self.masm.vspltw(vector, vector, 1),
            _ => self.masm.xxpermdi(vector, vector, vector, 0),
        }
    }

    fn repeat(&mut self) {
        let (start, end, done) = (self.general(0), self.general(1), self.masm.label());
        self.masm.subf(SPARE, start, end);
        self.masm.binary(BinaryOp::Ushr, W32, SPARE, SPARE, self.body.lanes().ilog2() as i32);
        self.masm.record();
        self.masm.bc(Cr::RECORD.holds(Cond::Eq), done);
        self.masm.mtctr(SPARE);
        for (stream, pointer) in self.pointers.clone() {
            self.masm.extend(Size::I32, pointer, start);
            if let Some(skew) = stream.skew {
                self.masm.extend(Size::I32, SPARE, self.general(skew));
                self.masm.add(pointer, pointer, SPARE);
            }
            let first = Mem::at(self.general(stream.array), stream.offset);
            self.masm.load_address(pointer, first.indexed(pointer, stream.storage.size_shift().into()));
        }
        let copies = (self.body.bytes / REGISTER_BYTES) as i32;
        for stream in self.body.steps.iter().filter_map(|step| step.stream()) {
            (0..copies).for_each(|copy| self.keep_offset(stream, copy));
        }
        self.masm.buffer().align(Assembler::LOOP_ALIGNMENT);
        let again = self.masm.here();
        (0..copies).for_each(|copy| self.steps(copy));
        for (stream, pointer) in self.pointers.clone() {
            self.masm.binary(BinaryOp::Add, W64, pointer, pointer, copies * self.bytes(stream));
        }
        self.masm.branch_on_count(false, again);
        self.masm.bind(done);
    }

    fn element(&self, stream: Stream, copy: i32) -> (Reg, i32) {
        let found = self.pointers.iter().find(|&&(other, _)| stream.moves_with(other));
        let &(leader, pointer) = found.expect("each stream has a pointer");
        (pointer, stream.offset - leader.offset + copy * self.bytes(stream))
    }

    /// The offset, if `lxv` or `stxv` can take it.
    fn short_offset(&self, stream: Stream, offset: i32) -> Option<i16> {
        let is_whole = self.masm.generation >= 9 && self.bytes(stream) == REGISTER_BYTES as i32;
        i16::try_from(offset).ok().filter(|_| is_whole && offset % 16 == 0)
    }

    fn keep_offset(&mut self, stream: Stream, copy: i32) {
        let (_, offset) = self.element(stream, copy);
        let is_needed =
            offset != 0 && self.short_offset(stream, offset).is_none() && !self.offsets.contains(&offset);
        if let Some(&register) = OFFSET_REGISTERS.get(self.offsets.len()).filter(|_| is_needed) {
            self.masm.constant(register, offset.into());
            self.offsets.push(offset);
        }
    }

    fn index_pair(&mut self, pointer: Reg, offset: i32) -> (Reg, Reg) {
        match self.offsets.iter().position(|&kept| kept == offset) {
            _ if offset == 0 => (ZERO, pointer),
            Some(position) => (pointer, OFFSET_REGISTERS[position]),
            None => (pointer, self.masm.in_register(W64, offset.into(), SPARE)),
        }
    }

    fn steps(&mut self, copy: i32) {
        for (position, &step) in self.body.steps.iter().enumerate() {
            let own = self.vectors[position];
            match step {
                Step::Splat(_) | Step::Constant(_) => {}
                Step::Load(stream) => self.load(own, stream, copy),
                Step::Store(stream, value) => self.store(self.vector(value), stream, copy),
                Step::Map(op, value) => self.map(op, own, self.vector(value)),
                Step::Combine(op, a, b) => self.combine(op, own, self.vector(a), self.vector(b)),
                Step::Reduce(op, value, _) => self.combine(op, own, own, self.vector(value)),
            }
        }
    }

    fn store(&mut self, src: Vr, stream: Stream, copy: i32) {
        let (pointer, offset) = self.element(stream, copy);
        if let Some(offset) = self.short_offset(stream, offset) {
            return self.masm.stxv(src, offset, pointer);
        }
        let (base, index) = self.index_pair(pointer, offset);
        if self.masm.generation >= 9 {
            self.masm.stxvx(src, base, index)
        } else {
            self.masm.stxvd2x(src, base, index)
        }
    }

    fn load(&mut self, dst: Vr, stream: Stream, copy: i32) {
        let (pointer, offset) = self.element(stream, copy);
        if let Some(offset) = self.short_offset(stream, offset) {
            return self.masm.lxv(dst, offset, pointer);
        }
        let (base, index) = self.index_pair(pointer, offset);
        match self.bytes(stream) {
            16 if self.masm.generation >= 9 => return self.masm.lxvx(dst, base, index),
            16 => return self.masm.lxvd2x(dst, base, index),
            8 => self.masm.lxsdx(dst, base, index),
            4 => self.masm.lxsiwzx(dst, base, index),
            _ => {
                self.masm.lhzx(SPARE, base, index);
                self.masm.mtvsrd(dst, SPARE);
            }
        }
        // The elements start at the low end of the high half, and each doubling leaves them at the low end.
        let size = stream.storage.size_shift();
        for from in size..self.body.lane_shift {
            let form = usize::from(if from == size { from } else { from + 2 });
            if matches!(stream.storage, Storage::U8 | Storage::U16) {
                let merges = [
                    Assembler::vmrghb,
                    Assembler::vmrghh,
                    Assembler::vmrghw,
                    Assembler::vmrglh,
                    Assembler::vmrglw,
                ];
                merges[form](self.masm, dst, ZEROS, dst);
            } else {
                let unpacks = [
                    Assembler::vupkhsb,
                    Assembler::vupkhsh,
                    Assembler::vupkhsw,
                    Assembler::vupklsh,
                    Assembler::vupklsw,
                ];
                unpacks[form](self.masm, dst, dst);
            }
        }
        if self.masm.generation < 9 {
            self.masm.xxpermdi(dst, dst, dst, EXCHANGED);
        }
    }

    fn combine(&mut self, op: Lanewise, dst: Vr, a: Vr, b: Vr) {
        type A = Assembler;
        type Instruction = fn(&mut A, Vr, Vr, Vr);
        let lane = usize::from(self.body.lane_shift);
        let by_width = |word: Instruction, doubleword: Instruction| if lane == 3 { doubleword } else { word };
        let instruction: Instruction = match op {
            Lanewise::Add => [A::vaddubm, A::vadduhm, A::vadduwm, A::vaddudm][lane],
            Lanewise::Sub => [A::vsububm, A::vsubuhm, A::vsubuwm, A::vsubudm][lane],
            Lanewise::And => A::vand,
            Lanewise::Or => A::vor,
            Lanewise::Xor => A::vxor,
            Lanewise::Mul if lane == 1 => |masm, dst, a, b| masm.vmladduhm(dst, a, b, ZEROS),
            Lanewise::Mul => by_width(A::vmuluwm, A::vmulld),
            Lanewise::Min => by_width(A::vminsw, A::vminsd),
            Lanewise::Max => by_width(A::vmaxsw, A::vmaxsd),
            Lanewise::Shr => by_width(A::vsraw, A::vsrad),
            Lanewise::Shl => by_width(A::vslw, A::vsld),
            Lanewise::Ushr => by_width(A::vsrw, A::vsrd),
            Lanewise::RotateLeft => by_width(A::vrlw, A::vrld),
            Lanewise::Equal => by_width(A::vcmpequw, A::vcmpequd),
            Lanewise::Less => by_width(A::vcmpgtsw, A::vcmpgtsd),
            Lanewise::FloatAdd => by_width(A::xvaddsp, A::xvadddp),
            Lanewise::FloatSub => by_width(A::xvsubsp, A::xvsubdp),
            Lanewise::FloatMul => by_width(A::xvmulsp, A::xvmuldp),
            Lanewise::FloatDiv => by_width(A::xvdivsp, A::xvdivdp),
            Lanewise::FloatEqual => by_width(A::xvcmpeqsp, A::xvcmpeqdp),
            Lanewise::FloatLess => by_width(A::xvcmpgtsp, A::xvcmpgtdp),
            Lanewise::FloatLessOrEqual => by_width(A::xvcmpgesp, A::xvcmpgedp),
        };
        let is_exchanged = matches!(op, Lanewise::Less | Lanewise::FloatLess | Lanewise::FloatLessOrEqual);
        if is_exchanged { instruction(self.masm, dst, b, a) } else { instruction(self.masm, dst, a, b) }
    }

    fn map(&mut self, op: Mapping, dst: Vr, src: Vr) {
        match (op, self.body.lane_shift) {
            (Mapping::Sqrt, 2) => self.masm.xvsqrtsp(dst, src),
            (Mapping::Sqrt, _) => self.masm.xvsqrtdp(dst, src),
            (Mapping::Floor, _) => self.masm.xvrdpim(dst, src),
            (Mapping::Ceil, _) => self.masm.xvrdpip(dst, src),
            (Mapping::Rint, _) => self.masm.xvrdpic(dst, src),
            (Mapping::ToFloating, 2) => self.masm.xvcvsxwsp(dst, src),
            (Mapping::ToFloating, _) => self.masm.xvcvsxddp(dst, src),
            (Mapping::ToInteger, 2) => self.masm.xvcvspsxws(dst, src),
            (Mapping::ToInteger, _) => self.masm.xvcvdpsxds(dst, src),
            (Mapping::FloatToDouble | Mapping::DoubleToFloat, _) => unreachable!("POWER has no {op:?}"),
        }
    }

    /// Combines the reduction with rotations of itself, until each lane has the result.
    fn reduce(&mut self, result: Reg) {
        for (&step, vector) in self.body.steps.iter().zip(self.vectors.clone()) {
            let Step::Reduce(op, ..) = step else { continue };
            for shift in self.body.lane_shift..REGISTER_BYTES.ilog2() as u8 {
                self.masm.vsldoi(TEMPORARY, vector, vector, 1 << shift);
                self.combine(op, vector, vector, TEMPORARY);
            }
            self.masm.mfvsrd(result, vector);
        }
    }
}
