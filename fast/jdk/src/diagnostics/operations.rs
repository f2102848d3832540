//! What `jcmd`, `jstack`, `jmap` and `jinfo` ask for once they have attached.

use std::io::Write;

use vm::Scope;

use super::heap_dump::{self, Order};
use super::thread_dump::{self, Detail};
use super::{Answer, commands, flags, histogram};
use crate::options::flags::{Flag, Origin};

pub fn attach_operation(cx: &Scope, name: &str, [first, second, third]: [&str; 3]) -> Answer {
    let answer = match name {
        "jcmd" => first.lines().map(|line| commands::execute(cx, line, |_| true)).collect(),
        "threaddump" => Ok(thread_dump::describe(
            cx,
            Detail { synchronizers: first.contains('l'), allocation: first.contains('e') },
        )),
        "datadump" => {
            super::print_dump(cx);
            Ok(String::new())
        }
        "inspectheap" if second.is_empty() => Ok(histogram::describe(cx, first != "-all")),
        "inspectheap" => save(cx, second, &histogram::describe(cx, first != "-all")),
        "dumpheap" => {
            let gzip_level = (!third.is_empty()).then(|| third.parse().unwrap_or(0));
            let order =
                Order { path: first.as_ref(), only_live: second != "-all", overwrite: false, gzip_level };
            heap_dump::write(cx, order).map(|outcome| format!("Dumping heap to {first} ...\n{outcome}"))
        }
        "printflag" => match Flag::named(first) {
            Some(flag) => Ok(flag.with(&flags().value(flag).0) + "\n"),
            None => Ok(format!("no such flag '{first}'\n")),
        },
        "setflag" => flags().change(first, second, Origin::Attach).map(|()| String::new()),
        "properties" => commands::system_properties(cx),
        "agentProperties" => commands::agent_properties(cx),
        _ => Err(format!("Operation {name} not recognized!")),
    };
    answer.map_err(|why| why + "\n")
}

fn save(cx: &Scope, path: &str, text: &str) -> Answer {
    let saved = cx.safely(|| std::fs::File::create(path)?.write_all(text.as_bytes()));
    saved
        .map(|()| format!("Heap inspection file created: {path}\n"))
        .map_err(|error| format!("Unable to create {path}: {error}"))
}
