//! A class path, as `java` reads it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::Result;

/// Unlike `java`, it refuses an entry that is not there, which would otherwise show up as a missing class.
pub fn entries(class_path: &OsStr) -> Result<Vec<PathBuf>> {
    let mut entries = Vec::new();
    for entry in env::split_paths(class_path) {
        // An empty entry is the working directory.
        let path = Path::new(".").join(&entry);
        let found = match path.parent().filter(|_| path.ends_with("*")) {
            Some(folder) => jars_in(folder),
            None => path.canonicalize().map(|path| vec![path]),
        };
        entries.extend(
            found.map_err(|error| format!("cannot use {} of the class path: {error}", entry.display()))?,
        );
    }
    Ok(entries)
}

fn jars_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut jars = fs::read_dir(folder)?.map(|file| Ok(file?.path())).collect::<io::Result<Vec<_>>>()?;
    jars.retain(|path| path.extension().is_some_and(|extension| extension == "jar" || extension == "JAR"));
    jars.sort();
    Ok(jars)
}
