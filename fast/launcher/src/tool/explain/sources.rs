//! Finding a method's source file.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::{Component, Path, PathBuf};

use jdk::Jdk;
use journal::JavaMethod;
use zip::ZipArchive;

/// A class file names its own source. It must not get any other kind of file onto a page.
const EXTENSIONS: [&str; 6] = ["java", "kt", "kts", "scala", "groovy", "clj"];
/// No source is this long, but a damaged archive's entry may seem to be.
const LONGEST_SOURCE: u64 = 16 << 20;

/// A folder or an archive, whose sources may also be one level down, in a folder for each module.
struct Root {
    store: Store,
    /// The empty path first.
    modules: Vec<PathBuf>,
}

enum Store {
    Folder(PathBuf),
    Archive(RefCell<ZipArchive<BufReader<File>>>),
}

impl Root {
    fn new(store: Store, modules: impl Iterator<Item = PathBuf>) -> Self {
        let modules: std::collections::BTreeSet<_> = modules.chain([PathBuf::new()]).collect();
        Self { store, modules: modules.into_iter().collect() }
    }

    fn folder(path: &Path) -> Self {
        let inner = entries(path).into_iter().filter(|entry| entry.is_dir());
        Self::new(Store::Folder(path.to_owned()), inner.filter_map(|entry| Some(entry.file_name()?.into())))
    }

    fn archive(path: &Path) -> zip::result::ZipResult<Self> {
        let archive = ZipArchive::new(BufReader::new(File::open(path)?))?;
        let inner: Vec<_> =
            archive.file_names().filter_map(|name| Some(name.split_once('/')?.0.into())).collect();
        Ok(Self::new(Store::Archive(archive.into()), inner.into_iter()))
    }

    /// The file of this name in each module that has one.
    fn read<'a>(&'a self, name: &'a Path) -> impl Iterator<Item = String> + 'a {
        let text = |file: &mut dyn Read| {
            let mut bytes = Vec::new();
            file.take(LONGEST_SOURCE).read_to_end(&mut bytes).ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        self.modules.iter().map(move |module| module.join(name)).filter_map(move |path| match &self.store {
            Store::Folder(folder) => text(&mut File::open(folder.join(path)).ok()?),
            Store::Archive(archive) => text(&mut archive.borrow_mut().by_name(path.to_str()?).ok()?),
        })
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    entries.sort();
    entries
}

pub struct Sources(Vec<Root>);

impl Sources {
    /// Each entry of `path`, the `*-sources.jar`s in those that are folders, and the JDK's `src.zip`.
    pub fn new(path: &OsStr) -> Self {
        let mut roots = Vec::new();
        let library = Jdk::of_environment().map(|jdk| jdk.library_directory().join("src.zip"));
        for entry in std::env::split_paths(path).chain(library) {
            roots.extend(entry.is_dir().then(|| Root::folder(&entry)));
            let jars =
                entries(&entry).into_iter().filter(|it| it.to_string_lossy().ends_with("-sources.jar"));
            for archive in jars.chain([entry]).filter(|it| it.is_file()) {
                let warn = |error: &_| eprintln!("warning: cannot read {}: {error}", archive.display());
                roots.extend(Root::archive(&archive).inspect_err(warn));
            }
        }
        Self(roots)
    }

    pub fn of(&self, method: &JavaMethod) -> Option<String> {
        let (package, file) =
            (method.class.rsplit_once('/').map_or("", |(package, _)| package), method.source_file()?);
        let relative = Path::new(package).join(&file);
        let is_inside = relative.components().all(|part| matches!(part, Component::Normal(_)));
        if !is_inside || file.contains('/') || !EXTENSIONS.contains(&relative.extension()?.to_str()?) {
            return None;
        }
        // A file need not lie in its package's folder.
        let declaration = format!("package {}", package.replace('/', "."));
        let declares = |text: &String| {
            text.lines().any(|line| line.split(';').next().map(str::trim) == Some(&declaration))
        };
        let loose = || self.0.iter().flat_map(|root| root.read(file.as_ref())).find(declares);
        self.0.iter().flat_map(|root| root.read(&relative)).next().or_else(loose)
    }
}
