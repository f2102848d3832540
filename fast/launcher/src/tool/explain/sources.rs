//! Finding a method's source file.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use journal::JavaMethod;

/// A class file names its own source. It must not get any other kind of file onto a page.
const EXTENSIONS: [&str; 6] = ["java", "kt", "kts", "scala", "groovy", "clj"];

pub struct Sources {
    /// Each folder of the path, then the folders in those, which may be modules.
    roots: Vec<PathBuf>,
}

impl Sources {
    pub fn new(path: &OsStr) -> Self {
        let mut roots: Vec<_> = env::split_paths(path).collect();
        let inner = roots.iter().filter_map(|root| fs::read_dir(root).ok()).flatten().flatten();
        let mut modules: Vec<_> = inner.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
        modules.sort();
        roots.extend(modules);
        Self { roots }
    }

    pub fn of(&self, method: &JavaMethod) -> Option<String> {
        let (package, file) =
            (method.class.rsplit_once('/').map_or("", |(package, _)| package), method.source_file()?);
        let relative = Path::new(package).join(&file);
        let is_inside = relative.components().all(|part| matches!(part, Component::Normal(_)));
        if !is_inside || file.contains('/') || !EXTENSIONS.contains(&relative.extension()?.to_str()?) {
            return None;
        }
        let read =
            |path: PathBuf| fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        // A file need not lie in its package's folder.
        let declaration = format!("package {}", package.replace('/', "."));
        let loose = || {
            self.roots
                .iter()
                .filter_map(|root| read(root.join(&file)))
                .find(|text| text.contains(&declaration))
        };
        self.roots.iter().find_map(|root| read(root.join(&relative))).or_else(loose)
    }
}
