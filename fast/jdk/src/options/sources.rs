//! Options from environment variables and files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::Refusal;
use super::flags::Origin;

/// An option, and where it came from.
pub type Given = (Vec<u8>, Origin);

const FLAGS_FILE: &[u8] = b"-XX:Flags=";
const OPTIONS_FILES: [&[u8]; 2] = [b"-XX:VMOptionsFile=", b"-Xoptionsfile="];

pub fn from(origin: Origin, options: Vec<Vec<u8>>) -> Vec<Given> {
    options.into_iter().map(|option| (option, origin)).collect()
}

pub fn variable(name: &str) -> Result<Vec<Given>, Refusal> {
    let Some(value) = std::env::var_os(name) else { return Ok(Vec::new()) };
    eprintln!("Picked up {name}: {}", value.display());
    let options =
        split(value.as_bytes()).ok_or_else(|| Refusal::Option(format!("Unmatched quote in {name}")))?;
    Ok(from(Origin::Environment, options))
}

fn options_file(option: &[u8]) -> Option<&[u8]> {
    OPTIONS_FILES.iter().find_map(|prefix| option.strip_prefix(*prefix))
}

/// Puts each options file in its option's place, and the last flags file before all else.
pub fn expand_files(options: Vec<Given>) -> Result<Vec<Given>, Refusal> {
    let mut expanded = Vec::with_capacity(options.len());
    for (option, origin) in options {
        match options_file(&option) {
            Some(path) => expanded.extend(from(origin, read("options", path)?)),
            None => expanded.push((option, origin)),
        }
    }
    if let Some(path) = expanded.iter().rev().find_map(|(option, _)| option.strip_prefix(FLAGS_FILE)) {
        let with_prefix =
            |flag: Vec<u8>| if flag.starts_with(b"-XX:") { flag } else { [&b"-XX:"[..], &flag].concat() };
        let flags = read("settings", path)?.into_iter().map(with_prefix).collect();
        expanded.splice(..0, from(Origin::File, flags));
    }
    Ok(expanded)
}

fn read(what: &str, path: &[u8]) -> Result<Vec<Vec<u8>>, Refusal> {
    let path = OsStr::from_bytes(path);
    let refuse =
        |why: &str| Refusal::Option(format!("Could not use {what} file '{}': {why}", path.display()));
    let contents = std::fs::read(path).map_err(|error| refuse(&error.to_string()))?;
    if contents.contains(&0) {
        return Err(refuse("it has zero bytes, as UTF-16 does; save it as UTF-8"));
    }
    let contents = contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&contents);
    let mut options = words(contents, true).ok_or_else(|| refuse("a quote is not closed"))?;
    // OpenJ9's files continue a line with this.
    options.retain(|option| option != b"\\");
    if options.iter().any(|option| options_file(option).is_some()) {
        return Err(refuse("it names another options file"));
    }
    Ok(options)
}

/// Splits at white space outside quotes, and drops the quotes. `None` if one is left open.
pub fn split(text: &[u8]) -> Option<Vec<Vec<u8>>> {
    words(text, false)
}

/// A comment goes from a `#` that starts a word to the end of its line.
fn words(text: &[u8], has_comments: bool) -> Option<Vec<Vec<u8>>> {
    let (mut words, mut word, mut quote) = (Vec::new(), Vec::new(), None);
    let mut bytes = text.iter().chain(b"\n");
    while let Some(&byte) = bytes.next() {
        match quote {
            Some(open) if byte == open => quote = None,
            None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
            None if byte.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            None if byte == b'#' && has_comments && word.is_empty() => {
                _ = bytes.find(|end| b"\r\n".contains(end))
            }
            _ => word.push(byte),
        }
    }
    words.retain(|word| !word.is_empty());
    quote.is_none().then_some(words)
}
