//! Which of a JDK's programs this process is. In a Scorch home they are all this executable, under their names.

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use jdk::{Jdk, Release};

use crate::discover;
use crate::programs::{PROGRAMS, SHELL_ENGINE};

pub struct Role {
    pub jdk: Jdk,
    pub name: &'static str,
    /// What goes before the user's arguments. `java` has none.
    pub own_arguments: Vec<OsString>,
}

impl Role {
    /// Outside a home it is `java`, on the JDK that `arguments` or the environment name.
    pub fn of_this_process(arguments: &mut Vec<OsString>) -> Result<Self, String> {
        let executable = env::current_exe().unwrap_or_default();
        let program = PROGRAMS.iter().find(|(name, _)| executable.ends_with(name));
        let Some(((name, own), home)) =
            program.and_then(|it| Some((*it, Jdk::scorch_home_around(&executable)?)))
        else {
            return Ok(Self { jdk: discover::jdk(arguments)?, name: "java", own_arguments: Vec::new() });
        };
        let jdk = Jdk::at(home)?;
        let mut own_arguments = own.split_whitespace().map(OsString::from).collect();
        if name == "jshell" {
            choose_shell_engine(home, &mut own_arguments, arguments);
        }
        // It installs a security manager, which only this release forbids by default.
        if name == "rmiregistry" && jdk.release() == Release::Jdk21 {
            own_arguments.insert(0, "-J-Djava.security.manager=allow".into());
        }
        Ok(Self { jdk, name, own_arguments })
    }
}

/// jshell's default engine needs a debugger in the VM that runs the snippets.
fn choose_shell_engine(home: &Path, own: &mut Vec<OsString>, given: &[OsString]) {
    let mut class_path = OsString::from("-J-Djava.class.path=");
    class_path.push(home.join(SHELL_ENGINE));
    own.insert(0, class_path);
    // jshell takes any unambiguous start of an option's name.
    let names_engine =
        |argument: &OsString| [&b"--ex"[..], b"-ex"].iter().any(|it| argument.as_bytes().starts_with(it));
    if !given.iter().any(names_engine) {
        own.push("--execution=scorch".into());
    }
}
