//! `scorch-tool home`: a JDK folder whose programs run on Scorch.
//!
//! The original JDK's files are symbolic links, so its updates arrive. Scorch's own are copies, since scripts
//! find a JDK by resolving the links that lead to its `java`.

#[path = "../../programs.rs"]
mod programs;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use jdk::Jdk;
use programs::{PROGRAMS, SHELL_ENGINE};

use crate::{Result, discover};

const LIBRARY: &str = "lib/server/libjvm.so";
/// It also stands in the library's place, for whoever wonders why that does not load.
const NO_LIBRARY: &str = "\
this Scorch came without libjvm.so, since `cargo install` cannot install a library. The JDK's programs
work, but a program that embeds a VM cannot load this home's. To add it, run this in a checkout:
    cargo build --release -p scorch-libjvm && scorch-tool home HOME --libjvm target/release/libjvm.so
";

/// Make a JDK folder whose java, javac, jar, jshell and the rest run on Scorch
///
/// Point JAVA_HOME at it, and put its bin on PATH. It links to the files of an installed JDK, which is not
/// changed, and holds a copy of Scorch. Run the command again after upgrading Scorch.
#[derive(clap::Args)]
pub struct Arguments {
    /// A new or empty folder, or a home to bring up to date
    dir: PathBuf,
    /// The JDK to link to [default: that of JAVA_HOME, else that of the java on PATH]
    #[arg(long, value_name = "DIR")]
    jdk: Option<PathBuf>,
    /// Scorch's library for programs that embed a VM [default: libjvm.so beside this program, or in ../lib/scorch]
    #[arg(long, value_name = "FILE")]
    libjvm: Option<PathBuf>,
}

pub fn run(Arguments { dir, jdk, libjvm }: Arguments) -> Result {
    let mut command = vec![OsString::new()];
    command.extend(jdk.into_iter().flat_map(|home| ["--jdk".into(), home.into()]));
    let mut jdk = discover::jdk(&mut command)?;
    if let Some(original) = original_of(jdk.home()) {
        jdk = Jdk::at(&original)?;
    }
    let tool = env::current_exe().map_err(|error| format!("cannot find this program: {error}"))?;
    let scorch = tool.with_file_name("scorch");
    let installed = ["libjvm.so", "../lib/scorch/libjvm.so"].map(|path| tool.with_file_name(path));
    let libjvm = libjvm.or_else(|| installed.into_iter().find(|path| path.exists()));
    for file in [&scorch].into_iter().chain(&libjvm) {
        fs::File::open(file).map_err(cannot("read", file))?;
    }

    let home = Home::claim(&dir, jdk.home())?;
    home.link_to_original()?;
    let mut notes = home.add_programs(&scorch)?;
    // The JDK's launcher library wants to see a file here, even though it is never loaded.
    replace(&home.path.join(LIBRARY), |new| match &libjvm {
        Some(library) => fs::copy(library, new).map(drop),
        None => fs::write(new, NO_LIBRARY),
    })?;
    if libjvm.is_none() {
        notes += &format!("note: {NO_LIBRARY}");
    }
    if home.path.join("bin/jshell").exists() {
        home.add_shell_engine()?;
    }
    let quoted = home.path.display().to_string().replace('\'', r"'\''");
    crate::print(&format!(
        "{notes}{} runs the class library of {} on Scorch. To use it:\n    \
         export JAVA_HOME='{quoted}'; export PATH=\"$JAVA_HOME/bin:$PATH\"\n",
        home.path.display(),
        home.original.display(),
    ))
}

fn original_of(home: &Path) -> Option<PathBuf> {
    Some(OsString::from_vec(fs::read(home.join(Jdk::ORIGINAL)).ok()?).into())
}

struct Home<'a> {
    path: PathBuf,
    original: &'a Path,
}

impl<'a> Home<'a> {
    /// The folders that are the home's own, since they hold more than links.
    const FOLDERS: [&'static str; 4] = ["", "bin", "lib", "lib/server"];

    /// Marks `dir` as a home of `original`. If it was one before, its links to that JDK go.
    fn claim(dir: &Path, original: &'a Path) -> Result<Self> {
        let absolute = std::path::absolute(dir).map_err(cannot("use", dir))?;
        if absolute
            .ancestors()
            .find_map(|it| it.canonicalize().ok())
            .is_some_and(|it| it.starts_with(original))
        {
            return Err(format!(
                "{} is inside the JDK {}: name a folder outside it",
                dir.display(),
                original.display()
            ));
        }
        fs::create_dir_all(dir).map_err(cannot("create", dir))?;
        let path = dir.canonicalize().map_err(cannot("use", dir))?;
        let former = original_of(&path);
        if former.is_none() && !entries(&path)?.is_empty() {
            return Err(format!("{} is neither empty nor a Scorch home", dir.display()));
        }
        for folder in Self::FOLDERS.map(|folder| path.join(folder)) {
            fs::create_dir_all(&folder).map_err(cannot("create", &folder))?;
            for entry in entries(&folder)? {
                if former.as_ref().is_some_and(|jdk| entry.read_link().is_ok_and(|to| to.starts_with(jdk))) {
                    fs::remove_file(&entry).map_err(cannot("remove", &entry))?;
                }
            }
        }
        replace(&path.join(Jdk::ORIGINAL), |new| fs::write(new, original.as_os_str().as_encoded_bytes()))?;
        Ok(Self { path, original })
    }

    /// Links to all but the programs and other VMs. What the user has put in a link's place stays.
    fn link_to_original(&self) -> Result {
        let signal_chaining = self.original.join("lib/server/libjsig.so");
        let mut targets = [entries(self.original)?, entries(&self.original.join("lib"))?].concat();
        targets.extend(Some(signal_chaining).filter(|path| path.exists()));
        for target in targets.iter().filter(|target| !target.join("libjvm.so").exists()) {
            let link = self.path.join(target.strip_prefix(self.original).unwrap_or(target));
            match symlink(target, &link) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                result => result.map_err(cannot("create", &link))?,
            }
        }
        Ok(())
    }

    /// Gives `scorch` the name of each of the JDK's programs. Returns notes on those that it cannot stand for.
    fn add_programs(&self, scorch: &Path) -> Result<String> {
        let java = self.path.join("bin/java");
        replace(&java, |new| fs::copy(scorch, new).map(drop))?;
        let mut notes = String::new();
        for program in entries(&self.original.join("bin"))? {
            match PROGRAMS.iter().find(|(name, _)| program.ends_with(name)) {
                Some(("java", _)) => {}
                Some((name, _)) => replace(&java.with_file_name(name), |new| {
                    fs::hard_link(&java, new).or_else(|_| fs::copy(&java, new).map(drop))
                })?,
                None => {
                    notes +=
                        &format!("note: {} is not a program of OpenJDK, and is left out\n", program.display())
                }
            }
        }
        Ok(notes)
    }

    fn add_shell_engine(&self) -> Result {
        let classes = self.path.join(SHELL_ENGINE);
        let (services, source) = (classes.join("META-INF/services"), classes.join("ShellEngine.java"));
        fs::create_dir_all(&services)
            .and_then(|()| {
                fs::write(services.join("jdk.jshell.spi.ExecutionControlProvider"), "scorch.ShellEngine\n")
            })
            .and_then(|()| fs::write(&source, include_str!("ShellEngine.java")))
            .map_err(cannot("write to", &classes))?;
        let javac = self.path.join("bin/javac");
        let mut command = Command::new(&javac);
        // Neither the user's class path nor their agents have a part in this.
        command.env_remove("JAVA_TOOL_OPTIONS").env_remove("_JAVA_OPTIONS").env_remove("JDK_JAVAC_OPTIONS");
        command.args(["-J-Xshareclasses:none", "-proc:none", "-cp", ".", "-d", ".", "ShellEngine.java"]);
        let output = command.current_dir(&classes).output().map_err(cannot("run", &javac))?;
        if !output.status.success() {
            let messages = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            return Err(format!("{} cannot compile {}:\n{messages}", javac.display(), source.display()));
        }
        Ok(())
    }
}

/// Has `make` write a new file, which then takes the name. A program that runs from the old one is not disturbed.
fn replace(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> Result {
    let new = path.with_file_name(format!(".new-{}", std::process::id()));
    let result = make(&new).and_then(|()| fs::rename(&new, path));
    fs::remove_file(&new).ok();
    result.map_err(cannot("write", path))
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(cannot("read", folder))
}

fn cannot(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> String {
    move |error| format!("cannot {verb} {}: {error}", path.display())
}
