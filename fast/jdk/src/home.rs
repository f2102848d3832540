//! The JDK that supplies the class library.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

use crate::release::Release;

static SELECTED: OnceLock<Jdk> = OnceLock::new();

#[derive(Debug)]
pub struct Jdk {
    home: PathBuf,
    release: Release,
    runtime_version: String,
}

impl Jdk {
    /// The file that marks a folder made by `scorch-tool home`. It holds the path of the JDK that it links to.
    pub const ORIGINAL: &str = "lib/original-jdk";

    /// The JDK in `home`, or why Scorch cannot run on it.
    pub fn at(home: &Path) -> Result<Self, String> {
        let refuse = |reason: String| format!("{} {reason}", home.display());
        let home = home.canonicalize().map_err(|error| refuse(format!("is not a JDK: {error}")))?;
        let facts = fs::read_to_string(home.join("release"))
            .map_err(|error| refuse(format!("is not a JDK: cannot read its release file: {error}")))?;
        let version = release_value(&facts, "JAVA_VERSION")
            .ok_or_else(|| refuse("is not a JDK: its release file has no JAVA_VERSION".into()))?;
        let release = Release::of_version(version)
            .map_err(|advice| refuse(format!("is JDK {version}, which is not supported: {advice}")))?;
        let runtime_version = release_value(&facts, "JAVA_RUNTIME_VERSION").unwrap_or(version).into();
        Ok(Self { home, release, runtime_version })
    }

    /// That of `JAVA_HOME`, else that of the `java` on `PATH`.
    pub fn of_environment() -> Result<Self, String> {
        let (origin, home) = if let Some(home) = env::var_os("JAVA_HOME").filter(|home| !home.is_empty()) {
            ("JAVA_HOME", home.into())
        } else {
            let missing = "no JDK found: pass --jdk DIR, set JAVA_HOME, or put a JDK's java on PATH";
            ("the java on PATH", home_on_path().ok_or(missing)?)
        };
        Self::at(&home).map_err(|error| format!("{error} (from {origin})"))
    }

    /// For a program that has loaded the VM as a library: the home that the library is in, else the one that the
    /// program names, else the environment's.
    pub(crate) fn of_embedder(java_home: Option<&Path>) -> Result<Self, String> {
        let library = crate::c::library::file_of_this_code().unwrap_or_default();
        Self::scorch_home_around(&library).or(java_home).map_or_else(Self::of_environment, Self::at)
    }

    /// The folder made by `scorch-tool home` that has this program in its `bin`, or this library in its `lib/server`.
    pub fn scorch_home_around(file: &Path) -> Option<&Path> {
        file.ancestors().skip(2).take(2).find(|home| home.join(Self::ORIGINAL).exists())
    }

    /// Makes this the JDK of the process's VM, unless it has one. Returns the one that it has now.
    pub fn select(self) -> &'static Self {
        SELECTED.get_or_init(|| self)
    }

    #[inline]
    pub(crate) fn selected() -> Option<&'static Self> {
        SELECTED.get()
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn release(&self) -> Release {
        self.release
    }

    pub fn runtime_version(&self) -> &str {
        &self.runtime_version
    }

    /// Stands for the classes of the JDK's image. A Scorch home links to it, and so shares the original's cache entries.
    pub fn identity(&self) -> std::io::Result<cache::Digest> {
        let image = self.library_directory().join("modules");
        cache::this_file(&if image.is_symlink() { image.canonicalize()? } else { image })
    }

    pub fn library_directory(&self) -> PathBuf {
        self.home.join("lib")
    }

    /// The path of the native library that `System.loadLibrary` calls `name`.
    pub fn library(&self, name: &str) -> PathBuf {
        self.library_directory().join(format!("lib{name}.so"))
    }
}

fn home_on_path() -> Option<PathBuf> {
    // A `java` outside any JDK is a version manager's shim, or a link to this very program.
    env::split_paths(&env::var_os("PATH")?)
        .map(|directory| directory.join("java"))
        .filter(|java| java.exists())
        .filter_map(|java| java.canonicalize().ok())
        .filter_map(|java| java.ancestors().nth(2).map(Path::to_owned))
        .find(|home| home.join("release").is_file())
}

fn release_value<'a>(release: &'a str, key: &str) -> Option<&'a str> {
    let value = release.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))?;
    Some(value.trim().trim_matches('"'))
}
