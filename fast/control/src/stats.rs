//! The totals that `-Xjit:stats` prints at exit (R36).

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use policy::Level;

use crate::Entry;

#[derive(Clone, Copy, Debug, Default)]
struct Compiles {
    bodies: u64,
    bytecode: u64,
    code: u64,
    time: Duration,
}

#[derive(Debug, Default)]
pub struct Stats {
    levels: [Compiles; Level::ALL.len()],
    loop_bodies: Compiles,
    events: BTreeMap<String, u64>,
}

impl Stats {
    pub fn compiled(&mut self, level: Level, entry: Entry, bytecode: usize, code: usize, time: Duration) {
        let row = if entry == Entry::Call { &mut self.levels[level as usize] } else { &mut self.loop_bodies };
        row.bodies += 1;
        row.bytecode += bytecode as u64;
        row.code += code as u64;
        row.time += time;
    }

    pub fn count(&mut self, event: impl fmt::Display, times: u64) {
        *self.events.entry(event.to_string()).or_default() += times;
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<10} {:>8} {:>10} {:>10} {:>10}", "JIT", "bodies", "bytecode", "code", "ms")?;
        let levels = Level::ALL.map(Level::name).into_iter().zip(&self.levels);
        for (name, Compiles { bodies, bytecode, code, time }) in
            levels.chain([("mid-loop", &self.loop_bodies)])
        {
            writeln!(
                f,
                "{name:<10} {bodies:>8} {bytecode:>10} {code:>10} {:>10.1}",
                time.as_secs_f64() * 1e3
            )?;
        }
        self.events.iter().try_for_each(|(event, count)| writeln!(f, "{count:>19} {event}"))
    }
}
