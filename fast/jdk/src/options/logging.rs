//! `-Xlog:SELECTION:OUTPUT:DECORATIONS:ROTATION`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use vm::log::{Decoration, Destination, Request, Rotation, Topic};

use super::parse_size;

const DECORATIONS: [(&str, &str, Decoration); 12] = [
    ("time", "t", Decoration::Time),
    ("utctime", "utc", Decoration::UniversalTime),
    ("uptime", "u", Decoration::Uptime),
    ("timemillis", "tm", Decoration::TimeMillis),
    ("uptimemillis", "um", Decoration::UptimeMillis),
    ("timenanos", "tn", Decoration::TimeNanos),
    ("uptimenanos", "un", Decoration::UptimeNanos),
    ("hostname", "hn", Decoration::Host),
    ("pid", "p", Decoration::Process),
    ("tid", "ti", Decoration::Thread),
    ("level", "l", Decoration::Level),
    ("tags", "tg", Decoration::Tags),
];

pub const HELP: &str = "\
Usage: -Xlog[:[selection][:[output][:[decorations][:rotation]]]]
  selection    TAG[+TAG...][*][=LEVEL], with commas between; or all, or disable
               Scorch has lines at the level info for gc, class+load and class+unload.
               HotSpot's other tags are accepted.
  output       stdout, stderr or [file=]NAME, where %p is the process id and %t the time
  decorations  time, utctime, uptime, timemillis, uptimemillis, timenanos, uptimenanos,
               hostname, pid, tid, level, tags; or none. The default is uptime,level,tags.
  rotation     filecount=5,filesize=20m are the defaults. With filecount=0 there is one file.
Example: -Xlog:gc*:file=gc.log:time,tags:filecount=10,filesize=100m
";

/// `settings` is what follows `-Xlog:`. The error says which part is wrong.
pub fn parse(settings: &[u8]) -> Result<Request, String> {
    let mut is_quoted = false;
    let mut parts = settings.split(|&byte| {
        is_quoted ^= byte == b'"';
        byte == b':' && !is_quoted
    });
    let [selection, output, decorations, rotation] = [(); 4].map(|()| parts.next().unwrap_or_default());
    if parts.next().is_some() {
        return Err("it has too many parts".into());
    }
    let [selection, decorations, rotation] = [selection, decorations, rotation].map(String::from_utf8_lossy);
    let selection = if selection.is_empty() { "all" } else { &selection };
    Ok(Request {
        destination: match output {
            b"" | b"stdout" | b"#0" => Destination::Output,
            b"stderr" | b"#1" => Destination::Error,
            _ => file(output.strip_prefix(b"file=").unwrap_or(output)),
        },
        topics: selection.split(',').map(select).collect::<Result<Vec<_>, _>>()?.concat(),
        decorations: match &*decorations {
            "" => None,
            "none" => Some(Vec::new()),
            names => Some(names.split(',').map(decoration).collect::<Result<_, _>>()?),
        },
        rotation: rotation
            .split(',')
            .filter(|setting| !setting.is_empty())
            .try_fold(Rotation::default(), rotate)?,
    })
}

/// The lines about collections, to a file.
pub fn collections_to(path: &[u8]) -> Request {
    Request { destination: file(path), ..Request::switching(&[Topic::Collection], true) }
}

fn file(name: &[u8]) -> Destination {
    let unquoted = name.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\""));
    Destination::File(OsStr::from_bytes(unquoted.unwrap_or(name)).into())
}

fn select(selector: &str) -> Result<Vec<(Topic, bool)>, String> {
    let selector = selector.to_ascii_lowercase();
    let (tags, level) = selector.split_once('=').unwrap_or((&selector, "info"));
    let is_on = match level {
        "trace" | "debug" | "info" => true,
        "warning" | "error" | "off" => false,
        _ => return Err(format!("'{level}' is no level")),
    };
    let is_open = tags.ends_with('*') || tags == "all";
    let tags: Vec<_> = tags.trim_end_matches('*').split('+').filter(|&tag| tag != "all").collect();
    // Any other tag is taken for one of HotSpot's, none of which is this close to ours.
    for own in Topic::ALL.iter().flat_map(|topic| topic.tags().split(',')) {
        if let Some(tag) = tags.iter().find(|tag| strsim::osa_distance(tag, own) == 1) {
            return Err(format!("'{tag}' is no tag. Did you mean '{own}'?"));
        }
    }
    let is_selected = |topic: &Topic| {
        let own = || topic.tags().split(',');
        tags.iter().all(|tag| own().any(|own| own == *tag)) && (is_open || own().count() == tags.len())
    };
    Ok(Topic::ALL.into_iter().filter(is_selected).map(|topic| (topic, is_on)).collect())
}

fn decoration(name: &str) -> Result<Decoration, String> {
    let found = DECORATIONS.iter().find(|known| [known.0, known.1].contains(&name));
    found.map(|known| known.2).ok_or_else(|| format!("'{name}' is no decoration"))
}

fn rotate(rotation: Rotation, setting: &str) -> Result<Rotation, String> {
    const MOST_FILES: usize = 1000;
    match setting.split_once('=').map(|(name, value)| (name, parse_size(value))) {
        Some(("filecount", Some(count @ ..=MOST_FILES))) => Ok(Rotation { count, ..rotation }),
        Some(("filesize", Some(size))) => Ok(Rotation { size, ..rotation }),
        _ => Err(format!("'{setting}' is neither a filecount up to {MOST_FILES} nor a filesize")),
    }
}
