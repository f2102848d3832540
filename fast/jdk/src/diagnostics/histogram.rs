//! How much of the heap each class's instances take.

use std::cmp::Reverse;
use std::fmt::Write;

use rustc_hash::FxHashMap;
use vm::collect::Cause;
use vm::log::one_line;
use vm::{ClassRef, Scope};

/// A class's module with its version, if it has a name.
fn module_of(class: ClassRef) -> Option<String> {
    let module = class.module().descriptor()?;
    Some(module.version.as_ref().map_or(module.name.clone(), |version| format!("{}@{version}", module.name)))
}

pub fn describe(cx: &Scope, only_live: bool) -> String {
    let mut rows: Vec<_> = cx.stop_the_world(|world| {
        if only_live {
            world.collect_garbage(Cause::Histogram);
        }
        let mut totals = FxHashMap::<u32, (ClassRef, usize, usize)>::default();
        world.for_each_object(|_, object| {
            let (_, bytes, count) = totals.entry(object.class().word()).or_insert((object.class(), 0, 0));
            (*bytes, *count) = (*bytes + object.size(), *count + 1);
        });
        let name =
            |class| module_of(class).map_or(format!("{class}"), |module| format!("{class} ({module})"));
        totals
            .into_values()
            .map(|(class, bytes, count)| (Reverse(bytes), one_line(&name(class)), count))
            .collect()
    });
    rows.sort();
    let mut text = format!(" num     #instances         #bytes  class name (module)\n{:-<55}\n", "");
    for ((Reverse(bytes), name, count), number) in rows.iter().zip(1..) {
        _ = writeln!(text, "{number:4}: {count:13} {bytes:14}  {name}");
    }
    let (bytes, count) = rows.iter().fold((0, 0), |(bytes, count), row| (bytes + row.0.0, count + row.2));
    text + &format!("Total {count:13} {bytes:14}\n")
}
