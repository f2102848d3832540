//! Just enough of a VM to run a body: a heap, a thread, stubs, and a runtime that reads frame states.

use std::cell::RefCell;
use std::sync::atomic::AtomicUsize;

use abi::body::{Location, MachineCode, OptimizedBody, OptimizedTables};
use abi::call::{Place, Shape};
use abi::object::CARD_SHIFT;
use abi::runtime::RuntimeCall;
use abi::thread::ThreadHeader;
use abi::{Kind, Symbol, Target, frame};
use masm::BinaryOp::{Add, Mul, Or};
use masm::Width::{W32, W64};
use masm::{AnyReg, MacroAssembler, Mem, Size};
use os::code::CodeBlock;
use os::low::Block;

use crate::generate::PARAMETERS;
use crate::{HEAP_SIZE, OBJECT_SIZE, OBJECTS, Outcome, canonical, observable};

#[cfg(target_arch = "x86_64")]
type Host = masm::x64::Assembler;
#[cfg(target_arch = "powerpc64")]
type Host = masm::ppc64::Assembler;

/// The body that is running on this thread.
#[derive(Default)]
struct Run {
    tables: OptimizedTables,
    code: usize,
    heap: u64,
    outcome: Outcome,
    has_faulted: bool,
    has_deoptimized: bool,
}

thread_local!(static RUN: RefCell<Run> = RefCell::default());

pub struct Machine {
    heap: Block,
    cards: Block,
    /// The callee's entry, then the root slot of object 0.
    cells: Block,
    entry: CodeBlock,
    callee: CodeBlock,
    poll: CodeBlock,
    deoptimize: CodeBlock,
    remainder: CodeBlock,
}

fn install(code: &MachineCode, resolve: impl Fn(Symbol) -> u32) -> CodeBlock {
    let (mut block, mut bytes) = (CodeBlock::new(code.bytes.len()).unwrap(), code.bytes.clone());
    for relocation in &code.relocations {
        let address =
            if relocation.symbol == Symbol::Code { block.address() } else { resolve(relocation.symbol) };
        relocation.apply(&mut bytes, block.address(), address);
    }
    block.write(&bytes);
    block
}

fn stub(write: impl FnOnce(&mut Host)) -> CodeBlock {
    let mut masm = Host::new(Target::host());
    write(&mut masm);
    masm.ret();
    install(&masm.finish().code, |symbol| unreachable!("no stub names {symbol:?}"))
}

fn call_rust(masm: &mut Host, function: *const ()) {
    masm.constant(Host::PRESERVED[0], function as i64);
    masm.call_c(Host::PRESERVED[0]);
}

/// Opens an exit frame around `inside`, and restores the registers from it.
fn with_saved_registers(masm: &mut Host, inside: impl FnOnce(&mut Host)) {
    let general = || {
        Host::GENERAL
            .iter()
            .chain([&Host::THREAD])
            .map(|&it| (it, Mem::at(Host::FRAME, frame::exit::general_register(it.0))))
    };
    let floating =
        || Host::FLOATING.iter().map(|&it| (it, Mem::at(Host::FRAME, frame::exit::floating_register(it.0))));
    masm.enter_frame();
    masm.binary(Add, W64, Host::STACK, Host::STACK, -640);
    general().for_each(|(register, mem)| masm.store(Size::U64, mem, register));
    floating().for_each(|(register, mem)| masm.float_store(W64, mem, register));
    inside(masm);
    general().for_each(|(register, mem)| masm.load(Size::U64, register, mem));
    floating().for_each(|(register, mem)| masm.float_copy(W64, register, mem));
    masm.leave_frame();
}

fn show_state(masm: &mut Host, is_leaving: bool) {
    with_saved_registers(masm, |masm| {
        masm.copy(W64, Host::ARGUMENTS[0], Host::FRAME);
        masm.constant(Host::ARGUMENTS[1], is_leaving.into());
        call_rust(masm, read_state as *const ());
    });
}

/// `extern "C" fn(thread, arguments, code)`. The result replaces the first argument.
fn entry(masm: &mut Host) {
    with_saved_registers(masm, |masm| {
        let (arguments, kept) =
            (Host::PRESERVED[0], Mem::at(Host::FRAME, frame::exit::general_register(Host::ARGUMENTS[1].0)));
        masm.copy(W64, Host::THREAD, Host::ARGUMENTS[0]);
        masm.copy(W64, arguments, Host::ARGUMENTS[1]);
        masm.copy(W64, Host::METHOD, Host::ARGUMENTS[2]);
        let shape = Shape { parameters: PARAMETERS.as_slice().into(), result: None };
        for ((kind, place), index) in shape.places(Host::ISA).zip(0..) {
            let from = Mem::at(arguments, 8 * index);
            match (place, Host::argument_register(place)) {
                (Place::Stack(word), _) => masm.store(Size::U64, Mem::at(Host::STACK, 8 * word as i32), from),
                (_, Some(AnyReg::Floating(register))) => {
                    masm.float_copy(masm::Width::of(kind), register, from)
                }
                (_, Some(AnyReg::General(register))) => masm.load(Size::U64, register, from),
                (_, None) => unreachable!("it is in a register"),
            }
        }
        masm.call(Host::METHOD);
        masm.load(Size::U64, arguments, kept);
        masm.store(Size::U64, Mem::at(arguments, 0), Host::RESULT);
    });
}

/// Folds its ten ints into one, and spoils every register and the result's upper half.
fn callee(masm: &mut Host) {
    // The caller's site is found by this stub's own return address.
    show_state(masm, false);
    masm.enter_frame();
    masm.constant(Host::RESULT, 0);
    for (_, place) in
        (Shape { parameters: [Kind::Int; 10].as_slice().into(), result: None }).places(Host::ISA)
    {
        masm.binary(Mul, W32, Host::RESULT, Host::RESULT, 3);
        let argument: masm::Operand = match place {
            Place::Stack(word) => Mem::at(Host::FRAME, frame::STACK_ARGUMENTS + 8 * word as i32).into(),
            Place::General(index) | Place::Floating(index) => Host::ARGUMENTS[index].into(),
        };
        masm.binary(Add, W32, Host::RESULT, Host::RESULT, argument);
    }
    Host::GENERAL.iter().filter(|&&it| it != Host::RESULT).for_each(|&it| masm.constant(it, 0x5a5a << 48));
    masm.binary(Or, W64, Host::RESULT, Host::RESULT, Host::ARGUMENTS[1]);
    Host::FLOATING.iter().for_each(|&it| masm.float_from_bits(W64, it, Host::RESULT));
    masm.leave_frame();
}

extern "C" fn remainder(a: f64, b: f64) -> f64 {
    a % b
}

extern "C" fn read_state(exit: usize, is_leaving: bool) {
    // SAFETY: every address is in the stub's exit frame or, by the body's tables, in the body's frame.
    let word =
        |base: usize, offset: i32| unsafe { *(base.wrapping_add_signed(offset as isize) as *const u64) };
    RUN.with_borrow_mut(|run| {
        let (fp, tables) = (word(exit, frame::CALLER_FRAME) as usize, &run.tables);
        let site = tables.site((word(exit, frame::RETURN_ADDRESS) as usize - run.code) as u32).unwrap();
        let read = |location: Location| match location {
            Location::Register(kind, number) if kind.is_floating() => {
                let bits = word(exit, frame::exit::floating_register(number));
                let is_widened = kind == Kind::Float && Host::ISA == abi::Isa::Ppc64le;
                canonical(
                    kind,
                    if is_widened { (f64::from_bits(bits) as f32).to_bits().into() } else { bits },
                )
            }
            Location::Register(kind, number) => {
                canonical(kind, word(exit, frame::exit::general_register(number)))
            }
            Location::Frame(kind, offset) => canonical(kind, word(fp, offset)),
            Location::CompressedRegister(number) => word(exit, frame::exit::general_register(number)) << 3,
            Location::CompressedFrame(offset) => (word(fp, offset) & 0xffff_ffff) << 3,
            Location::Small(bits) => bits as u64,
            Location::Constant(index) => tables.constants[index as usize],
            Location::Object(_) => run.heap,
            Location::Dead | Location::Virtual(_) => unreachable!("no program has {location:?}"),
        };
        let (state, references) = (tables.frames[site.frame as usize], tables.span(site.references));
        for &reference in references {
            assert!(read(reference) == 0 || read(reference).wrapping_sub(run.heap) < HEAP_SIZE as u64);
        }
        let slots = tables.span(state.slots).iter().map(|&slot| {
            let is_reference = matches!(
                slot,
                Location::Register(Kind::Reference, _)
                    | Location::Frame(Kind::Reference, _)
                    | Location::CompressedRegister(_)
                    | Location::CompressedFrame(_)
            );
            assert!(!is_reference || references.contains(&slot), "{slot:?} is not in the stack map");
            read(slot)
        });
        let slots = slots.collect();
        run.outcome.states.push((state.bytecode_index, slots));
        run.has_deoptimized = is_leaving;
    });
}

fn handle_fault(fault: &mut os::signal::Context) -> bool {
    RUN.with_borrow_mut(|run| {
        let found = run.tables.null_checks.iter().find(|it| run.code + it.0 as usize == fault.pc());
        // SAFETY: the body's table says that it goes on there.
        run.has_faulted = found.inspect(|it| unsafe { fault.set_pc(run.code + it.1 as usize) }).is_some();
        run.has_faulted
    })
}

impl Machine {
    pub fn new() -> Self {
        os::signal::install(handle_fault).unwrap();
        Self {
            heap: Block::new(HEAP_SIZE).unwrap(),
            cards: Block::new((HEAP_SIZE >> CARD_SHIFT) + 1).unwrap(),
            cells: Block::new(16).unwrap(),
            entry: stub(entry),
            callee: stub(callee),
            poll: stub(|masm| show_state(masm, false)),
            deoptimize: stub(|masm| {
                show_state(masm, true);
                masm.leave_frame();
            }),
            remainder: stub(|masm| {
                masm.constant(Host::SCRATCH, remainder as *const () as i64);
                masm.jump(Host::SCRATCH);
            }),
        }
    }

    pub fn heap_address(&self) -> u64 {
        self.heap.address().into()
    }

    /// Also tells whether a null check faulted. Every poll calls the runtime.
    pub fn run(&mut self, body: &OptimizedBody, contents: &[u8], arguments: &[u64]) -> (Outcome, bool) {
        let (start, first_card) = (self.heap_address(), self.heap.address() >> CARD_SHIFT);
        let code = install(&body.code, |symbol| match symbol {
            Symbol::CardTable => self.cards.address() - first_card,
            Symbol::Method(_) | Symbol::Class(_) => self.cells.address(),
            Symbol::Object(_) => self.cells.address() + 8,
            Symbol::Runtime(RuntimeCall::LoopPoll) => self.poll.address(),
            Symbol::Leaf(_) => self.remainder.address(),
            // No other runtime call is due, so one that happens ends the run and shows as a difference.
            _ => self.deoptimize.address(),
        });
        let thread = ThreadHeader {
            stack_limit: AtomicUsize::new(usize::MAX),
            allocation_top: (start as usize + OBJECTS * OBJECT_SIZE).into(),
            allocation_end: (start as usize + HEAP_SIZE).into(),
            lock_word: 0x700.into(),
            ..ThreadHeader::default()
        };
        RUN.set(Run {
            tables: body.tables.clone(),
            code: code.address() as usize,
            heap: start,
            ..Run::default()
        });
        let mut arguments = arguments.to_vec();
        // SAFETY: the blocks are ours and of these sizes, the entry stub has this signature, and the
        // generated programs touch nothing else.
        let (heap, cards) = unsafe {
            self.heap.as_ptr::<u8>().copy_from(contents.as_ptr(), HEAP_SIZE);
            self.cards.as_ptr::<u8>().write_bytes(0, self.cards.size());
            self.cells.as_ptr::<[u64; 2]>().write([self.callee.address().into(), start]);
            let entry: extern "C" fn(&ThreadHeader, *mut u64, usize) =
                std::mem::transmute(self.entry.address() as usize);
            entry(&thread, arguments.as_mut_ptr(), code.address() as usize);
            let bytes = |block: &Block| std::slice::from_raw_parts(block.as_ptr::<u8>(), block.size());
            (bytes(&self.heap), bytes(&self.cards))
        };
        // qemu would go on running the old code if the memory were used again.
        std::mem::forget(code);
        let run = RUN.take();
        let dirty_cards =
            (u64::from(first_card)..).zip(cards).filter(|it| *it.1 != 0).map(|it| it.0).collect();
        let result = (!run.has_deoptimized).then_some(arguments[0]);
        (Outcome { result, memory: observable(heap), dirty_cards, ..run.outcome }, run.has_faulted)
    }
}
