//! Finds the programs in a folder and reads the directives in their leading comments.

use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// A source file that has a `main` method.
#[derive(Debug, Default)]
pub struct Program {
    /// Below the folder, without the extension.
    pub path: PathBuf,
    pub name: String,
    pub main_class: String,
    /// `// flags:` options for both VMs.
    pub flags: Vec<String>,
    pub hotspot_flags: Vec<String>,
    /// `// variant:` a flag of Scorch's, with which the `scorching` tier is run once more; `// eager-variant:` likewise.
    pub variants: Vec<(&'static str, String)>,
    /// `// arguments:` for `main`.
    pub arguments: Vec<String>,
    /// `// native:` C files beside the program, each built as a JNI library.
    pub libraries: Vec<String>,
    /// `// modules:` a folder of module sources beside the program, put on the module path.
    pub modules: Option<String>,
    /// `// compare: stderr`
    pub compares_stderr: bool,
    /// `// jdk:` the oldest feature release that it runs on.
    pub first_jdk: Option<u32>,
    /// `// last-jdk:` the newest.
    pub last_jdk: Option<u32>,
}

/// Every file under `folder`, in a fixed order. With `enter_modules` off, modules' sources are left out.
pub fn files(folder: &Path, enter_modules: bool) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| enter_modules || !entry.path().join("module-info.java").exists()) {
        files.extend(Some(entry?.into_path()).filter(|path| path.is_file()));
    }
    Ok(files)
}

pub fn is_java(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "java")
}

pub fn discover(folder: &Path) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for file in files(folder, false)?.iter().filter(|file| is_java(file)) {
        let context = || file.display().to_string();
        let text = fs::read_to_string(file).with_context(context)?;
        if text.contains("void main(") {
            let path = file.strip_prefix(folder)?.with_extension("");
            programs.push(Program::parse(path, &text).with_context(context)?);
        }
    }
    Ok(programs)
}

impl Program {
    fn parse(path: PathBuf, text: &str) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let package = text.lines().find_map(|line| Some(line.strip_prefix("package ")?.split_once(';')?.0));
        let main_class = package.map_or(name.clone(), |package| format!("{}.{name}", package.trim()));
        let mut program = Program { path, name, main_class, ..Default::default() };
        let comments = text.lines().map_while(|line| line.strip_prefix("//"));
        for (key, value) in comments.filter_map(|comment| comment.split_once(':')) {
            let words = || shlex::split(value).with_context(|| format!("bad quoting in '{key}:{value}'"));
            match (key.trim(), value.trim()) {
                ("flags", _) => program.flags.extend(words()?),
                ("hotspot", _) => program.hotspot_flags.extend(words()?),
                ("variant", flag) => program.variants.push(("scorching", flag.into())),
                ("eager-variant", flag) => program.variants.push(("eager", flag.into())),
                ("arguments", _) => program.arguments.extend(words()?),
                ("native", _) => program.libraries.extend(words()?),
                ("modules", folder) => program.modules = Some(folder.into()),
                ("compare", "stderr") => program.compares_stderr = true,
                ("jdk", release) => program.first_jdk = Some(release.parse()?),
                ("last-jdk", release) => program.last_jdk = Some(release.parse()?),
                _ => {}
            }
        }
        Ok(program)
    }

    pub fn runs_on(&self, release: u32) -> bool {
        (self.first_jdk.unwrap_or(0)..=self.last_jdk.unwrap_or(u32::MAX)).contains(&release)
    }

    /// The flags that javac needs too.
    pub fn compiler_flags(&self) -> impl Iterator<Item = &String> {
        let starts = ["--add-exports=", "--add-modules=jdk.", "--enable-preview"];
        self.flags.iter().filter(move |flag| starts.iter().any(|start| flag.starts_with(start)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_leading_comment_has_directives() {
        let text =
            "// flags: -Xmx8m -ea\n// arguments: 'a b' c\n// compare: stderr\npackage p;\n// flags: -x";
        let program = Program::parse("p/Main".into(), text).unwrap();
        assert_eq!(program.main_class, "p.Main");
        assert_eq!(program.flags, ["-Xmx8m", "-ea"]);
        assert_eq!(program.arguments, ["a b", "c"]);
        assert!(program.compares_stderr);
    }

    #[test]
    fn a_program_may_name_its_first_and_last_jdk() {
        let runs =
            |text| [17, 21, 25].map(|release| Program::parse("A".into(), text).unwrap().runs_on(release));
        assert_eq!(runs(""), [true, true, true]);
        assert_eq!(runs("// jdk: 21"), [false, true, true]);
        assert_eq!(runs("// jdk: 21\n// last-jdk: 21"), [false, true, false]);
    }
}
