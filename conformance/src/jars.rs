//! Compiles generated sources into jars that are kept by their content. One javac stays up for all of them.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::path::{self, Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::programs::cached;

#[derive(Hash)]
pub struct Source {
    pub class: String,
    pub text: String,
}

pub struct Jars {
    /// It starts when a jar is first missing.
    javac: Mutex<Option<Javac>>,
    top_tier: u32,
}

struct Javac {
    process: Child,
    _source: TempDir,
}

impl Jars {
    /// HotSpot's optimizer makes javac faster, but pays for itself only over many files.
    pub fn for_files(count: usize) -> Self {
        Self { javac: Mutex::default(), top_tier: if count > 2000 { 4 } else { 1 } }
    }

    /// Gives a jar in a folder of its own below `cache`.
    pub fn compile(&self, cache: &Path, sources: &[Source]) -> Result<PathBuf> {
        let mut key = DefaultHasher::new();
        sources.hash(&mut key);
        fs::create_dir_all(cache).with_context(|| cache.display().to_string())?;
        let folder = path::absolute(cache)?.join(format!("{}-{:016x}", sources[0].class, key.finish()));
        let mut javac = self.javac.lock().expect("no holder panics");
        let folder = cached(folder, |out| {
            let scratch = tempfile::tempdir()?;
            for Source { class, text } in sources {
                fs::write(scratch.path().join(class).with_extension("java"), text)?;
            }
            let running = javac.take().map_or_else(|| Javac::start(self.top_tier), Ok)?;
            javac.insert(running).compile(scratch.path(), &out.join("classes.jar"))
        })?;
        Ok(folder.join("classes.jar"))
    }
}

impl Javac {
    fn start(top_tier: u32) -> Result<Self> {
        let source = tempfile::tempdir()?;
        fs::write(source.path().join("Jars.java"), include_str!("Jars.java"))?;
        let mut java = Command::new("java");
        java.args(["-XX:+UseSerialGC", "-Xmn256m", &format!("-XX:TieredStopAtLevel={top_tier}")])
            .arg(source.path().join("Jars.java"));
        let process = java.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("cannot run java")?;
        Ok(Self { process, _source: source })
    }

    fn compile(&mut self, sources: &Path, jar: &Path) -> Result<()> {
        writeln!(
            self.process.stdin.as_mut().expect("it is piped"),
            "{}\t{}",
            sources.display(),
            jar.display()
        )?;
        let mut answer = BufReader::new(self.process.stdout.as_mut().expect("it is piped")).lines();
        let errors = answer.next().context("javac has died")??;
        ensure!(errors.is_empty(), errors.replace('\t', "\n"));
        Ok(())
    }
}

impl Drop for Javac {
    /// Waiting closes its input, which ends it.
    fn drop(&mut self) {
        _ = self.process.wait();
    }
}
