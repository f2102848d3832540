//! Where the boot loader finds class files.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use classfile::mutf8;

use super::archive::{Image, Jar};
use crate::c;
use crate::home::Jdk;
use crate::options::Options;

pub struct BootClasses {
    jdk: &'static Jdk,
    image: Image,
    patches: Vec<(String, Entry)>,
    appended: Vec<Entry>,
}

pub struct Found<'a> {
    pub bytes: Vec<u8>,
    /// The directory or jar; `None` for the module image.
    pub source: Option<&'a Path>,
}

/// A directory or jar. One that is missing or damaged holds no classes.
struct Entry {
    path: PathBuf,
    jar: OnceLock<Option<Jar>>,
}

impl Entry {
    fn new(path: PathBuf) -> Self {
        Self { path, jar: OnceLock::new() }
    }

    fn read(&self, jdk: &Jdk, file: &CStr) -> Option<Found<'_>> {
        let bytes = match self.jar.get_or_init(|| self.path.is_file().then(|| Jar::open(jdk, &self.path))?) {
            Some(jar) => jar.read(file)?,
            None => std::fs::read(self.path.join(OsStr::from_bytes(file.to_bytes()))).ok()?,
        };
        Some(Found { bytes, source: Some(&self.path) })
    }
}

impl BootClasses {
    pub fn open(jdk: &'static Jdk, options: &Options) -> Result<Self, String> {
        let patches = options.patches.iter().flat_map(|(module, path)| {
            std::env::split_paths(path).map(|path| (module.clone(), Entry::new(path)))
        });
        let appended = options.boot_class_path.iter().cloned().map(Entry::new).collect();
        Ok(Self { jdk, image: Image::open(jdk)?, patches: patches.collect(), appended })
    }

    /// Finds a class in `module`, or on the appended class path if its package is in none.
    pub fn find(&self, class: &[u8], module: Option<&str>) -> Option<Found<'_>> {
        // No such name may lead out of a directory.
        if !classfile::descriptor::is_class_name(class) {
            return None;
        }
        let file = c::string([mutf8::to_string(class).as_bytes(), b".class"].concat());
        let Some(module) = module else {
            return self.appended.iter().find_map(|entry| entry.read(self.jdk, &file));
        };
        let mut patches = self.patches.iter().filter(|(patched, _)| patched == module);
        patches
            .find_map(|(_, entry)| entry.read(self.jdk, &file))
            .or_else(|| Some(Found { bytes: self.image.read(&c::string(module), &file)?, source: None }))
    }
}
