//! Runs the foreign linker's stubs against functions that rustc has compiled. It needs no JDK, so it also runs on
//! POWER: `ci/power --cargo test -p scorch-baseline --test linker`.

use std::cell::Cell;
use std::mem::{offset_of, transmute};

use abi::Kind::{Double, Float, Int, Long, Reference};
use abi::body::MachineCode;
use abi::call::{EntryCall, Place, Shape};
use abi::method::MethodHeader;
use abi::thread::ThreadHeader;
use abi::{Isa, Kind, Symbol, Target};
use os::code::CodeBlock;
use scorch_baseline::{Signature, Storage, Transition, downcall, shared_code, upcall_adapter, upcall_entry};

const IS_POWER: bool = matches!(Isa::HOST, Isa::Ppc64le);

/// Only the code's own addresses are filled in.
fn install(code: &MachineCode) -> CodeBlock {
    let (mut block, mut bytes) = (CodeBlock::new(code.bytes.len()).unwrap(), code.bytes.clone());
    let own = code.relocations.iter().filter(|relocation| relocation.symbol == Symbol::Code);
    own.for_each(|relocation| relocation.apply(&mut bytes, block.address(), block.address()));
    block.write(&bytes);
    block
}

/// Where the library's arrangers put scalars. On POWER, the variadic ones get no floating register.
fn arrange(kinds: &[Kind], fixed: usize) -> Vec<Storage> {
    let (mut general, mut floating, mut stack) = (0.., 0.., (0..).step_by(8));
    let place = |(index, &kind): (usize, &Kind)| {
        let register = (kind.is_floating() && (!IS_POWER || index < fixed)).then(|| floating.next().unwrap());
        match register {
            Some(number @ 0..13) if IS_POWER => {
                Storage::Floating { number: number + 1, is_single: kind == Float }
            }
            _ if IS_POWER && index < 8 => Storage::General(3 + index as u8),
            _ if IS_POWER => Storage::Stack(32 + 8 * index as i32),
            Some(number @ 0..8) => Storage::Floating { number, is_single: false },
            None if let Some(&number) = [7, 6, 2, 1, 8, 9].get(general.next().unwrap()) => {
                Storage::General(number)
            }
            _ => Storage::Stack(stack.next().unwrap()),
        }
    };
    kinds.iter().enumerate().map(place).collect()
}

fn bits(kind: Kind, number: i32) -> u64 {
    match kind {
        Int => 0xdead << 32 | u64::from(number as u32),
        Float => (number as f32).to_bits().into(),
        Double => f64::from(number).to_bits(),
        Long | Reference => i64::from(number) as u64,
    }
}

#[derive(Default)]
#[repr(C)]
struct Thread {
    header: ThreadHeader,
    state: Cell<u32>,
    in_downcall: Cell<u32>,
}

const DETAINED: u32 = 4;

extern "C" fn finish(thread: &Thread, result: u64) -> u64 {
    thread.state.set(0);
    result
}

/// Calls `function` by Java's convention, in every way that the stub can return. Gives the result's bits.
fn call(
    function: *const (),
    arguments: &[(Kind, Storage, u64)],
    result: Option<Kind>,
    buffered: &[(Storage, i32)],
) -> u64 {
    let arguments = [&[(Long, Storage::Function, function as u64)], arguments].concat();
    let shape = Shape { parameters: arguments.iter().map(|argument| argument.0).collect(), result };
    let parameters = arguments.iter().map(|argument| argument.1).collect();
    let signature = Signature { shape, parameters, buffered: buffered.to_vec() };
    let transition = Transition {
        in_downcall: offset_of!(Thread, in_downcall) as i32,
        state: offset_of!(Thread, state) as i32,
        detained: DETAINED,
        finish: finish as *const () as usize,
    };
    let shared = shared_code(Target::host());
    let entry = install(&shared.code);
    let results =
        [(None, 0), (Some(transition), 0), (Some(transition), DETAINED)].map(|(transition, state)| {
            let errno = libc::__errno_location as *const () as usize;
            let stub = install(&downcall(Target::host(), &signature, transition, errno));
            let method = MethodHeader { entry: u64::from(stub.address()).into(), ..MethodHeader::default() };
            let (mut call, mut stack) =
                (EntryCall { method: &raw const method as u64, ..Default::default() }, Vec::new());
            for ((kind, place), &(.., bits)) in signature.shape.places(Isa::HOST).zip(&arguments) {
                match place {
                    Place::General(index) => call.general[index] = bits,
                    Place::Floating(index) => {
                        call.floating[index] = Isa::HOST.to_floating_register(kind, bits)
                    }
                    Place::Stack(_) => stack.push(bits),
                }
            }
            (call.stack, call.stack_words) = (stack.as_ptr() as usize, stack.len());
            let thread = Thread { state: state.into(), ..Thread::default() };
            let address = (entry.address() + shared.layout.entry) as usize;
            // SAFETY: the entry stub is such a function, and names no other code.
            let enter = unsafe { transmute::<usize, extern "C" fn(&Thread, &mut EntryCall)>(address) };
            enter(&thread, &mut call);
            assert_eq!((thread.state.get(), thread.in_downcall.get()), (0, 0));
            match result {
                Some(kind @ (Float | Double)) => Isa::HOST.from_floating_register(kind, call.floating_result),
                Some(Int) => (call.general_result as u32).into(),
                Some(_) => call.general_result,
                None => 0,
            }
        });
    assert_eq!(results, [results[0]; 3]);
    results[0]
}

/// The arguments are -1, -2 and so on.
fn counting(kinds: &[Kind], fixed: usize) -> Vec<(Kind, Storage, u64)> {
    let arguments = kinds.iter().zip(arrange(kinds, fixed)).zip(1..);
    arguments.map(|((&kind, storage), number)| (kind, storage, bits(kind, -number))).collect()
}

/// For each signature: C is called with -1, -2 and so on, and then makes that call itself.
macro_rules! signatures {
    ($($name:ident($($argument:ident $kind:ident $ty:ty),*);)*) => {$(
        #[test]
        fn $name() {
            extern "C" fn in_order($($argument: $ty),*) -> f32 {
                [$($argument as i64),*].into_iter().zip(1..).filter(|&(given, number)| given == -number).count() as f32
            }
            let kinds = [$($kind),*];
            let right = call(in_order as *const (), &counting(&kinds, usize::MAX), Some(Float), &[]);
            assert_eq!(f32::from_bits(right as u32), kinds.len() as f32);

            let shape = Shape { parameters: kinds.as_slice().into(), result: Some(Float) };
            let signature = Signature { shape, parameters: arrange(&kinds, usize::MAX), buffered: Vec::new() };
            with_upcall(signature, count_in_order, |address| {
                // SAFETY: the adapter has this signature.
                let function = unsafe { transmute::<usize, extern "C" fn($($ty),*) -> f32>(address) };
                let mut numbers = (1..).map(|number: i32| -number);
                assert_eq!(function($(numbers.next().unwrap() as $ty),*), kinds.len() as f32);
            });
        }
    )*};
}

signatures! {
    integers_beyond_the_registers(a Int i32, b Long i64, c Int i32, d Long i64, e Int i32, f Long i64, g Int i32,
        h Long i64, i Int i32, j Int i32, k Long i64);
    floats_that_push_integers_to_later_registers(a Double f64, b Float f32, c Double f64, d Int i32, e Long i64,
        f Int i32, g Int i32, h Int i32, i Int i32);
    floats_beyond_the_registers(a Float f32, b Double f64, c Float f32, d Double f64, e Float f32, f Double f64,
        g Float f32, h Double f64, i Float f32, j Double f64, k Float f32, l Double f64, m Float f32, n Double f64,
        o Float f32, p Int i32, q Double f64);
}

#[repr(C)]
struct Record {
    adapter: usize,
    shape: Shape,
}

fn with_upcall(signature: Signature, run: extern "C" fn(&Record, &mut EntryCall), body: impl FnOnce(usize)) {
    let adapter = install(&upcall_adapter(Target::host(), &signature, run as *const () as usize));
    let mut record = Record { adapter: adapter.address() as usize, shape: signature.shape };
    record.shape.parameters.insert(0, Reference);
    let entry = install(&upcall_entry(Target::host(), &raw const record as usize));
    body(entry.address() as usize);
}

extern "C" fn count_in_order(record: &Record, call: &mut EntryCall) {
    assert_eq!(call.stack_words, record.shape.stack_words(Isa::HOST));
    let is_right = |&((kind, place), number): &((Kind, Place), i32)| {
        let given = match place {
            Place::General(index) => call.general[index],
            Place::Floating(index) => Isa::HOST.from_floating_register(kind, call.floating[index]),
            // SAFETY: the adapter has that many words.
            Place::Stack(word) => unsafe { *(call.stack as *const u64).add(word) },
        };
        (given ^ bits(kind, -number)) << if kind.slots() == 1 { 32 } else { 0 } == 0
    };
    let right = record.shape.places(Isa::HOST).skip(1).zip(1..).filter(is_right).count();
    call.floating_result = Isa::HOST.to_floating_register(Float, bits(Float, right as i32));
}

#[test]
fn a_variadic_function_gets_its_doubles() {
    let (mut text, format) = ([0u8; 64], c"%.0f %d %.0f %ld %.0f %.0f %d %.0f");
    let mut arguments =
        counting(&[Long, Long, Long, Double, Int, Double, Long, Double, Double, Int, Double], 3);
    (arguments[0].2, arguments[1].2, arguments[2].2) = (text.as_mut_ptr() as u64, 64, format.as_ptr() as u64);
    arguments.extend((!IS_POWER).then_some((Long, Storage::General(0), 5)));
    let length = call(libc::snprintf as *const (), &arguments, Some(Int), &[]);
    assert_eq!(&text[..length as usize], b"-4 -5 -6 -7 -8 -9 -10 -11");
}

#[test]
fn errno_and_an_argument_can_be_in_objects() {
    extern "C" fn fail(code: &i32) -> f64 {
        // SAFETY: it is this thread's variable.
        unsafe { *libc::__errno_location() = *code };
        0.5
    }
    let mut object = [0, 0, 42];
    let (base, first) = (object.as_mut_ptr() as u64, arrange(&[Long], 1)[0]);
    let pair = |storage, offset| [(Reference, storage, base), (Long, Storage::Offset, offset)];
    let result =
        call(fail as *const (), &[pair(Storage::CallState, 4), pair(first, 8)].concat(), Some(Double), &[]);
    assert_eq!((f64::from_bits(result), object), (0.5, [0, 42, 42]));
}

#[test]
fn a_structure_returns_through_its_buffer() {
    #[derive(Debug, PartialEq)]
    #[repr(C)]
    struct Floats([f32; 4]);
    const VALUE: Floats = Floats([1.5, 2.5, 3.5, 4.5]);
    /// POWER has a register for each member, and x86-64 one for two.
    const WORDS: [usize; 4] = if IS_POWER { [0, 2, 4, 6] } else { [0, 1, 4, 5] };
    extern "C" fn give() -> Floats {
        VALUE
    }
    extern "C" fn fill(_: &Record, call: &mut EntryCall) {
        // SAFETY: the first argument after the handle is the buffer.
        let buffer = unsafe { &mut *(call.general[1] as *mut [f32; 8]) };
        WORDS.into_iter().zip(VALUE.0).for_each(|(word, member)| buffer[word] = member);
    }
    let register = |number, offset| (Storage::Floating { number, is_single: IS_POWER }, offset);
    let buffered: Vec<_> = match Isa::HOST {
        Isa::Ppc64le => (0..4).map(|index| register(1 + index, 8 * i32::from(index))).collect(),
        Isa::X64 => vec![register(0, 0), register(1, 16)],
    };
    let mut buffer = [0f32; 8];
    call(give as *const (), &[(Long, Storage::ReturnBuffer, buffer.as_mut_ptr() as u64)], None, &buffered);
    assert_eq!(Floats(WORDS.map(|word| buffer[word])), VALUE);

    let shape = Shape { parameters: [Long].as_slice().into(), result: None };
    with_upcall(Signature { shape, parameters: vec![Storage::ReturnBuffer], buffered }, fill, |address| {
        // SAFETY: the adapter has this signature.
        assert_eq!(unsafe { transmute::<usize, extern "C" fn() -> Floats>(address) }(), VALUE);
    });
}
