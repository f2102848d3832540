//! Format checking (JVMS 4.8), which builds a class's image on the way. Programs can see the messages, so
//! they follow HotSpot's.

/// Returns a `ClassFormatError` unless `condition` holds. The message goes on to name the class file.
macro_rules! require {
    ($parser:expr, $condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($parser.malformed(format_args!($($message)+)));
        }
    };
}

mod annotations;
mod attributes;
mod class_attributes;
pub(crate) mod code;
mod error;
mod members;
pub(crate) mod modifiers;
mod pool;

use std::fmt;
use std::hash::Hash;

pub use error::{FormatError, FormatErrorKind};
use rustc_hash::FxHashSet;

use crate::image::constant::Pool;
use crate::image::layout::{Header, KeyRow, MemberRow, Span};
use crate::mutf8::to_string as text;
use crate::reader::{Reader, rows};
use crate::{AccessFlags, ClassImage};

const OLDEST_MAJOR: u16 = 45;
const NEWEST_MAJOR: u16 = 69;
const PREVIEW_MINOR: u16 = 0xffff;
const OBJECT: &[u8] = b"java/lang/Object";

type Parsed<T = ()> = Result<T, FormatError>;

#[derive(Clone, Copy, Debug, Default)]
pub struct ParseOptions<'a> {
    /// Skips the checks of text, names, descriptors, modifiers, duplicates and debugging tables.
    pub trusted: bool,
    pub enable_preview: bool,
    /// The major version of the Java runtime's own classes, if that is older than the newest known.
    pub newest_major: Option<u16>,
    /// The name that the class was asked for by. It is used only in messages.
    pub name: Option<&'a [u8]>,
}

struct Parser<'a> {
    pool: Pool<'a>,
    /// The name for messages.
    name: &'a [u8],
    major: u16,
    strict: bool,
    is_interface: bool,
    /// For each `Utf8` constant, a bit for each [`pool::Syntax`] that it is known to have.
    known_syntax: Vec<u8>,
    /// How many bootstrap methods the constants refer to.
    bootstrap_methods_needed: usize,
}

impl ClassImage {
    pub fn parse(bytes: &[u8], options: ParseOptions<'_>) -> Result<Self, FormatError> {
        let mut parser = Parser {
            pool: Pool { bytes, offsets: &[] },
            name: options.name.unwrap_or(b"<Unknown>"),
            major: 0,
            strict: !options.trusted,
            is_interface: false,
            known_syntax: Vec::new(),
            bootstrap_methods_needed: 0,
        };
        require!(parser, i32::try_from(bytes.len()).is_ok(), "More than 2 GB");
        let input = &mut Reader::new(bytes);
        let magic = input.u32()?;
        require!(parser, magic == 0xcafe_babe, "Incompatible magic value {magic}");
        let mut header = Header { minor: input.u16()?, major: input.u16()?, ..Header::default() };
        parser.major = header.major;
        parser.check_version(header.minor, options)?;

        let offsets = parser.locate_constants(input)?;
        parser.pool.offsets = &offsets;
        parser.class_flags(input, &mut header)?;
        parser.check_constants()?;
        parser.hierarchy(input, &mut header)?;
        let fields = parser.fields(input)?;
        let methods = parser.methods(input)?;
        let bootstrap_methods = parser.class_attributes(input, &mut header)?;
        if input.remaining() != 0 {
            let message = format!("Extra bytes at the end of class file {}", text(parser.name));
            return Err(FormatError::malformed(message));
        }

        let fields_by_key = by_key(fields.iter());
        let methods_by_key = by_key(methods.iter().map(|row| &row.member));
        let keys = size_of_val(&*fields_by_key) + size_of_val(&*methods_by_key);
        let tables = size_of_val(&*offsets) + size_of_val(&*fields) + size_of_val(&*methods) + keys;
        let mut buffer =
            Vec::with_capacity(bytes.len() + tables + size_of_val(&*bootstrap_methods) + size_of::<Header>());
        header.class_file_length = Span::append(&mut buffer, bytes).count;
        header.pool = Span::append(&mut buffer, &offsets);
        header.fields = Span::append(&mut buffer, &fields);
        header.methods = Span::append(&mut buffer, &methods);
        header.methods_by_key = Span::append(&mut buffer, &methods_by_key);
        header.fields_by_key = Span::append(&mut buffer, &fields_by_key);
        header.bootstrap_methods = Span::append(&mut buffer, &bootstrap_methods);
        Ok(Self::seal(buffer, header))
    }
}

impl Parser<'_> {
    #[cold]
    fn malformed(&self, fault: fmt::Arguments<'_>) -> FormatError {
        FormatError::malformed(format!("{fault} in class file {}", text(self.name)))
    }

    fn check_version(&self, minor: u16, options: ParseOptions<'_>) -> Parsed {
        let (name, major, newest) =
            (text(self.name), self.major, options.newest_major.unwrap_or(NEWEST_MAJOR));
        let version = format_args!("(class file version {major}.{minor})");
        let message = match (major, minor) {
            (..OLDEST_MAJOR, _) => format!("{name} {version} was compiled with an invalid major version"),
            _ if major > newest => format!(
                "{name} has been compiled by a more recent version of the Java Runtime {version}, this \
                 version of the Java Runtime only recognizes class file versions up to {newest}.0"
            ),
            (..56, _) | (_, 0) => return Ok(()),
            (_, PREVIEW_MINOR) if major < newest => format!(
                "{name} {version} was compiled with preview features that are unsupported. This version of \
                 the Java Runtime only recognizes preview features for class file version \
                 {newest}.{PREVIEW_MINOR}"
            ),
            (_, PREVIEW_MINOR) if options.enable_preview => return Ok(()),
            (_, PREVIEW_MINOR) => format!(
                "Preview features are not enabled for {name} {version}. Try running with '--enable-preview'"
            ),
            _ => format!("{name} {version} was compiled with an invalid non-zero minor version"),
        };
        Err(FormatError { kind: FormatErrorKind::UnsupportedClassVersion, message })
    }

    fn class_flags(&mut self, input: &mut Reader<'_>, header: &mut Header) -> Parsed {
        let flags = modifiers::of_class(input.u16()?, self.major);
        self.is_interface = flags.is_interface();
        header.flags = flags.bits();
        self.check_class_flags(flags)
    }

    fn check_class_flags(&self, flags: AccessFlags) -> Parsed {
        if flags.contains(AccessFlags::MODULE) {
            let message = format!("{} is not a class because access_flag ACC_MODULE is set", text(self.name));
            return Err(FormatError { kind: FormatErrorKind::NoClassDefFound, message });
        }
        if self.strict && !modifiers::suit_class(flags, self.major) {
            let message = format!("Illegal class modifiers in class {}: 0x{flags:X}", text(self.name));
            return Err(FormatError::malformed(message));
        }
        Ok(())
    }

    /// Reads `this_class`, `super_class` and `interfaces`.
    fn hierarchy(&mut self, input: &mut Reader<'_>, header: &mut Header) -> Parsed {
        let pool = self.pool;
        let (this_class, super_class) = (input.u16()?, input.u16()?);
        let name = pool.class_name(this_class);
        require!(self, name.is_some(), "Invalid this class index {this_class} in constant pool");
        let name = name.unwrap_or_default();
        require!(self, !name.starts_with(b"["), "Bad class name");
        self.name = name;

        let super_name = pool.class_name(super_class);
        let is_valid = if name == OBJECT { super_class == 0 } else { super_name.is_some() };
        require!(self, is_valid, "Invalid superclass index {super_class}");
        require!(self, !super_name.is_some_and(|name| name.starts_with(b"[")), "Bad superclass name");
        let is_valid = !self.is_interface || super_name == Some(OBJECT);
        require!(self, is_valid, "Interfaces must have java.lang.Object as superclass");
        (header.this_class, header.super_class, header.interfaces) =
            (this_class, super_class, input.position());

        let count = usize::from(input.u16()?);
        let interfaces = rows(input.take(2 * count)?);
        for [index] in interfaces.clone() {
            let name = pool.class_name(index);
            require!(self, name.is_some(), "Interface name has bad constant pool index {index}");
            require!(self, !name.unwrap_or_default().starts_with(b"["), "Bad interface name");
        }
        let names = interfaces.map(|[index]| pool.class_name(index).unwrap_or_default());
        match self.duplicate(names) {
            Some(name) => Err(self.malformed(format_args!("Duplicate interface name \"{}\"", text(name)))),
            None => Ok(()),
        }
    }

    /// The first item that equals an earlier one. A trusted class has none.
    fn duplicate<T: Copy + Eq + Hash>(&self, mut items: impl ExactSizeIterator<Item = T>) -> Option<T> {
        if !self.strict || items.len() < 2 {
            return None;
        }
        let mut seen = FxHashSet::with_capacity_and_hasher(items.len(), Default::default());
        items.find(|&item| !seen.insert(item))
    }
}

fn by_key<'r>(members: impl Iterator<Item = &'r MemberRow>) -> Vec<KeyRow> {
    let mut rows: Vec<_> =
        members.zip(0..=u16::MAX).map(|(row, index)| KeyRow { key: row.key, index }).collect();
    rows.sort_unstable();
    rows
}
