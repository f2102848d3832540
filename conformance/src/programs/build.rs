//! Compiles programs into a cache that is keyed by the content of their folder and by the JDK.

use super::program::{self, Program};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

const LAST_WITH_ASM: u32 = 23;

/// The JDK whose `javac` and HotSpot are used.
#[derive(Clone, Hash)]
pub struct Jdk {
    pub home: PathBuf,
    pub release: u32,
    version: String,
}

impl Jdk {
    /// The one in `home`, or else that of the `java` on `PATH`.
    pub fn find(home: Option<&Path>) -> Result<Self> {
        let java = home.map_or("java".into(), |home| home.join("bin/java"));
        let properties = tool(Command::new(java).args(["-XshowSettings:properties", "-version"]))?;
        let property = |name| {
            let value =
                properties.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(" = "));
            value.with_context(|| format!("`java` does not show {name}"))
        };
        Ok(Jdk {
            home: property("java.home")?.into(),
            release: property("java.specification.version")?.parse()?,
            version: property("java.runtime.version")?.into(),
        })
    }

    /// The programs write classes with the ASM inside the JDK. One that has none borrows it from the `java` on `PATH`.
    fn borrowed_classes(&self, folder: PathBuf) -> Result<Option<PathBuf>> {
        let extract = |out: &Path| {
            let lender = Jdk::find(None)?;
            ensure!(
                lender.release <= LAST_WITH_ASM,
                "JDK {} needs an older `java` on PATH, for its ASM",
                self.release
            );
            let mut jimage = Command::new(lender.home.join("bin/jimage"));
            jimage.args(["extract", "--include", "/java.base/jdk/internal/org/objectweb/asm/**", "--dir"]);
            tool(jimage.arg(out).arg(lender.home.join("lib/modules")))
        };
        (self.release > LAST_WITH_ASM).then(|| Ok(cached(folder, extract)?.join("java.base"))).transpose()
    }

    /// An export of a package that `java.base` lacks would hide the borrowed one.
    fn compiler_flags<'a>(&self, program: &'a Program) -> impl Iterator<Item = &'a String> {
        program
            .compiler_flags()
            .filter(|flag| self.release <= LAST_WITH_ASM || !flag.contains(".objectweb.asm"))
    }

    fn javac(&self, out: &Path, class_path: Option<&Path>) -> Command {
        let mut javac = Command::new(self.home.join("bin/javac"));
        javac.args(["-J-XX:TieredStopAtLevel=1", "-g", "-encoding", "UTF-8", "-proc:none", "-nowarn"]);
        javac.args(["-XDignore.symbol.file", "-source", &self.release.to_string(), "-d"]).arg(out);
        javac.arg("-cp").arg(class_path.unwrap_or(out));
        javac
    }
}

pub struct Builder {
    sources: PathBuf,
    output: PathBuf,
    pub jdk: Jdk,
    /// What follows the programs' own classes on the class path.
    borrowed: Option<PathBuf>,
    /// The classes of all programs. Absent if they do not compile together, as when two share a class name.
    shared_classes: Option<PathBuf>,
}

impl Builder {
    pub fn new(sources: &Path, programs: &[Program], cache: &Path, jdk: Jdk) -> Result<Self> {
        let mut key = DefaultHasher::new();
        jdk.hash(&mut key);
        for file in program::files(sources, true)? {
            (&file, fs::read(&file)?).hash(&mut key);
        }
        let output = cache.join(format!("{:016x}", key.finish()));
        fs::create_dir_all(&output)?;

        let borrowed = jdk.borrowed_classes(output.join("borrowed"))?;
        let mut files = program::files(sources, false)?;
        let (fitting, others): (Vec<_>, Vec<_>) =
            programs.iter().partition(|program| program.runs_on(jdk.release));
        files.retain(|file| {
            program::is_java(file) && others.iter().all(|other| *file != source_of(sources, other))
        });
        let flags: BTreeSet<_> =
            fitting.into_iter().flat_map(|program| jdk.compiler_flags(program)).collect();
        let shared_classes = cached(output.join("classes"), |out| {
            tool(jdk.javac(out, borrowed.as_deref()).args(flags).args(files))
        })
        .inspect_err(|error| eprintln!("compiling each program by itself, because {error}"))
        .ok();
        Ok(Builder { sources: sources.into(), output, jdk, borrowed, shared_classes })
    }

    /// Where HotSpot's result for `program` is kept.
    pub fn result_file(&self, program: &Program) -> PathBuf {
        self.product(program, "json")
    }

    fn product(&self, program: &Program, kind: &str) -> PathBuf {
        self.output.join(format!("{}.{kind}", program.path.to_string_lossy().replace('/', ".")))
    }

    /// Builds what `program` still needs, and returns the VM arguments that run it.
    pub fn arguments(&self, program: &Program, cross_compiler: Option<&[String]>) -> Result<Vec<String>> {
        let source = source_of(&self.sources, program);
        let mut arguments = program.flags.clone();
        if !program.libraries.is_empty() {
            let gcc = ["gcc".to_owned()];
            let (kind, compiler) = cross_compiler.map_or(("native", &gcc[..]), |cross| ("cross", cross));
            let libraries = cached(self.product(program, kind), |out| {
                program
                    .libraries
                    .iter()
                    .try_for_each(|file| self.gcc(compiler, &source.with_file_name(file), out))
            })?;
            arguments.push(format!("-Djava.library.path={}", libraries.display()));
        }
        if let Some(folder) = program.modules.as_ref().map(|folder| source.with_file_name(folder)) {
            let files = program::files(&folder, true)?.into_iter().filter(|file| program::is_java(file));
            let modules = cached(self.product(program, "modules"), |out| {
                tool(self.javac(out).arg("--module-source-path").arg(&folder).args(files))
            })?;
            arguments.push(format!("--module-path={}", modules.display()));
        }
        let classes = match &self.shared_classes {
            Some(classes) => classes.clone(),
            None => cached(self.product(program, "classes"), |out| {
                let roots = std::env::join_paths([&source.with_file_name(""), &self.sources])?;
                tool(
                    self.javac(out)
                        .args(self.jdk.compiler_flags(program))
                        .arg("-sourcepath")
                        .arg(roots)
                        .arg(&source),
                )
            })?,
        };
        let classes = std::env::join_paths([&classes].into_iter().chain(&self.borrowed))?;
        arguments.extend(["-cp".into(), classes.display().to_string(), program.main_class.clone()]);
        arguments.extend_from_slice(&program.arguments);
        Ok(arguments)
    }

    fn javac(&self, out: &Path) -> Command {
        self.jdk.javac(out, self.borrowed.as_deref())
    }

    fn gcc(&self, compiler: &[String], source: &Path, out: &Path) -> Result<()> {
        let library = format!("lib{}.so", source.file_stem().unwrap_or_default().display());
        let (name, flags) = compiler.split_first().context("--cross-cc is empty")?;
        let mut gcc = Command::new(name);
        gcc.args(flags).args(["-O1", "-Wall", "-shared", "-fPIC", "-pthread"]);
        gcc.arg("-I").arg(self.jdk.home.join("include")).arg("-I").arg(self.jdk.home.join("include/linux"));
        tool(gcc.arg(source).arg("-o").arg(out.join(library))).map(drop)
    }
}

fn source_of(sources: &Path, program: &Program) -> PathBuf {
    sources.join(&program.path).with_added_extension("java")
}

/// Has `fill` make `folder` unless it exists. The folder appears complete or not at all.
pub(crate) fn cached<T>(folder: PathBuf, fill: impl FnOnce(&Path) -> Result<T>) -> Result<PathBuf> {
    if !folder.exists() {
        let scratch = tempfile::tempdir_in(folder.with_file_name(""))?;
        fill(scratch.path())?;
        // Another process may have finished first, with the same result.
        fs::rename(scratch.path(), &folder).or_else(|error| folder.exists().then_some(()).ok_or(error))?;
    }
    Ok(folder)
}

/// Runs a tool that must succeed, and returns its diagnostics.
fn tool(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    let diagnostics = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success(), "{name} failed:\n{diagnostics}");
    Ok(diagnostics)
}
