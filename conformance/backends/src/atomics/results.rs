//! Runs each form on generated values: natively on x86-64, and under qemu on POWER. All cases of a target are
//! one program. A case is a single operation, so there is nothing to shrink.

use abi::body::MachineCode;
use abi::object::{CARD_DIRTY, CARD_SHIFT, REFERENCE_SHIFT};
use abi::{Symbol, Target};
use decisions::Round;
use masm::BinaryOp::Add;
use masm::Width::W64;
use masm::{MacroAssembler, Mem, Size};
use model::atomics::{Operation, Width, perform};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::form::{Base, Form, ITSELF, LOCATION};

/// A case's memory is its object, then the result and the state of the location's card.
const RESULT: usize = 32;
const CARD: usize = 40;
const CELL: usize = 48;
/// They differ in one half only, or in the bit that extension copies.
const EDGES: [i64; 9] = [0, 1, -1, 5, 0x1_0000_0005, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff, i64::MIN];

#[derive(Clone, Copy, Debug)]
struct Case {
    form: usize,
    memory: i64,
    expected: i64,
    new: i64,
    /// For the bytes around the location, and the upper half of an int argument.
    rubbish: i64,
}

/// Memory that a program is built in.
trait Space {
    fn data(&mut self, bytes: &[u8]) -> u32;
    fn code(&mut self, code: &MachineCode, resolve: impl Fn(Symbol) -> u32) -> u32;
    fn run(self, main: u32, output: u32, size: usize) -> Vec<u8>;
}

impl Space for power::Image {
    fn data(&mut self, bytes: &[u8]) -> u32 {
        self.data(bytes)
    }

    fn code(&mut self, code: &MachineCode, resolve: impl Fn(Symbol) -> u32) -> u32 {
        self.code(code, resolve)
    }

    fn run(self, main: u32, output: u32, size: usize) -> Vec<u8> {
        self.run(main, output, size)
    }
}

/// This process's own low memory.
#[derive(Default)]
struct Native {
    data: Vec<os::low::Block>,
    code: Vec<os::code::CodeBlock>,
}

impl Space for Native {
    fn data(&mut self, bytes: &[u8]) -> u32 {
        let block = self.data.push_mut(os::low::Block::new(bytes.len()).expect("low memory has room"));
        // SAFETY: the block is new, and at least this large.
        unsafe { block.as_ptr::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        block.address()
    }

    fn code(&mut self, code: &MachineCode, resolve: impl Fn(Symbol) -> u32) -> u32 {
        let block =
            self.code.push_mut(os::code::CodeBlock::new(code.bytes.len()).expect("code memory has room"));
        let mut bytes = code.bytes.clone();
        code.relocations.iter().for_each(|it| it.apply(&mut bytes, block.address(), resolve(it.symbol)));
        block.write(&bytes);
        block.address()
    }

    fn run(self, main: u32, output: u32, size: usize) -> Vec<u8> {
        // SAFETY: `main` keeps the C convention and touches only our blocks, one of which is the output.
        unsafe {
            std::mem::transmute::<usize, extern "C" fn()>(main as usize)();
            std::slice::from_raw_parts(output as usize as *const u8, size).to_vec()
        }
    }
}

/// Every form succeeds once and fails once before any is drawn at random.
fn cases(forms: &[Form], round: Round) -> Vec<Case> {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[round.seed.to_le_bytes(); 4].concat());
    let case = |index: usize| {
        let is_systematic = index < 2 * forms.len();
        let form = if is_systematic { index / 2 } else { random.next_u32() as usize % forms.len() };
        let mut value = || {
            let bits = EDGES.get(random.next_u32() as usize % 12).copied();
            forms[form].width.load(&bits.unwrap_or_else(|| random.next_u64() as i64).to_le_bytes())
        };
        let (memory, new) = (value(), value());
        let other = std::iter::repeat_with(value).find(|&other| other != memory).unwrap_or_default();
        let expected = if index.is_multiple_of(2) { memory } else { other };
        Case { form, memory, expected, new, rubbish: random.next_u64() as i64 }
    };
    (0..(round.cases as usize).max(2 * forms.len())).map(case).collect()
}

/// The object, but for its reference to itself.
fn object(case: Case, width: Width) -> Vec<u8> {
    let mut bytes = [case.rubbish.to_le_bytes(); RESULT / 8].concat();
    width.store(&mut bytes[LOCATION..], case.memory);
    bytes
}

fn execute<M: MacroAssembler>(
    mut space: impl Space,
    target: Target,
    forms: &[Form],
    codes: &[MachineCode],
    cases: &[Case],
) -> Vec<u8> {
    let cell = |&case: &Case| [object(case, forms[case.form].width), vec![0; CELL - RESULT]].concat();
    let size = CELL * cases.len();
    let cells = space.data(&cases.iter().flat_map(cell).collect::<Vec<_>>());
    let cards = space.data(&vec![0; (size >> CARD_SHIFT) + 2]).wrapping_sub(cells >> CARD_SHIFT);
    let root = space.data(&[0; 8]);
    let resolve = |symbol| if symbol == Symbol::CardTable { cards } else { root };
    let bodies: Vec<u32> = codes.iter().map(|code| space.code(code, resolve)).collect();

    let mut masm = M::new(target);
    let saved =
        || M::PRESERVED.iter().zip(1..).map(|(&register, word)| (register, Mem::at(M::FRAME, -8 * word)));
    let store = |masm: &mut M, size, address: u32, value: i64| {
        masm.constant(M::ARGUMENTS[0], address.into());
        masm.constant(M::ARGUMENTS[1], value);
        masm.store(size, Mem::at(M::ARGUMENTS[0], 0), M::ARGUMENTS[1]);
    };
    masm.enter_frame();
    masm.binary(Add, W64, M::STACK, M::STACK, -256);
    saved().for_each(|(register, mem)| masm.store(Size::U64, mem, register));
    for (case, cell) in cases.iter().zip((cells..).step_by(CELL)) {
        let (form, location) = (forms[case.form], cell + LOCATION as u32);
        let card = cards.wrapping_add(location >> CARD_SHIFT);
        store(&mut masm, Size::U32, cell + ITSELF as u32, (cell >> REFERENCE_SHIFT).into());
        store(&mut masm, Size::U64, root, cell.into());
        store(&mut masm, Size::U8, card, 0);
        let int = |value: i64| value & 0xffff_ffff | case.rubbish << 32;
        let operand = |value| if form.width == Width::Int { int(value) } else { value };
        let is_absolute = matches!(form.base, Base::Null | Base::Address);
        let (base, offset) = if is_absolute { (0, location) } else { (cell, LOCATION as u32) };
        let index = int(((LOCATION - ITSELF) / form.width.bytes()) as i64);
        let arguments = [base.into(), offset.into(), index, operand(case.expected), operand(case.new)];
        M::ARGUMENTS.iter().zip(arguments).for_each(|(&register, value)| masm.constant(register, value));
        masm.constant(M::METHOD, bodies[case.form].into());
        masm.call(M::METHOD);
        let [at_cell, mark] = [M::ARGUMENTS[0], M::ARGUMENTS[1]];
        masm.constant(at_cell, cell.into());
        masm.store(Size::U64, Mem::at(at_cell, RESULT as i32), M::RESULT);
        masm.constant(mark, card.into());
        masm.load(Size::U8, mark, Mem::at(mark, 0));
        masm.store(Size::U8, Mem::at(at_cell, CARD as i32), mark);
    }
    saved().for_each(|(register, mem)| masm.load(Size::U64, register, mem));
    masm.leave_frame();
    masm.ret();
    let main = space.code(&masm.finish().code, resolve);
    space.run(main, cells, size)
}

pub fn check(
    target: Target,
    forms: &[Form],
    codes: &[MachineCode],
    round: Round,
    count: &mut impl FnMut(&str),
) -> Result<(), String> {
    let cases = cases(forms, round);
    let cells = match (target, Target::host()) {
        (Target::Ppc64le { generation }, _) => {
            execute::<masm::ppc64::Assembler>(power::Image::new(generation), target, forms, codes, &cases)
        }
        (Target::X64(wanted), Target::X64(host)) if host >= wanted => {
            execute::<masm::x64::Assembler>(Native::default(), target, forms, codes, &cases)
        }
        _ => {
            count("NOT RUN on this processor");
            return Ok(());
        }
    };
    for (&case, cell) in cases.iter().zip(cells.chunks(CELL)) {
        let form = forms[case.form];
        let mut object = object(case, form.width);
        let effect = perform(form.operation, form.width, &mut object[LOCATION..], case.expected, case.new);
        let (result, is_marked) = (Width::Long.load(&cell[RESULT..]), cell[CARD] == CARD_DIRTY);
        let (memory, expected) = (&cell[ITSELF + 4..RESULT], &object[ITSELF + 4..]);
        let failure = if result != effect.result {
            format!("A1: it gives {result:#x}, not {:#x}", effect.result)
        } else if memory != expected {
            format!("A1: it leaves {memory:x?}, not {expected:x?}")
        } else if effect.needs_barrier && !is_marked {
            "A18: it marks no card".into()
        } else {
            let name = if form.operation == Operation::CompareAndSet { "CAS" } else { "CAE" };
            let outcome = if case.memory == case.expected { "stored" } else { "failed" };
            count(&format!("{name} {outcome}{}", if effect.needs_barrier { " with a barrier" } else { "" }));
            continue;
        };
        return Err(format!("{failure}\n{form:?}\n{case:x?}"));
    }
    Ok(())
}
