//! `lib/modules`. Its index is read here, since loading `libjimage` brings in the C++ library and takes a twentieth
//! of a short run. That is left for an image that `jlink` has compressed.
//!
//! After the header come two tables of words, which make a perfect hash of the resources' paths, then the
//! resources' attributes, the strings that those name, and the resources themselves.

use std::ffi::CStr;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

use memmap2::Mmap;

use super::archive::CompressedImage;
use crate::c;
use crate::home::Jdk;

const MAGIC: u32 = 0xcafe_dada;
const VERSION: u32 = 1 << 16;
const HEADER_WORDS: usize = 7;
const HASH_MULTIPLIER: u32 = 0x0100_0193;

/// A resource's attributes, by their kinds.
struct Location([u64; 8]);

impl Location {
    const MODULE: usize = 1;
    const FOLDER: usize = 2;
    const STEM: usize = 3;
    const EXTENSION: usize = 4;
    const OFFSET: usize = 5;
    const COMPRESSED_SIZE: usize = 6;
    const SIZE: usize = 7;

    /// Each attribute is a byte with its kind and length, and then its value. Kind 0 ends them.
    fn decode(mut bytes: &[u8]) -> Option<Self> {
        let mut values = [0; 8];
        while let &tag @ 8.. = bytes.split_off_first()? {
            let value = bytes.split_off(..usize::from(tag % 8) + 1)?;
            *values.get_mut(usize::from(tag / 8))? =
                value.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        }
        Some(Self(values))
    }
}

struct Index<'a> {
    redirections: &'a [[u8; 4]],
    offsets: &'a [[u8; 4]],
    locations: &'a [u8],
    strings: &'a [u8],
    /// Where the resources start.
    end: usize,
}

impl<'a> Index<'a> {
    fn of(file: &'a [u8]) -> Option<Self> {
        let header: [[u8; 4]; HEADER_WORDS] = *file.as_chunks().0.first_chunk()?;
        let [MAGIC, VERSION, _, _, length, locations, strings] = header.map(u32::from_ne_bytes) else {
            return None;
        };
        let mut rest = &file[size_of_val(&header)..];
        let mut table = || Some(rest.split_off(..4 * length as usize)?.as_chunks().0);
        let (redirections, offsets) = (table()?, table()?);
        let (locations, strings) =
            (rest.split_off(..locations as usize)?, rest.split_off(..strings as usize)?);
        Some(Self { redirections, offsets, locations, strings, end: file.len() - rest.len() })
    }

    /// The path is `/module/folder/stem.extension`.
    fn find(&self, path: &[u8]) -> Option<Location> {
        let slot = |seed: u32| {
            let hash =
                path.iter().fold(seed, |hash, &byte| hash.wrapping_mul(HASH_MULTIPLIER) ^ u32::from(byte));
            (hash as usize & i32::MAX as usize).checked_rem(self.offsets.len())
        };
        let slot = match i32::from_ne_bytes(self.redirections[slot(HASH_MULTIPLIER)?]) {
            0 => return None,
            direct @ ..0 => !direct as usize,
            seed => slot(seed as u32)?,
        };
        let location =
            Location::decode(self.locations.get(u32::from_ne_bytes(*self.offsets.get(slot)?) as usize..)?)?;
        // A path that is not in the image hashes to some other.
        let mut rest = path;
        for (separator, kind) in [
            (b"/", Location::MODULE),
            (b"/", Location::FOLDER),
            (b"/", Location::STEM),
            (b".", Location::EXTENSION),
        ] {
            let part =
                CStr::from_bytes_until_nul(self.strings.get(location.0[kind] as usize..)?).ok()?.to_bytes();
            if !part.is_empty() {
                rest = rest.strip_prefix(separator)?.strip_prefix(part)?;
            }
        }
        rest.is_empty().then_some(location)
    }
}

/// Held open from the start, so that neither a lack of descriptors nor an upgrade of the JDK can take it away.
pub struct Image {
    jdk: &'static Jdk,
    file: File,
    map: Mmap,
    compressed: OnceLock<Option<CompressedImage>>,
}

impl Image {
    pub fn open(jdk: &'static Jdk) -> Result<Self, String> {
        let path = jdk.library_directory().join("modules");
        let refuse = |cause: &dyn std::fmt::Display| {
            format!("cannot open the module image {}: {cause}", path.display())
        };
        let file = File::open(&path).map_err(|error| refuse(&error))?;
        // SAFETY: a JDK's files are replaced, never changed.
        let map = unsafe { Mmap::map(&file) }.map_err(|error| refuse(&error))?;
        let object = Index::of(&map).and_then(|index| index.find(b"/java.base/java/lang/Object.class"));
        let compressed = match object.ok_or_else(|| refuse(&"it is damaged"))?.0[Location::COMPRESSED_SIZE] {
            0 => OnceLock::new(),
            _ => Some(CompressedImage::open(jdk)?).into(),
        };
        Ok(Self { jdk, file, map, compressed })
    }

    pub fn maps(&self, address: usize) -> bool {
        self.map.as_ptr_range().contains(&(address as *const u8))
    }

    pub fn read(&self, module: &str, name: &CStr) -> Option<Vec<u8>> {
        let index = Index::of(&self.map)?;
        let Location(location) = index.find(&[b"/", module.as_bytes(), b"/", name.to_bytes()].concat())?;
        if location[Location::COMPRESSED_SIZE] != 0 {
            let image = self.compressed.get_or_init(|| CompressedImage::open(self.jdk).ok());
            return image.as_ref()?.read(&c::string(module), name);
        }
        // Reading through the map would make its neighbours resident too.
        let mut bytes = vec![0; (location[Location::SIZE] as usize).min(self.map.len())];
        self.file
            .read_exact_at(&mut bytes, (index.end as u64).checked_add(location[Location::OFFSET])?)
            .ok()?;
        Some(bytes)
    }
}
