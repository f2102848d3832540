//! Just enough of a VM to run one method in any tier. Each run has a page of its own, laid out as below.

use std::collections::BTreeMap;
use std::ops::Range;

use abi::body::MachineCode;
use abi::link::Dispatch;
use abi::object::{ARRAY_ELEMENTS, ARRAY_LENGTH, CARD_SHIFT};
use abi::question::Oracle;
use abi::{MethodId, Symbol, call, class, link, method, thread};
use baseline::{ShapeStub, SharedLayout, Shortcut};
use masm::ppc64::Assembler;
use masm::{MacroAssembler, Mem, Reg, Sequences, Size};
use model::memory::Fence;
use scorch_power::Image;

use super::judge::{Duty, Place};
use super::trace::{self, Site, Step, Tracer};
use crate::world::{FIELD_OFFSET, UNSAFE, World};

const THREAD: u32 = 0;
const METHOD: u32 = 256;
const CALLEE: u32 = 320;
const ARRAY: u32 = 384;
/// The receiver, and the class's mirror too.
const OBJECT: u32 = 512;
pub const CLASS: u32 = 1024;
const LINK_TABLE: u32 = 1280;
pub const CALL_LINK: u32 = 2048;
/// Holds the object's address.
pub const ROOT: u32 = 2112;
const ENTRY_CALL: u32 = 2176;
const MONITOR: u32 = 2496;
const BYTECODE: u32 = 2560;
const PROFILE: u32 = 2816;
const BUFFER: u32 = 3072;
const SIZE: u32 = 4096;

pub const fn word(start: u32, offset: i32) -> Place {
    start + offset as u32..start + offset as u32 + 1
}

/// The elements of the `int[]` that each method is given.
pub const MARKS: Place = ARRAY + ARRAY_ELEMENTS as u32..OBJECT;
pub const FIELD: Place = word(OBJECT, FIELD_OFFSET);
pub const LOCK: Place = word(OBJECT, abi::object::LOCK);
pub const MONITOR_STATE: Place = word(MONITOR, abi::object::monitor::STATE);
pub const LINKS: Place = LINK_TABLE..CALL_LINK;
pub const ENTRY: Place = word(METHOD, method::ENTRY);
pub const CODE: Place = word(METHOD, method::CODE);
pub const NEW_HEADER: Place = word(BUFFER, 0);
pub const NEW_LENGTH: Place = word(BUFFER, ARRAY_LENGTH);
pub const NEW_FIELD: Place = word(BUFFER, FIELD_OFFSET);
/// What the stand-in for the runtime's Rust stores to.
pub const MADE_BY_RUNTIME: Place = word(THREAD, thread::OBJECT);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tier {
    Interpreter,
    Cold,
    Optimizer,
    /// The method is native, with a shortcut if it has one.
    Native,
    /// The runtime calls a method that only makes a mark.
    Entry,
}

/// What every entry of the link table holds.
#[derive(Clone, Copy, Debug, Default)]
pub enum Link {
    /// For `ldc` and the instructions that name a class.
    #[default]
    Class,
    Field(u32),
    /// With this opcode.
    Call(u8),
}

pub struct Case {
    pub name: String,
    pub tier: Tier,
    /// Its first method runs: on the object, with the marks, the object and the field's offset as arguments.
    /// A native one is not given the marks.
    pub world: World,
    pub link: Link,
    /// What the field holds at first.
    pub field: u8,
    /// Whether the object has an inflated monitor.
    pub is_inflated: bool,
    pub duties: Vec<Duty>,
}

pub struct Run {
    pub name: String,
    pub duties: Vec<Duty>,
    pub steps: Vec<Step>,
    page: u32,
    cards: u32,
}

impl Run {
    pub fn addresses(&self, place: &Place) -> Range<u64> {
        (self.page + place.start).into()..(self.page + place.end).into()
    }

    pub fn card(&self, place: &Place) -> u64 {
        (self.cards + ((self.page + place.start) >> CARD_SHIFT)).into()
    }
}

pub struct Record {
    pub runs: Vec<Run>,
    /// Every fence that was emitted, whether or not it ran, with the name of its code.
    pub fences: BTreeMap<Site, (Fence, String)>,
}

struct Machine {
    image: Image,
    shared: u32,
    layout: SharedLayout,
    cards: u32,
    /// Stands for each function of the runtime, and for native methods.
    runtime: u32,
    /// A method that only makes a mark.
    callee: u32,
    /// Distinct codes before relocation, with their names.
    codes: Vec<(Vec<u8>, String)>,
    /// By address.
    installed: BTreeMap<u32, usize>,
}

fn leaf(image: &mut Image, base: Reg, place: Place) -> MachineCode {
    let mut masm = Assembler::new(image.target());
    masm.store(Size::U32, Mem::at(base, place.start as i32), 0);
    masm.ret();
    masm.finish().code
}

impl Machine {
    fn new(generation: u8) -> Self {
        let mut image = Image::new(generation);
        let shared = baseline::shared_code(image.target());
        let table = image.data(&[0; 1 << 15]);
        let codes = [
            leaf(&mut image, Assembler::ARGUMENTS[0], MADE_BY_RUNTIME),
            leaf(&mut image, Assembler::THREAD, MARKS),
        ];
        let (cards, layout, installed) = (table - (table >> CARD_SHIFT), shared.layout, BTreeMap::new());
        let mut this =
            Self { image, shared: 0, layout, cards, runtime: 0, callee: 0, codes: Vec::new(), installed };
        [this.runtime, this.callee] = codes.map(|code| this.install(&code, "a stand-in", 0));
        this.shared = this.image.next_address();
        this.install(&shared.code, "the interpreter and stubs", 0);
        this
    }

    fn install(&mut self, code: &MachineCode, name: &str, page: u32) -> u32 {
        let address = self.image.code(code, |symbol| match symbol {
            Symbol::Runtime(call) => self.shared + self.layout.runtime(call),
            Symbol::Stub(number) => self.shared + self.layout.stub(number),
            Symbol::RuntimeHandler(_) | Symbol::Leaf(_) => self.runtime,
            Symbol::CardTable => self.cards,
            Symbol::Class(_) | Symbol::PrimitiveArray(_) => page + CLASS,
            Symbol::Method(MethodId::ROOT) => page + METHOD,
            Symbol::Method(_) => page + CALLEE,
            Symbol::Object(_) | Symbol::SharedExceptions => page + ROOT,
            Symbol::Links(_) | Symbol::CallSite(..) => page + LINK_TABLE,
            Symbol::Profile => page + PROFILE,
            Symbol::Code => unreachable!("the image knows where code is"),
        });
        let number = self.codes.iter().position(|known| known.0 == code.bytes).unwrap_or_else(|| {
            self.codes.push((code.bytes.clone(), name.into()));
            self.codes.len() - 1
        });
        self.installed.insert(address, number);
        address
    }

    /// Answers the page.
    fn prepare(&mut self, case: &mut Case) -> u32 {
        let (target, page) = (self.image.target(), self.image.data(&[0; SIZE as usize]));
        let facts = case.world.method(MethodId::ROOT);
        let declared = facts.image.method(0);
        let stub = |stub| baseline::shape_stub(target, &facts.shape, stub);
        let code = match case.tier {
            Tier::Interpreter | Tier::Entry => stub(ShapeStub::InterpreterEntry),
            Tier::Cold => baseline::compile(target, &mut case.world).0.code,
            Tier::Optimizer => case.world.optimize(target).code,
            Tier::Native => stub(ShapeStub::NativeEntry(Shortcut::find(
                UNSAFE.as_bytes(),
                declared.name(),
                declared.descriptor(),
            ))),
        };
        let entry = self.install(&code, &case.name, page);
        let receiver_only = abi::call::Shape { parameters: [abi::Kind::Reference][..].into(), result: None };
        let call_stub = baseline::shape_stub(target, &receiver_only, ShapeStub::InterpreterCall);
        let call_stub = self.install(&call_stub, "a call stub", page);

        let (bytecode, image) = (declared.code().map(|code| code.bytes()), &mut self.image);
        image.write(page + BYTECODE, bytecode.unwrap_or_default());
        let (opcode, [low, high]) = match case.link {
            Link::Class => (0, [page + ROOT, page + CLASS]),
            Link::Field(bits) => {
                (0, [bits | (FIELD_OFFSET as u32) << link::field::OFFSET_SHIFT, page + ROOT])
            }
            Link::Call(opcode) => (opcode, [page + CALL_LINK; 2]),
        };
        for entry in LINKS.step_by(8) {
            image.write(page + entry, [low, high].map(u32::to_le_bytes).as_flattened());
        }
        let final_fields = if declared.is_constructor() { link::field::PUT_FINAL_FIELD } else { 0 };
        let words = [
            (THREAD, thread::ALLOCATION_TOP, page + BUFFER),
            (THREAD, thread::ALLOCATION_END, page + SIZE),
            (THREAD, thread::LOCK_WORD, 0x700),
            (METHOD, method::ENTRY, entry),
            (METHOD, method::CODE, if bytecode.is_some() { page + BYTECODE } else { self.runtime }),
            (METHOD, method::CLASS, page + CLASS),
            (METHOD, method::LINKS, page + LINK_TABLE),
            (METHOD, method::INVOCATIONS_LEFT, 1000),
            (METHOD, method::MAX_LOCALS, 16),
            (METHOD, method::MAX_STACK, 16),
            (METHOD, method::ACCESS_FLAGS, declared.flags().bits().into()),
            (METHOD, method::PUT_FIELD_MASK, link::field::PUT_FIELD | final_fields),
            (CALLEE, method::ENTRY, self.callee),
            (ARRAY, ARRAY_LENGTH, 8),
            (OBJECT, abi::object::CLASS, page + CLASS),
            (
                OBJECT,
                abi::object::LOCK,
                u32::from(case.is_inflated) * ((page + MONITOR) | abi::object::lock::INFLATED),
            ),
            (OBJECT, FIELD_OFFSET, case.field.into()),
            (CLASS, class::DISPLAY_OFFSET, class::DISPLAY as u32),
            (CLASS, class::STATE, class::INITIALIZED.into()),
            (CLASS, class::DISPLAY, page + CLASS),
            (CLASS, class::ALLOCATION_SIZE, 32),
            (CLASS, class::ARRAY_CLASS, page + CLASS),
            (CALL_LINK, link::CALL_OPCODE, opcode.into()),
            (CALL_LINK, link::CALL_DISPATCH, Dispatch::Direct as u32),
            (CALL_LINK, link::CALL_ARGUMENT_SLOTS, 1),
            (CALL_LINK, link::CALL_METHOD, page + CALLEE),
            (CALL_LINK, link::CALL_STUB, call_stub),
            (ROOT, 0, page + OBJECT),
            (ENTRY_CALL, call::ENTRY_METHOD, page + CALLEE),
        ];
        // Without its upper zeros, a value fits a narrow field too.
        for (start, offset, value) in words {
            let length = 4 - value.leading_zeros() as usize / 8;
            image.write(page + word(start, offset).start, &value.to_le_bytes()[..length]);
        }
        page
    }

    fn call(&self, masm: &mut Assembler, tier: Tier, page: u32) {
        let store = |masm: &mut Assembler, place: Place| {
            masm.store(Size::U32, Assembler::thread(place.start as i32), 0)
        };
        let (object, offset) = (page + OBJECT, FIELD_OFFSET as u32);
        let arguments = match tier {
            Tier::Native => [object, object, offset, 0, object],
            Tier::Entry => [page + THREAD, page + ENTRY_CALL, 0, 0, 0],
            _ => [object, page + ARRAY, object, offset, 0],
        };
        // The thread register tells the runs apart, so it gets its value at once.
        masm.constant(Assembler::SCRATCH, page.into());
        masm.mr(Assembler::THREAD, Assembler::SCRATCH);
        Assembler::ARGUMENTS
            .iter()
            .zip(arguments)
            .for_each(|(&register, value)| masm.constant(register, value.into()));
        store(masm, MARKS);
        if tier == Tier::Entry {
            store(masm, MADE_BY_RUNTIME);
            masm.constant(Assembler::METHOD, (self.shared + self.layout.entry).into());
            masm.call_c(Assembler::METHOD);
        } else {
            masm.constant(Assembler::METHOD, (page + METHOD).into());
            masm.call(Assembler::method_entry());
        }
        store(masm, MARKS);
    }
}

pub fn run(generation: u8, cases: Vec<Case>) -> Record {
    let mut machine = Machine::new(generation);
    let (mut masm, mut runs) = (Assembler::new(machine.image.target()), Vec::new());
    masm.enter_frame();
    for mut case in cases {
        let page = machine.prepare(&mut case);
        machine.call(&mut masm, case.tier, page);
        runs.push(Run {
            name: case.name,
            duties: case.duties,
            steps: Vec::new(),
            page,
            cards: machine.cards,
        });
    }
    masm.constant(Assembler::THREAD, 0);
    masm.leave_frame();
    masm.ret();
    let main = machine.install(&masm.finish().code, "the caller", 0);

    let Machine { image, codes, installed, .. } = machine;
    let listing = image.listing(&Vec::from_iter(
        installed.iter().map(|(&start, &code)| start..start + codes[code].0.len() as u32),
    ));
    let site = |pc: u32| {
        let (start, &code) = installed.range(..=pc).next_back().expect("it is in some code");
        Site { code, offset: pc - start }
    };
    let fences = listing.iter().filter_map(|(&pc, instruction)| {
        Some((site(pc), (trace::fence(instruction)?, codes[site(pc).code].1.clone())))
    });
    let fences = fences.collect();
    let states = image.trace(main);
    let thread = |registers: &[u64; 32]| registers[usize::from(Assembler::THREAD.0)];
    for states in states.chunk_by(|a, b| thread(&a.1) == thread(&b.1)) {
        if let Some(run) = runs.iter_mut().find(|run| u64::from(run.page) == thread(&states[0].1)) {
            let mut tracer = Tracer::default();
            states.iter().for_each(|(pc, registers)| tracer.step(site(*pc), &listing[pc], registers));
            run.steps = tracer.steps;
        }
    }
    Record { runs, fences }
}
