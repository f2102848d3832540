//! Where the boot loader finds class files.

use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use classfile::mutf8;
use parking_lot::RwLock;
use vm::class::package_of;
use vm::loader::ClassFile;
use vm::{BootClass, vm};

use super::archive::Jar;
use super::image::Image;
use crate::c;
use crate::home::Jdk;
use crate::options::Options;

pub struct BootClasses {
    jdk: &'static Jdk,
    pub image: Image,
    patches: Vec<(String, Entry)>,
    appended: RwLock<Vec<Entry>>,
}

/// A directory or jar. One that is missing or damaged holds no classes.
struct Entry {
    path: PathBuf,
    /// Held open from the start, since a class that is missed once for want of a descriptor stays missing.
    jar: Option<Jar>,
}

fn file_name(class: &[u8]) -> CString {
    c::string([mutf8::to_string(class).as_bytes(), b".class"].concat())
}

impl Entry {
    fn new(jdk: &Jdk, path: PathBuf) -> Self {
        Self { jar: path.is_file().then(|| Jar::open(jdk, &path)).flatten(), path }
    }

    fn read(&self, class: &[u8]) -> Option<BootClass> {
        let file = file_name(class);
        let bytes = match &self.jar {
            Some(jar) => jar.read(&file)?,
            None => std::fs::read(self.path.join(OsStr::from_bytes(file.to_bytes()))).ok()?,
        };
        let source = self.path.display().to_string();
        Some(BootClass { file: ClassFile::parse(&bytes, Some(class), &source), source })
    }
}

impl BootClasses {
    pub fn open(jdk: &'static Jdk, options: &Options) -> Result<Self, String> {
        let patches = options.patches.iter().flat_map(|(module, path)| {
            std::env::split_paths(path).map(|path| (module.clone(), Entry::new(jdk, path)))
        });
        let appended =
            RwLock::new(options.boot_class_path.iter().map(|path| Entry::new(jdk, path.clone())).collect());
        Ok(Self { jdk, image: Image::open(jdk)?, patches: patches.collect(), appended })
    }

    pub fn is_jar(&self, path: &Path) -> bool {
        Jar::open(self.jdk, path).is_some()
    }

    /// Adds to the class path for good.
    pub fn append(&self, path: &Path) {
        self.appended.write().push(Entry::new(self.jdk, path.into()));
    }

    /// Finds a class in its package's module, or on the appended class path if the package is in none.
    pub fn find(&self, class: &[u8]) -> Option<BootClass> {
        // No such name may lead out of a directory.
        if !classfile::descriptor::is_class_name(class) {
            return None;
        }
        let module = match vm().modules.is_base_defined() {
            true => vm()
                .loaders
                .boot()
                .named_module_of_package(package_of(class))
                .and_then(|module| module.name()),
            false => Some("java.base"),
        };
        let Some(module) = module else {
            return self.appended.read().iter().find_map(|entry| entry.read(class));
        };
        let mut patches = self.patches.iter().filter(|(patched, _)| patched == module);
        patches.find_map(|(_, entry)| entry.read(class)).or_else(|| {
            let read = || self.image.read(module, &file_name(class));
            Some(BootClass {
                file: ClassFile::of_library(module, class, read)?,
                source: ["jrt:/", module].concat(),
            })
        })
    }
}
