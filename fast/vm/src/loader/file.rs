//! From a class file to its image: mapped from the cache if an earlier run has parsed it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use cache::{Digest, Key, Kind};
use classfile::{ClassImage, FormatError, ParseOptions};

use super::compressed;
use crate::{ClassRef, LoaderRef, Local, vm};

/// What one run may add to the cache about classes. A program that makes ever new ones must not evict all else.
const ALLOWANCE: usize = 96 << 20;

/// Puts an entry about a class into the cache, if there is room.
pub(crate) fn keep<T: AsRef<[u8]>>(key: Key, contents: impl FnOnce() -> T) {
    static KEPT: AtomicUsize = AtomicUsize::new(0);
    if let Some(cache) = &vm().cache
        && KEPT.load(Relaxed) < ALLOWANCE
        && cache.is_writable()
    {
        let contents = contents();
        KEPT.fetch_add(contents.as_ref().len(), Relaxed);
        cache.put(key, contents.as_ref());
    }
}

/// A class file that has passed format checking.
#[derive(Clone, Debug)]
pub struct ClassFile {
    pub(crate) image: ClassImage,
    /// Stands for every byte.
    pub(crate) digest: Digest,
    is_from_agent: bool,
    /// See [`Transformed::initial`].
    initial: Option<Arc<[u8]>>,
}

/// The class that a class file is for, as agents are told of it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub loader: LoaderRef,
    pub name: Option<&'a [u8]>,
    pub protection_domain: Option<Local<'a>>,
    /// Set if the class is loaded already.
    pub redefined: Option<ClassRef>,
}

/// A class file from agents.
pub struct Transformed {
    pub bytes: Vec<u8>,
    /// What a retransformation starts from, unless that is `bytes`.
    pub initial: Option<Arc<[u8]>>,
}

impl Transformed {
    /// `known` is a file with the same bytes. No new one goes into the cache, since agents put their data in it.
    pub(crate) fn parse(
        &self,
        name: Option<&[u8]>,
        known: Option<&ClassFile>,
    ) -> Result<ClassFile, FormatError> {
        let parse = || {
            let image = ClassImage::parse(&self.bytes, options(false, name));
            image.map(|image| ClassFile {
                is_from_agent: true,
                ..ClassFile::new(image, Digest::of_bytes(&self.bytes))
            })
        };
        Ok(ClassFile { initial: self.initial.clone(), ..known.cloned().map_or_else(parse, Ok)? })
    }
}

impl ClassFile {
    fn new(image: ClassImage, digest: Digest) -> Self {
        Self { image, digest, is_from_agent: false, initial: None }
    }

    /// `name` is for messages. `source` is the URL or path of the class's jar or folder, if it has one.
    pub fn parse(bytes: &[u8], name: Option<&[u8]>, source: &str) -> Result<Self, FormatError> {
        compressed::recognize(bytes, |is_from_jar| {
            let (digest, options) = (Digest::of_bytes(bytes), options(false, name));
            // The constants of a class that the program has made are its data, which stays out of the cache.
            let is_stored = || is_from_jar || names_storage(source);
            Self::mapped(digest, options).map_or_else(|| Self::parsed(digest, bytes, options, is_stored), Ok)
        })
    }

    /// What [`parse`](Self::parse) gave in an earlier run.
    pub(super) fn with_digest(digest: Digest) -> Option<Self> {
        Self::mapped(digest, options(false, None))
    }

    pub fn bytes(&self) -> &[u8] {
        self.image.class_file()
    }

    /// What a retransformation starts from.
    pub fn initial_bytes(&self) -> &[u8] {
        self.initial.as_deref().unwrap_or_else(|| self.bytes())
    }

    pub fn is_from_agent(&self) -> bool {
        self.is_from_agent
    }

    /// A class of the JDK's own image, whose format is trusted. The cache belongs to one JDK, so there is no
    /// need to `read` a class to recognize it.
    pub fn of_library(
        module: &str,
        name: &[u8],
        read: impl FnOnce() -> Option<Vec<u8>>,
    ) -> Option<Result<Self, FormatError>> {
        let (digest, options) = (Digest::of_parts(&[module.as_bytes(), name]), options(true, Some(name)));
        Self::mapped(digest, options)
            .map(Ok)
            .or_else(|| Some(Self::parsed(digest, &read()?, options, || true)))
    }

    fn mapped(digest: Digest, options: ParseOptions<'_>) -> Option<Self> {
        let image = ClassImage::from_mapped(vm().cache.as_ref()?.get(key(digest, options))?)?;
        Some(Self::new(image, digest))
    }

    fn parsed(
        digest: Digest,
        bytes: &[u8],
        options: ParseOptions<'_>,
        is_stored: impl FnOnce() -> bool,
    ) -> Result<Self, FormatError> {
        let image = ClassImage::parse(bytes, options)?;
        if vm().cache.is_some() && is_stored() {
            keep(key(digest, options), || image.as_bytes());
        }
        Ok(Self::new(image, digest))
    }
}

/// Whether a code source is the JDK's image, or in a file or folder that exists. Script engines make theirs up.
fn names_storage(source: &str) -> bool {
    let outermost = source.split('!').next().unwrap_or_default();
    let path = outermost.find('/').map_or("", |start| outermost[start..].trim_end_matches('/'));
    source.starts_with("jrt:") || Path::new(path).exists()
}

fn options(trusted: bool, name: Option<&[u8]>) -> ParseOptions<'_> {
    let options = &vm().options;
    ParseOptions {
        trusted,
        enable_preview: options.enable_preview,
        newest_major: options.newest_class_version,
        name,
    }
}

fn key(digest: Digest, options: ParseOptions<'_>) -> Key {
    Key::numbered(Kind::Class, digest, u64::from(options.trusted) << 1 | u64::from(options.enable_preview))
}
