//! The functions behind [`LeafCall`]s.

use std::ffi::c_void;
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::atomic::Ordering;

use abi::BasicType;
use abi::runtime::LeafCall;
use abi::thread::ThreadHeader;
use classfile::flow;

use super::{bits, contention, kernels, math, native};
use crate::method::Synthetic;
use crate::object::copy;
use crate::{Method, Thread, Vm, continuation, jit, vm};

pub(crate) fn leaf_function(call: LeafCall) -> usize {
    let function = match call {
        LeafCall::PrepareMethod => prepare_method as *const (),
        LeafCall::StackFits => stack_fits as _,
        LeafCall::BackOff => contention::back_off as _,
        LeafCall::NanoTime => os::clock::nano_time as _,
        LeafCall::CurrentTimeMillis => os::clock::current_time_millis as _,
        LeafCall::Mount => continuation::mount as _,
        LeafCall::Thaw => continuation::thaw as _,
        LeafCall::ThawCallers => continuation::thaw_callers as _,
        LeafCall::FloatRemainder => math::float_remainder as _,
        LeafCall::DoubleRemainder => math::remainder as _,
        LeafCall::Sine => math::sin as _,
        LeafCall::Cosine => math::cos as _,
        LeafCall::Tangent => math::tan as _,
        LeafCall::Exponential => math::exp as _,
        LeafCall::Logarithm => math::log as _,
        LeafCall::Power => math::pow as _,
        LeafCall::ExtractBits => bits::extract as _,
        LeafCall::DepositBits => bits::deposit as _,
        LeafCall::CopyMemory => copy::copy_memory as _,
        LeafCall::FillMemory => fill_memory as _,
        LeafCall::AllocateMemory => allocate_memory as _,
        LeafCall::FreeMemory => free_memory as _,
        LeafCall::CopyReferences => copy::copy_references as _,
        LeafCall::TryArrayCopy => copy::try_array_copy as _,
        LeafCall::Mismatch => mismatch as _,
        LeafCall::MixedMismatch => mixed_mismatch as _,
        LeafCall::FindByte => find_byte as _,
        LeafCall::FindBytes => find_text::<u8, u8> as _,
        LeafCall::FindChar => find_char as _,
        LeafCall::FindChars => find_text::<u16, u16> as _,
        LeafCall::FindBytesInChars => find_text::<u16, u8> as _,
        LeafCall::AsciiPrefix => ascii_prefix as _,
        LeafCall::HashBytes => hash_bytes as _,
        LeafCall::HashElements => hash_elements as _,
        LeafCall::Inflate => inflate as _,
        LeafCall::Compress => compress as _,
    };
    function.expose_provenance()
}

extern "C" fn prepare_method(_: &ThreadHeader, method: u32) -> u64 {
    // SAFETY: the method is being called.
    unsafe { Method::from_address(method) }.prepare()
}

impl Method {
    /// Whether the interpreter can take up a frame of it.
    #[inline]
    pub(crate) fn is_prepared(&self) -> bool {
        self.header().code.load(Ordering::Relaxed) != 0
    }

    /// Gives the method its interpreted or native entry, unless it has a real one. Tells the entry.
    pub fn prepare(&'static self) -> u64 {
        let (header, stubs) = (self.header(), &vm().stubs);
        let entry = match (self.synthetic(), self.code()) {
            (Some(Synthetic::Primitive(primitive)), _) => stubs.handle_entry(primitive, self.shape()),
            (_, Some(code)) => {
                // The boot loader's code is trusted in this as in all else.
                if code.has_monitors() && !self.class().loader().is_boot() && !flow::pairs_monitors(code) {
                    header.traits.fetch_or(abi::method::traits::TRACKS_LOCKS, Ordering::Relaxed);
                }
                if header.code.swap(code.bytes().as_ptr().expose_provenance() as u64, Ordering::Relaxed) == 0
                {
                    jit::method_prepared(self);
                }
                stubs.interpreter_entry(self.shape()).and_then(|entry| self.substitute_for(entry))
            }
            (_, None) => {
                header.code.store((native::call as *const ()).expose_provenance() as u64, Ordering::Relaxed);
                stubs.native_entry(self)
            }
        };
        let entry = entry.unwrap_or_else(|| Vm::abort("There is no room left for code")).into();
        let installed =
            header.entry.compare_exchange(stubs.first_entry(), entry, Ordering::AcqRel, Ordering::Acquire);
        installed.map_or_else(|earlier| earlier, |_| entry)
    }
}

unsafe extern "C" fn fill_memory(destination: *mut u8, bytes: usize, byte: i32) {
    // SAFETY: whoever uses `Unsafe` answers for the range.
    unsafe { destination.write_bytes(byte as u8, bytes) }
}

extern "C" fn allocate_memory(bytes: usize) -> *mut c_void {
    // SAFETY: there is no old block.
    unsafe { os::allocator::reallocate(std::ptr::null_mut(), bytes) }
}

unsafe extern "C" fn free_memory(block: *mut c_void) {
    // SAFETY: whoever uses `Unsafe` answers for the block.
    unsafe { os::allocator::free(block) }
}

extern "C" fn stack_fits(header: &ThreadHeader, lowest: usize) -> u32 {
    Thread::of(header).stack_allows(lowest).into()
}

fn index(found: Option<usize>) -> i32 {
    found.map_or(-1, |index| index as i32)
}

/// # Safety
/// For this and the rest, each address must have the given number of elements.
unsafe extern "C" fn mismatch(a: *const u8, b: *const u8, bytes: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe { kernels::mismatch(from_raw_parts(a, bytes), from_raw_parts(b, bytes)) }
}

unsafe extern "C" fn mixed_mismatch(a: *const u8, b: *const u16, count: u32) -> u32 {
    // SAFETY: the caller's promise.
    unsafe {
        kernels::mixed_mismatch(from_raw_parts(a, count as usize), from_raw_parts(b, count as usize)) as u32
    }
}

unsafe extern "C" fn find_byte(bytes: *const u8, count: u32, byte: i32) -> i32 {
    // SAFETY: the caller's promise.
    index(kernels::find_byte(unsafe { from_raw_parts(bytes, count as usize) }, byte as u8))
}

unsafe extern "C" fn find_char(chars: *const u16, count: u32, wanted: i32) -> i32 {
    // SAFETY: the caller's promise.
    index(kernels::find_char(unsafe { from_raw_parts(chars, count as usize) }, wanted))
}

unsafe extern "C" fn find_text<C: Copy + Eq, T: Copy + Into<C>>(
    chars: *const C,
    count: u32,
    wanted: *const T,
    length: u32,
) -> i32 {
    // SAFETY: the caller's promise.
    index(unsafe {
        kernels::find_text(from_raw_parts(chars, count as usize), from_raw_parts(wanted, length as usize))
    })
}

unsafe extern "C" fn ascii_prefix(bytes: *const u8, count: u32) -> u32 {
    // SAFETY: the caller's promise.
    kernels::ascii_prefix(unsafe { from_raw_parts(bytes, count as usize) }) as u32
}

unsafe extern "C" fn hash_bytes(bytes: *const u8, count: u32, first: i32) -> i32 {
    // SAFETY: the caller's promise.
    kernels::hash(unsafe { from_raw_parts(bytes, count as usize) }, first)
}

unsafe extern "C" fn hash_elements(elements: *const u8, count: u32, first: i32, element: u32) -> i32 {
    let count = count as usize;
    // SAFETY: the caller's promise.
    unsafe {
        match BasicType::ALL[element as usize] {
            BasicType::Boolean => {
                kernels::hash(from_raw_parts(elements.cast::<kernels::Boolean>(), count), first)
            }
            BasicType::Byte => kernels::hash(from_raw_parts(elements.cast::<i8>(), count), first),
            BasicType::Char => kernels::hash(from_raw_parts(elements.cast::<u16>(), count), first),
            BasicType::Short => kernels::hash(from_raw_parts(elements.cast::<i16>(), count), first),
            BasicType::Int => kernels::hash(from_raw_parts(elements.cast::<i32>(), count), first),
            BasicType::Long => kernels::hash(from_raw_parts(elements.cast::<i64>(), count), first),
            BasicType::Float => kernels::hash(from_raw_parts(elements.cast::<f32>(), count), first),
            BasicType::Double => kernels::hash(from_raw_parts(elements.cast::<f64>(), count), first),
            BasicType::Reference => unreachable!("the elements are primitive"),
        }
    }
}

unsafe extern "C" fn inflate(to: *mut u16, from: *const u8, count: u32) {
    // SAFETY: the caller's promise, by which the ranges are apart too.
    unsafe { kernels::inflate(from_raw_parts_mut(to, count as usize), from_raw_parts(from, count as usize)) }
}

unsafe extern "C" fn compress(to: *mut u8, from: *const u16, count: u32, greatest: u32) -> u32 {
    // SAFETY: the caller's promise, by which the ranges are apart too.
    let (to, from) =
        unsafe { (from_raw_parts_mut(to, count as usize), from_raw_parts(from, count as usize)) };
    kernels::compress(to, from, greatest as u16) as u32
}
