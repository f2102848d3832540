//! `Inflater`, which need not inflate a class file that the cache knows by its compressed form.
//!
//! This is done only while a jar's class loader reads an entry. There the stream is raw, has no dictionary and is
//! read from start to end by one thread, and nobody sees how the output is spread over the input.

use std::cell::Cell;

use vm::frame::JavaFrames;
use vm::loader::{ClassFile, Compressed};
use vm::object::Array;
use vm::{Arguments, KnownField, Local, MethodRef, Native, Result, Scope, Value, vm};

const INFLATER: &str = "java/util/zip/Inflater";
static CONSUMED: KnownField<i64> = KnownField::new(INFLATER, "bytesRead");
static PRODUCED: KnownField<i64> = KnownField::new(INFLATER, "bytesWritten");

/// The classes of the frames from the native method down, while an entry is read. The last is anonymous, and its
/// number differs between releases.
const READERS: [&str; 5] = [
    INFLATER,
    INFLATER,
    "java/util/zip/InflaterInputStream",
    "jdk/internal/loader/Resource",
    "jdk/internal/loader/URLClassPath$JarLoader$",
];

/// A result holds the bytes consumed, above those the bytes produced, and then whether the stream has ended.
const COUNT_BITS: u32 = 31;
const FINISHED: i64 = 1 << (2 * COUNT_BITS);

/// The entry that a thread is reading.
enum Entry {
    /// With the length of its stream.
    Known(ClassFile, usize),
    New {
        compressed: Compressed,
        bytes: Vec<u8>,
    },
}

thread_local! {
    static ENTRY: Cell<Option<Entry>> = const { Cell::new(None) };
}

/// The code for a native method, given that of its library.
pub fn wrap(method: MethodRef, original: Native) -> Native {
    if method.class().name() == INFLATER.as_bytes()
        && method.name() == b"inflateBytesBytes"
        && vm().cache.is_some()
    {
        return Native::new(move |cx, arguments| inflate(cx, arguments, &original));
    }
    original
}

/// A part of a `byte[]`, which the library has checked.
struct Window<'s> {
    array: Array<'s>,
    start: usize,
    length: usize,
}

impl<'s> Window<'s> {
    /// # Safety
    /// The arguments from `local` must be an array, a start and a length.
    unsafe fn at(arguments: Arguments<'s>, local: usize) -> Option<Self> {
        // SAFETY: the caller's promise.
        let array = unsafe { arguments.reference(local) }.and_then(Local::as_array)?;
        let [start, length] = [1, 2].map(|next| arguments.bits(local + next) as u32 as usize);
        Some(Self { array, start, length })
    }

    /// Lends the bytes to `body`, which reaches no safepoint.
    fn with<T>(&self, body: impl FnOnce(&[u8]) -> T) -> T {
        // SAFETY: see above.
        body(&unsafe { self.array.bytes() }[self.start..][..self.length])
    }
}

fn is_reading_entry(cx: &Scope) -> bool {
    let classes = JavaFrames::of(cx).take(READERS.len()).map(|frame| frame.method.class());
    let unnumbered =
        |name: &'static [u8]| name.strip_suffix(b"1").or(name.strip_suffix(b"2")).unwrap_or(name);
    classes
        .map(|class| class.loader().is_boot().then(|| unnumbered(class.name())))
        .eq(READERS.map(|name| Some(name.as_bytes())))
}

fn inflate<'s>(cx: &'s Scope, arguments: Arguments<'s>, original: &Native) -> Result<Value<'s>> {
    // SAFETY: these are the method's receiver and parameters.
    let parts = unsafe { arguments.reference(0).zip(Window::at(arguments, 3)).zip(Window::at(arguments, 6)) };
    let Some(((inflater, input), output)) = parts.filter(|_| is_reading_entry(cx)) else {
        return original.call(cx, arguments);
    };
    let [consumed, produced] = [&CONSUMED, &PRODUCED].map(|count| count.get(inflater) as usize);
    let begin = || {
        let compressed = input.with(Compressed::new);
        compressed
            .find()
            .map_or(Entry::New { compressed, bytes: Vec::new() }, |(file, length)| Entry::Known(file, length))
    };
    let current = ENTRY.take();
    match if consumed + produced == 0 { (input.length != 0).then(begin) } else { current } {
        None => original.call(cx, arguments),
        Some(Entry::Known(file, length)) => {
            let rest = &file.bytes()[produced..];
            let count = rest.len().min(output.length);
            output.array.write(output.start, &rest[..count]);
            let end = if count == rest.len() { FINISHED | length as i64 } else { 0 };
            ENTRY.set((end == 0).then_some(Entry::Known(file, length)));
            Ok((end | (count as i64) << COUNT_BITS).into())
        }
        Some(Entry::New { compressed, mut bytes }) => {
            let result = original.call(cx, arguments)?;
            let [taken, count] =
                [0, COUNT_BITS].map(|shift| (result.long() >> shift) as usize % (1 << COUNT_BITS));
            output.with(|window| bytes.extend_from_slice(&window[..count]));
            match result.long() & FINISHED {
                0 => ENTRY.set(Some(Entry::New { compressed, bytes })),
                _ => compressed.inflated(consumed + taken, bytes),
            }
            Ok(result)
        }
    }
}
