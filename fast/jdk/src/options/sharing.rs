//! `-Xshareclasses` and `-Xscmx`: whether and where things are kept between runs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// The options so far. They may come in any order.
#[derive(Default)]
pub(super) struct Sharing {
    pub config: cache::Config,
    is_off: bool,
}

impl Sharing {
    /// Takes what follows `-Xshareclasses:`. The error is the setting that is not understood.
    pub fn set<'a>(&mut self, settings: &'a [u8]) -> Result<(), &'a [u8]> {
        self.is_off = false;
        for setting in settings.split(|&byte| byte == b',') {
            match (setting, setting.strip_prefix(b"cacheDir=")) {
                (_, Some(path @ [_, ..])) => self.config.directory = Some(OsStr::from_bytes(path).into()),
                (b"none", _) => self.is_off = true,
                (b"readonly", _) => self.config.is_read_only = true,
                // Scripts for OpenJ9 pass these. One cache serves all programs, and no failure of it is fatal.
                (b"" | b"nonfatal" | b"nonFatal" | b"persistent", _) => {}
                _ if setting.starts_with(b"name=") => {}
                _ => return Err(setting),
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Option<cache::Config> {
        (!self.is_off).then_some(self.config)
    }
}
