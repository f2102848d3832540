//! The JDK that supplies the class library.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The feature release whose class library this crate serves.
pub const FEATURE_VERSION: u32 = 17;

static SELECTED: OnceLock<Jdk> = OnceLock::new();

#[derive(Debug)]
pub struct Jdk {
    home: PathBuf,
    runtime_version: String,
}

impl Jdk {
    /// The JDK in `home`, or why Scorch cannot run on it.
    pub fn at(home: &Path) -> Result<Self, String> {
        let refuse = |reason: String| format!("{} {reason}", home.display());
        let home = home.canonicalize().map_err(|error| refuse(format!("is not a JDK: {error}")))?;
        let release = fs::read_to_string(home.join("release"))
            .map_err(|error| refuse(format!("is not a JDK: cannot read its release file: {error}")))?;
        let version = release_value(&release, "JAVA_VERSION")
            .ok_or_else(|| refuse("is not a JDK: its release file has no JAVA_VERSION".into()))?;
        if version.split(['.', '-', '+']).next().and_then(|number| number.parse().ok())
            != Some(FEATURE_VERSION)
        {
            return Err(refuse(format!(
                "is JDK {version}, which is not supported: Scorch needs JDK {FEATURE_VERSION}"
            )));
        }
        let runtime_version = release_value(&release, "JAVA_RUNTIME_VERSION").unwrap_or(version).into();
        Ok(Self { home, runtime_version })
    }

    /// Makes this the JDK of the process's VM, unless it has one. Returns the one that it has now.
    pub fn select(self) -> &'static Self {
        SELECTED.get_or_init(|| self)
    }

    pub(crate) fn selected() -> Option<&'static Self> {
        SELECTED.get()
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn runtime_version(&self) -> &str {
        &self.runtime_version
    }

    /// Stands for the classes of the JDK's image.
    pub fn identity(&self) -> std::io::Result<cache::Digest> {
        cache::this_file(&self.library_directory().join("modules"))
    }

    pub fn library_directory(&self) -> PathBuf {
        self.home.join("lib")
    }

    /// The path of the native library that `System.loadLibrary` calls `name`.
    pub fn library(&self, name: &str) -> PathBuf {
        self.library_directory().join(format!("lib{name}.so"))
    }
}

fn release_value<'a>(release: &'a str, key: &str) -> Option<&'a str> {
    let value = release.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))?;
    Some(value.trim().trim_matches('"'))
}
