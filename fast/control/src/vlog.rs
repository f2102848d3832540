//! The `-Xjit:vlog` file.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::sync::{Arc, Mutex, PoisonError};

use policy::LogSink;

/// Clones write to the same file.
#[derive(Clone)]
pub struct LogFile(Arc<Mutex<Option<io::Result<BufWriter<File>>>>>);

impl LogFile {
    pub fn new(file: File) -> LogFile {
        LogFile(Arc::new(Mutex::new(Some(Ok(BufWriter::new(file))))))
    }

    pub fn flush(&self) {
        self.write(BufWriter::flush);
    }

    fn write(&self, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Ok(file)) = &mut *state
            && let Err(error) = write(file)
        {
            *state = Some(Err(error));
        }
    }

    /// Ends the log after a whole line, though other threads may still be deciding. Reports the first
    /// error in writing it.
    pub fn close(&self) -> io::Result<()> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), |file| file?.flush())
    }
}

impl LogSink for LogFile {
    fn write_line(&self, line: &str) {
        self.write(|file| writeln!(file, "{line}"));
    }
}
