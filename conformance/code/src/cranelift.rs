//! An independent compiler: the program's tree goes to Cranelift, by way of no bytecode and none of Scorch.
//!
//! An object is a run of 8-byte words: its class, an array's length, then the fields or elements. A class is
//! a bit, and an array has the bits of all that it can hold.
//! An exception is a number in the word before the static fields, which each call is followed by a test of.

use std::cell::RefCell;

use classfile::bytecode::{BinaryOp, Condition, Unordered};
use classfile::{BasicType, Kind};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{self, AbiParam, AtomicRmwOp, InstBuilder, MemFlagsData, Signature, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch, Variable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, default_libcall_names};

use crate::Arguments;
use crate::program::*;

const LENGTH: i32 = 8;
const CONTENTS: i32 = 16;
const ANY: i64 = -1;
const FIELDS: i64 = BasicType::ALL.len() as i64;

thread_local!(static HEAP: RefCell<Vec<Vec<i64>>> = const { RefCell::new(Vec::new()) });

fn bit(class: Class) -> i64 {
    1 << class as u8
}

/// The bits of a class and its subtypes.
fn subtypes(class: Class) -> i64 {
    let children = Class::ALL.into_iter().filter(|child| child.supertypes().contains(&Some(class)));
    children.fold(bit(class), |bits, child| bits | subtypes(child))
}

fn keep(mut object: Vec<i64>) -> *mut i64 {
    let address = object.as_mut_ptr();
    HEAP.with_borrow_mut(|heap| heap.push(object));
    address
}

extern "C" fn allocate(classes: i64, length: i64) -> *mut i64 {
    keep([vec![classes, length], vec![0; length as usize]].concat())
}

extern "C" fn allocate_matrix(rows: i64, columns: i64) -> *mut i64 {
    keep(
        [ANY, rows]
            .into_iter()
            .chain((0..rows).map(|_| allocate(ANY, columns).expose_provenance() as i64))
            .collect(),
    )
}

/// # Safety
/// `object` is in the heap.
unsafe extern "C" fn clone(object: *const i64) -> *mut i64 {
    // SAFETY: its second word tells its size.
    keep(unsafe { std::slice::from_raw_parts(object, 2 + *object.add(1) as usize) }.to_vec())
}

/// A remainder is exact, so that of floats can be taken in doubles.
extern "C" fn remainder(a: f64, b: f64) -> f64 {
    a % b
}

fn type_of(kind: Kind) -> ir::Type {
    [I32, I64, F32, F64, I64][kind as usize]
}

fn signature(module: &JITModule, parameters: &[Kind], result: Kind) -> Signature {
    let mut signature = module.make_signature();
    signature.params.extend(parameters.iter().map(|&kind| AbiParam::new(type_of(kind))));
    signature.returns.push(AbiParam::new(type_of(result)));
    signature
}

pub fn run(program: &Program, calls: &[Arguments]) -> Result<Vec<String>, String> {
    let statics = allocate(0, FIELDS);
    let (module, entry) = compile(program, statics).map_err(|error| format!("{error:?}"))?;
    // SAFETY: that is the last method's signature, in the platform's convention.
    let entry: extern "C" fn(*mut i64, i32, i64, f64) -> i64 =
        unsafe { std::mem::transmute(module.get_finalized_function(entry)) };
    let outcome = |&(int, long): &Arguments| {
        let receiver = program.receivers[if int < 0 { 2 } else { int as usize % 2 }];
        let result = entry(allocate(bit(receiver), FIELDS), int, long, long as f64);
        // SAFETY: the heap still holds the object.
        match unsafe { statics.replace(0) } {
            0 => result.to_string(),
            number => Exception::ALL[number as usize - 1].class(),
        }
    };
    let outcomes = calls.iter().map(outcome).collect();
    HEAP.take();
    // SAFETY: the code is not called again.
    unsafe { module.free_memory() };
    Ok(outcomes)
}

fn compile(program: &Program, statics: *mut i64) -> Result<(JITModule, FuncId), Box<dyn std::error::Error>> {
    let mut module =
        JITModule::new(JITBuilder::with_flags(&[("opt_level", "speed")], default_libcall_names())?);
    let mut functions = Vec::new();
    for method in &program.methods {
        let mut context = module.make_context();
        context.func.signature = signature(&module, &PARAMETERS, method.result.0);
        let id = module.declare_anonymous_function(&context.func.signature)?;
        let mut scratch = FunctionBuilderContext::new();
        let mut out = FunctionBuilder::new(&mut context.func, &mut scratch);
        let (entry, unwind) = (out.create_block(), out.create_block());
        out.append_block_params_for_function_params(entry);
        out.switch_to_block(entry);
        let locals: Vec<_> = method.locals.iter().map(|ty| out.declare_var(type_of(ty.kind()))).collect();
        locals
            .iter()
            .zip(out.block_params(entry).to_vec())
            .for_each(|(&local, value)| out.def_var(local, value));
        let statics = out.ins().iconst(I64, statics.expose_provenance() as i64);
        let mut translator = Translator {
            out,
            module: &mut module,
            functions: &functions,
            locals,
            statics,
            handler: unwind,
            exits: vec![],
        };
        translator.block(&method.body);
        translator.give(&method.result.1);
        translator.out.switch_to_block(unwind);
        translator.give(&Expression::Constant(method.result.0, 0));
        translator.out.seal_all_blocks();
        translator.out.finalize(translator.module.target_config());
        module.define_function(id, &mut context)?;
        functions.push(id);
    }
    module.finalize_definitions()?;
    Ok((module, functions[functions.len() - 1]))
}

struct Translator<'a> {
    out: FunctionBuilder<'a>,
    module: &'a mut JITModule,
    functions: &'a [FuncId],
    locals: Vec<Variable>,
    statics: Value,
    /// Where an exception goes from here.
    handler: ir::Block,
    /// The ends of the enclosing loops.
    exits: Vec<ir::Block>,
}

impl Translator<'_> {
    fn go_on_in(&mut self, block: ir::Block) {
        self.out.ins().jump(block, &[]);
        self.out.switch_to_block(block);
    }

    fn jump_if(&mut self, condition: Value, target: ir::Block) {
        let next = self.out.create_block();
        self.out.ins().brif(condition, target, &[], next, &[]);
        self.out.switch_to_block(next);
    }

    fn conditional(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let (holds, end) = (self.out.create_block(), self.out.create_block());
        self.jump_if(condition, holds);
        otherwise(self);
        self.out.ins().jump(end, &[]);
        self.out.switch_to_block(holds);
        then(self);
        self.go_on_in(end);
    }

    fn choose(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let (holds, end) = (self.out.create_block(), self.out.create_block());
        self.jump_if(condition, holds);
        let value = otherwise(self);
        self.out.ins().jump(end, &[value.into()]);
        self.out.switch_to_block(holds);
        let value = then(self);
        self.out.ins().jump(end, &[value.into()]);
        self.out.switch_to_block(end);
        self.out.append_block_param(end, self.out.func.dfg.value_type(value))
    }

    fn word(&mut self, object: Value, offset: i32) -> Value {
        self.out.ins().load(I64, MemFlagsData::new(), object, offset)
    }

    fn set_exception(&mut self, exception: Option<Exception>) {
        let number = self.out.ins().iconst(I64, exception.map_or(0, |exception| exception as i64 + 1));
        self.out.ins().store(MemFlagsData::new(), number, self.statics, 0);
    }

    fn throw_if(&mut self, condition: Value, exception: Exception) {
        let throw = |t: &mut Self| {
            t.set_exception(Some(exception));
            t.jump_if(condition, t.handler);
        };
        self.conditional(condition, throw, |_| {});
    }

    fn throw_if_zero(&mut self, value: Value, exception: Exception) {
        let is_zero = self.out.ins().icmp_imm_s(IntCC::Equal, value, 0);
        self.throw_if(is_zero, exception);
    }

    /// 1 if an object is neither null nor of one of the classes, else 0.
    fn is_outside(&mut self, object: Value, classes: Value) -> Value {
        let of_object = |t: &mut Self| {
            let class = t.word(object, 0);
            let common = t.out.ins().band(class, classes);
            let is_outside = t.out.ins().icmp_imm_s(IntCC::Equal, common, 0);
            t.out.ins().uextend(I64, is_outside)
        };
        self.choose(object, of_object, |_| object)
    }

    fn class_of(&mut self, cell: Value) -> Value {
        self.throw_if_zero(cell, Exception::NullPointer);
        self.word(cell, 0)
    }

    /// Checks the length of a new array, and widens it.
    fn length(&mut self, length: Value) -> Value {
        let is_negative = self.out.ins().icmp_imm_s(IntCC::SignedLessThan, length, 0);
        self.throw_if(is_negative, Exception::NegativeArraySize);
        self.out.ins().sextend(I64, length)
    }

    fn check_store(&mut self, array: Value, object: Value) {
        let accepted = self.word(array, 0);
        let is_refused = self.is_outside(object, accepted);
        self.throw_if(is_refused, Exception::ArrayStore);
    }

    /// Copies word by word, from a clone so that the spans may overlap.
    fn copy(&mut self, [source, from, destination, to, count]: [Value; 5]) {
        let source = self.call_rust(clone as _, Kind::Long, [source]);
        // As unsigned numbers, negative ones are too large.
        let count = self.out.ins().uextend(I64, count);
        let [from, to] = [(source, from), (destination, to)].map(|(array, start)| {
            let (start, length) = (self.out.ins().uextend(I64, start), self.word(array, LENGTH));
            let end = self.out.ins().iadd(start, count);
            let is_outside = self.out.ins().icmp(IntCC::UnsignedGreaterThan, end, length);
            self.throw_if(is_outside, Exception::ArrayIndexOutOfBounds);
            let offset = self.out.ins().imul_imm_s(start, 8);
            self.out.ins().iadd(array, offset)
        });
        let [top, end] = [(); 2].map(|()| self.out.create_block());
        let (zero, size) = (self.out.ins().iconst(I64, 0), self.out.ins().imul_imm_s(count, 8));
        self.out.ins().jump(top, &[zero.into()]);
        self.out.switch_to_block(top);
        let offset = self.out.append_block_param(top, I64);
        let is_done = self.out.ins().icmp(IntCC::Equal, offset, size);
        self.jump_if(is_done, end);
        let [from, to] = [from, to].map(|start| self.out.ins().iadd(start, offset));
        let (element, accepted) = (self.word(from, CONTENTS), self.word(destination, 0));
        let is_choosy = self.out.ins().icmp_imm_s(IntCC::NotEqual, accepted, ANY);
        self.conditional(is_choosy, |t| t.check_store(destination, element), |_| {});
        self.out.ins().store(MemFlagsData::new(), element, to, CONTENTS);
        let next = self.out.ins().iadd_imm_s(offset, 8);
        self.out.ins().jump(top, &[next.into()]);
        self.out.switch_to_block(end);
    }

    fn give(&mut self, result: &Expression) {
        let result = self.value(result);
        self.out.ins().return_(&[result]);
    }

    fn test(&mut self, Test(_, condition, operands): &Test) -> Value {
        let [a, b] = self.values(operands);
        let condition = match condition {
            Condition::Eq => IntCC::Equal,
            Condition::Ne => IntCC::NotEqual,
            Condition::Lt => IntCC::SignedLessThan,
            Condition::Ge => IntCC::SignedGreaterThanOrEqual,
            Condition::Gt => IntCC::SignedGreaterThan,
            Condition::Le => IntCC::SignedLessThanOrEqual,
        };
        self.out.ins().icmp(condition, a, b)
    }

    fn block(&mut self, block: &Block) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        let end = self.out.create_block();
        match statement {
            Statement::Write(place, value) => _ = self.access(place, Some(value)),
            Statement::If(test, then, otherwise) => {
                let condition = self.test(test);
                self.conditional(condition, |t| t.block(then), |t| t.block(otherwise));
            }
            Statement::Switch(key, cases, default) => {
                let blocks: Vec<_> = (0..=cases.len()).map(|_| self.out.create_block()).collect();
                let (key, mut switch) = (self.value(key), Switch::new());
                cases
                    .iter()
                    .zip(&blocks)
                    .for_each(|(case, &block)| switch.set_entry((case.0 as u32).into(), block));
                switch.emit(&mut self.out, key, blocks[cases.len()]);
                for (index, (_, block, ends)) in cases.iter().enumerate() {
                    self.out.switch_to_block(blocks[index]);
                    self.block(block);
                    self.out.ins().jump(if *ends { end } else { blocks[index + 1] }, &[]);
                }
                self.out.switch_to_block(blocks[cases.len()]);
                self.block(default);
            }
            Statement::Loop { test, side_entry, first, second, counter, step } => {
                let [top, body, middle] = [(); 3].map(|()| self.out.create_block());
                if let Some(test) = side_entry {
                    let condition = self.test(test);
                    self.jump_if(condition, middle);
                }
                self.go_on_in(top);
                let condition = self.test(test);
                self.out.ins().brif(condition, body, &[], end, &[]);
                self.out.switch_to_block(body);
                self.exits.push(end);
                self.block(first);
                self.go_on_in(middle);
                self.block(second);
                self.exits.pop();
                let old = self.out.use_var(self.locals[*counter]);
                let new = self.out.ins().iadd_imm_s(old, i64::from(*step));
                self.out.def_var(self.locals[*counter], new);
                self.out.ins().jump(top, &[]);
                return self.out.switch_to_block(end);
            }
            Statement::Break(test) => {
                let condition = self.test(test);
                self.jump_if(condition, *self.exits.last().expect("it is in a loop"));
            }
            Statement::Try(body, caught, handler) => {
                let catch = self.out.create_block();
                let outer = std::mem::replace(&mut self.handler, catch);
                self.block(body);
                self.handler = outer;
                self.out.ins().jump(end, &[]);
                self.out.switch_to_block(catch);
                if let Some(caught) = caught {
                    let thrown = self.word(self.statics, 0);
                    let is_other = self.out.ins().icmp_imm_s(IntCC::NotEqual, thrown, *caught as i64 + 1);
                    self.jump_if(is_other, outer);
                }
                self.set_exception(None);
                self.block(handler);
            }
            Statement::ThrowIf(test) => {
                let condition = self.test(test);
                self.throw_if(condition, Exception::IllegalState);
            }
            Statement::Synchronized(lock, body) => {
                let lock = self.out.use_var(self.locals[*lock]);
                self.throw_if_zero(lock, Exception::NullPointer);
                self.block(body);
            }
            Statement::Copy(operands) => {
                let operands = self.values(operands);
                self.copy(operands);
            }
            Statement::ReturnIf(test, result) => {
                let (condition, leave) = (self.test(test), self.out.create_block());
                self.out.ins().brif(condition, leave, &[], end, &[]);
                self.out.switch_to_block(leave);
                self.give(result);
                return self.out.switch_to_block(end);
            }
        }
        self.go_on_in(end);
    }

    /// Stores the value in a place, or without one loads from it.
    fn access(&mut self, place: &Place, stored: Option<&Expression>) -> Value {
        let (ty, base, index) = match place {
            Place::Local(local) => {
                if let Some(value) = stored.map(|value| self.value(value)) {
                    self.out.def_var(self.locals[*local], value);
                }
                return self.out.use_var(self.locals[*local]);
            }
            Place::Static(ty) => (*ty, self.statics, None),
            Place::Field(ty, cell) => (*ty, self.value(cell), None),
            Place::Element(ty, operands) => (*ty, self.value(&operands[0]), Some(self.value(&operands[1]))),
        };
        let stored = stored.map(|value| self.value(value));
        self.throw_if_zero(base, Exception::NullPointer);
        let address = match index {
            None => self.out.ins().iadd_imm_s(base, 8 * ty as i64),
            Some(index) => {
                let (index, length) = (self.out.ins().sextend(I64, index), self.word(base, LENGTH));
                let is_outside = self.out.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, index, length);
                self.throw_if(is_outside, Exception::ArrayIndexOutOfBounds);
                if let (Some(cell), BasicType::Reference) = (stored, ty) {
                    self.check_store(base, cell);
                }
                let offset = self.out.ins().imul_imm_s(index, 8);
                self.out.ins().iadd(base, offset)
            }
        };
        if let Some(value) = stored {
            let value = self.narrow(ty, value);
            self.out.ins().store(MemFlagsData::new(), value, address, CONTENTS);
        }
        self.out.ins().load(type_of(ty.kind()), MemFlagsData::new(), address, CONTENTS)
    }

    fn narrow(&mut self, ty: BasicType, value: Value) -> Value {
        let narrow = match ty {
            BasicType::Boolean => return self.out.ins().band_imm_s(value, 1),
            BasicType::Char => return self.out.ins().band_imm_s(value, 0xffff),
            BasicType::Byte => self.out.ins().ireduce(I8, value),
            BasicType::Short => self.out.ins().ireduce(I16, value),
            _ => return value,
        };
        self.out.ins().sextend(I32, narrow)
    }

    fn call_rust<const N: usize>(&mut self, function: *const (), kind: Kind, arguments: [Value; N]) -> Value {
        let signature = self.out.import_signature(signature(self.module, &[kind; N], kind));
        let address = self.out.ins().iconst(I64, function.expose_provenance() as i64);
        let call = self.out.ins().call_indirect(signature, address, &arguments);
        self.out.inst_results(call)[0]
    }

    fn allocate(&mut self, classes: i64, length: Value) -> Value {
        let classes = self.out.ins().iconst(I64, classes);
        self.call_rust(allocate as _, Kind::Long, [classes, length])
    }

    fn library(&mut self, function: Function, kind: Kind, operands: &[Value]) -> Value {
        let (a, b, result) = (operands[0], operands[operands.len() - 1], function.signature(kind).1);
        let ins = self.out.ins();
        let count = match function {
            Function::Min => return if kind.is_floating() { ins.fmin(a, b) } else { ins.smin(a, b) },
            Function::Max => return if kind.is_floating() { ins.fmax(a, b) } else { ins.smax(a, b) },
            Function::Abs => return if kind.is_floating() { ins.fabs(a) } else { ins.iabs(a) },
            Function::MultiplyHigh => return ins.smulhi(a, b),
            Function::Sqrt => return ins.sqrt(a),
            Function::Floor => return ins.floor(a),
            Function::Ceil => return ins.ceil(a),
            Function::Rint => return ins.nearest(a),
            Function::ReverseBytes => return ins.bswap(a),
            Function::RotateLeft => return ins.rotl(a, b),
            Function::RotateRight => return ins.rotr(a, b),
            Function::LongBitsToDouble | Function::IntBitsToFloat => {
                return ins.bitcast(type_of(result), MemFlagsData::new(), a);
            }
            Function::DoubleToLongBits | Function::FloatToIntBits => {
                let (is_nan, ty) = (ins.fcmp(FloatCC::Unordered, a, a), type_of(result));
                let nan: i64 = if ty == I64 { 0x7ff8 << 48 } else { 0x7fc0 << 16 };
                return self.choose(
                    is_nan,
                    |t| t.out.ins().iconst(ty, nan),
                    |t| t.out.ins().bitcast(ty, MemFlagsData::new(), a),
                );
            }
            Function::NumberOfLeadingZeros => ins.clz(a),
            Function::NumberOfTrailingZeros => ins.ctz(a),
            Function::BitCount => ins.popcnt(a),
        };
        self.convert(kind, Kind::Int, count)
    }

    fn call(&mut self, method: usize, arguments: &[Value]) -> Value {
        let callee = self.module.declare_func_in_func(self.functions[method], self.out.func);
        let call = self.out.ins().call(callee, arguments);
        let thrown = self.word(self.statics, 0);
        self.jump_if(thrown, self.handler);
        self.out.inst_results(call)[0]
    }

    fn convert(&mut self, from: Kind, to: Kind, value: Value) -> Value {
        let ins = self.out.ins();
        match (from, to) {
            _ if from == to => value,
            (Kind::Int, Kind::Long) => ins.sextend(I64, value),
            (Kind::Long, Kind::Int) => ins.ireduce(I32, value),
            (Kind::Float, Kind::Double) => ins.fpromote(F64, value),
            (Kind::Double, Kind::Float) => ins.fdemote(F32, value),
            (Kind::Int | Kind::Long, _) => ins.fcvt_from_sint(type_of(to), value),
            _ => ins.fcvt_to_sint_sat(type_of(to), value),
        }
    }

    fn binary(&mut self, kind: Kind, op: BinaryOp, a: Value, b: Value) -> Value {
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) && !kind.is_floating() {
            self.throw_if_zero(b, Exception::Arithmetic);
        }
        let ins = self.out.ins();
        match (op, kind.is_floating()) {
            (BinaryOp::Add, true) => ins.fadd(a, b),
            (BinaryOp::Sub, true) => ins.fsub(a, b),
            (BinaryOp::Mul, true) => ins.fmul(a, b),
            (BinaryOp::Div, true) => ins.fdiv(a, b),
            (_, true) => {
                let operands = [a, b].map(|operand| self.convert(kind, Kind::Double, operand));
                let rest = self.call_rust(remainder as _, Kind::Double, operands);
                self.convert(Kind::Double, kind, rest)
            }
            (BinaryOp::Add, _) => ins.iadd(a, b),
            (BinaryOp::Sub, _) => ins.isub(a, b),
            (BinaryOp::Mul, _) => ins.imul(a, b),
            // Cranelift's division traps where Java's overflows.
            (BinaryOp::Div, _) => {
                let is_ordinary = ins.iadd_imm_s(b, 1);
                self.choose(is_ordinary, |t| t.out.ins().sdiv(a, b), |t| t.out.ins().ineg(a))
            }
            (BinaryOp::Rem, _) => ins.srem(a, b),
            (BinaryOp::Shl, _) => ins.ishl(a, b),
            (BinaryOp::Shr, _) => ins.sshr(a, b),
            (BinaryOp::Ushr, _) => ins.ushr(a, b),
            (BinaryOp::And, _) => ins.band(a, b),
            (BinaryOp::Or, _) => ins.bor(a, b),
            (BinaryOp::Xor, _) => ins.bxor(a, b),
        }
    }

    fn values<const N: usize>(&mut self, values: &[Expression; N]) -> [Value; N] {
        values.each_ref().map(|value| self.value(value))
    }

    fn value(&mut self, value: &Expression) -> Value {
        match value {
            &Expression::Constant(kind, bits) => match kind {
                Kind::Int => self.out.ins().iconst(I32, i64::from(bits as u32)),
                Kind::Long | Kind::Reference => self.out.ins().iconst(I64, bits),
                Kind::Float => self.out.ins().f32const(f32::from_bits(bits as u32)),
                Kind::Double => self.out.ins().f64const(f64::from_bits(bits as u64)),
            },
            Expression::Read(place) => self.access(place, None),
            Expression::Binary(kind, op, operands) => {
                let [a, b] = self.values(operands);
                self.binary(*kind, *op, a, b)
            }
            Expression::Negate(kind, operand) => {
                let operand = self.value(operand);
                if kind.is_floating() { self.out.ins().fneg(operand) } else { self.out.ins().ineg(operand) }
            }
            Expression::Convert(from, to, operand) => {
                let operand = self.value(operand);
                let wide = self.convert(*from, to.kind(), operand);
                self.narrow(*to, wide)
            }
            Expression::Compare(kind, unordered, operands) => {
                let [a, b] = self.values(operands);
                let [greater, less] =
                    [(a, b, Unordered::Greater), (b, a, Unordered::Less)].map(|(a, b, side)| {
                        let holds = match kind {
                            Kind::Long => self.out.ins().icmp(IntCC::SignedGreaterThan, a, b),
                            _ if side == *unordered => {
                                self.out.ins().fcmp(FloatCC::UnorderedOrGreaterThan, a, b)
                            }
                            _ => self.out.ins().fcmp(FloatCC::GreaterThan, a, b),
                        };
                        self.out.ins().uextend(I32, holds)
                    });
                self.out.ins().isub(greater, less)
            }
            Expression::Library(function, kind, operands) => {
                let operands: Vec<_> = operands.iter().map(|operand| self.value(operand)).collect();
                self.library(*function, *kind, &operands)
            }
            Expression::Choose(test, values) => {
                let condition = self.test(test);
                self.choose(condition, |t| t.value(&values[0]), |t| t.value(&values[1]))
            }
            Expression::New(class) => {
                let fields = self.out.ins().iconst(I64, FIELDS);
                self.allocate(bit(*class), fields)
            }
            Expression::NewArray(element, class, length) => {
                let length = self.value(length);
                let length = self.length(length);
                self.allocate(if *element == BasicType::Reference { subtypes(*class) } else { ANY }, length)
            }
            Expression::NewMatrix(_, lengths) => {
                let lengths = self.values(lengths).map(|length| self.length(length));
                self.call_rust(allocate_matrix as _, Kind::Long, lengths)
            }
            Expression::Clone(_, array) => {
                let array = self.value(array);
                self.call_rust(clone as _, Kind::Long, [array])
            }
            Expression::Length(array) => {
                let array = self.value(array);
                self.out.ins().load(I32, MemFlagsData::new(), array, LENGTH)
            }
            Expression::Cast { class, cell, .. } => {
                let (cell, classes) = (self.value(cell), self.out.ins().iconst(I64, subtypes(*class)));
                let is_outside = self.is_outside(cell, classes);
                self.throw_if(is_outside, Exception::ClassCast);
                cell
            }
            Expression::IsInstance { class, cell, .. } => {
                let (cell, others) = (self.value(cell), self.out.ins().iconst(I64, !subtypes(*class)));
                let is_instance = self.is_outside(cell, others);
                self.out.ins().ireduce(I32, is_instance)
            }
            Expression::ClassOf(cell) => {
                let cell = self.value(cell);
                self.class_of(cell)
            }
            Expression::Mirror(class) => self.out.ins().iconst(I64, bit(*class)),
            Expression::Call(0, route, arguments) => {
                let arguments = self.values(arguments);
                let class = self.class_of(arguments[0]);
                let [is_marked, is_sub, is_twin] = [Class::Mark, Class::Sub, Class::Twin]
                    .map(|wanted| self.out.ins().band_imm_s(class, subtypes(wanted)));
                if *route == Route::Default {
                    self.throw_if_zero(is_marked, Exception::IncompatibleClassChange);
                }
                let other =
                    |t: &mut Self| t.choose(is_twin, |t| t.call(2, &arguments), |t| t.call(0, &arguments));
                self.choose(is_sub, |t| t.call(1, &arguments), other)
            }
            Expression::Call(method, _, arguments) => {
                let arguments = self.values(arguments);
                self.call(*method, &arguments)
            }
            Expression::Atomic(update, field, operands) => {
                let cell = self.value(&operands[0]);
                self.throw_if_zero(cell, Exception::NullPointer);
                let values: Vec<_> = operands[1..].iter().map(|operand| self.value(operand)).collect();
                let address = self.out.ins().iadd_imm_s(cell, i64::from(CONTENTS) + 8 * *field as i64);
                if let [value] = values[..] {
                    let op = if *update == Update::GetAndAdd { AtomicRmwOp::Add } else { AtomicRmwOp::Xchg };
                    return self.out.ins().atomic_rmw(
                        type_of(field.kind()),
                        MemFlagsData::new(),
                        op,
                        address,
                        value,
                    );
                }
                let witness = self.out.ins().atomic_cas(MemFlagsData::new(), address, values[0], values[1]);
                let has_stored = self.out.ins().icmp(IntCC::Equal, witness, values[0]);
                if *update == Update::CompareAndSet {
                    self.out.ins().uextend(I32, has_stored)
                } else {
                    witness
                }
            }
        }
    }
}
