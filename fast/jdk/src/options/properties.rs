//! The system properties that the VM hands to `System`.

use std::os::unix::ffi::OsStrExt;

use super::Options;
use crate::home::Jdk;

pub const VM_NAME: &str = "Scorch 64-Bit VM";
pub const VM_VERSION: &str = env!("CARGO_PKG_VERSION");

/// Names and values in the platform's encoding.
#[derive(Debug, Default)]
pub struct Properties(Vec<(Vec<u8>, Vec<u8>)>);

impl Properties {
    pub fn set(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        self.0.retain(|(known, _)| known != name.as_ref());
        self.0.push((name.as_ref().into(), value.as_ref().into()));
    }

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.iter().find(|&(known, _)| known == name.as_bytes()).map(|(_, value)| value)
    }

    /// Sets the first of `prefix.0`, `prefix.1` and so on that has no value yet.
    pub fn add_numbered(&mut self, prefix: &str, value: &[u8]) {
        if let Some(name) =
            (0..).map(|index| format!("{prefix}.{index}")).find(|name| self.get(name).is_none())
        {
            self.set(name, value);
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[u8], &[u8])> {
        self.0.iter().map(|(name, value)| (&name[..], &value[..]))
    }
}

/// Where Debian and other distributions keep JNI libraries.
fn library_path() -> Vec<u8> {
    let triple = if cfg!(target_arch = "x86_64") { "x86_64-linux-gnu" } else { "powerpc64le-linux-gnu" };
    let system = format!(
        "/usr/java/packages/lib:/usr/lib/{triple}/jni:/lib/{triple}:/usr/lib/{triple}:/usr/lib/jni:/usr/lib64:/lib64:/lib:/usr/lib"
    );
    match std::env::var_os("LD_LIBRARY_PATH") {
        Some(path) => [path.as_bytes(), b":", system.as_bytes()].concat(),
        None => system.into(),
    }
}

impl Options {
    pub fn mode(&self) -> &'static str {
        if self.vm.interpret_only { "interpreted mode" } else { "mixed mode" }
    }

    /// Whether a property asks for the JDK's JMX agent.
    pub fn wants_management_agent(&self) -> bool {
        self.properties.iter().any(|(name, _)| name.starts_with(b"com.sun.management"))
    }

    /// The VM's defaults, overridden by the options, overridden by what describes the VM.
    pub fn system_properties(&self, jdk: &Jdk) -> Properties {
        let mut all = Properties::default();
        all.set("java.home", jdk.home().as_os_str().as_bytes());
        all.set("java.class.path", "");
        all.set("java.library.path", library_path());
        all.set("java.vm.info", self.mode());
        self.properties.iter().for_each(|(name, value)| all.set(name, value));

        let mut boot_libraries = jdk.library_directory().into_os_string().into_encoded_bytes();
        if let Some(more) = self.properties.get("sun.boot.library.path") {
            boot_libraries.extend([b":", more].concat());
        }
        all.set("sun.boot.library.path", boot_libraries);
        if let Some(path) = std::env::join_paths(&self.boot_class_path).ok().filter(|path| !path.is_empty()) {
            all.set("jdk.boot.class.path.append", path.as_bytes());
        }
        all.set("java.vm.specification.name", "Java Virtual Machine Specification");
        all.set("java.vm.specification.vendor", "Oracle Corporation");
        all.set("java.vm.specification.version", jdk.release().to_string());
        all.set("java.vm.name", VM_NAME);
        all.set("java.vm.vendor", "Scorch");
        all.set("java.vm.version", VM_VERSION);
        all.set("jdk.debug", "release");
        if !self.vm.interpret_only {
            all.set("sun.management.compiler", "Scorch Tiered Compilers");
        }
        all
    }
}
