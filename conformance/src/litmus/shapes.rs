//! The litmus tests: what each thread does, and the outcome that only weak accesses allow.

use super::accesses::{Access, Strength};

/// What brings the weak outcome about on any processor, where it is allowed.
#[derive(Clone, Copy, PartialEq)]
pub enum Witness {
    Processor,
    Optimizer,
    /// x86-64 keeps this order by itself.
    None,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub name: &'static str,
    /// Steps for [`Access::java`]. An actor's result is `10 * s + r`.
    pub actors: &'static [&'static [&'static str]],
    /// Of the actors' results `a` to `d`, and of `r` and `s`, which are `x` and `y` at the end.
    weak: &'static str,
    pub witness: Witness,
}

pub struct Test {
    pub shape: Shape,
    pub variant: String,
    pub is_forbidden: bool,
    /// It is the first of its shape, and the likeliest to see the weak outcome.
    pub is_control: bool,
    /// The methods of its class.
    pub methods: String,
}

const fn shape(
    name: &'static str,
    actors: &'static [&'static [&'static str]],
    weak: &'static str,
    witness: Witness,
) -> Shape {
    Shape { name, actors, weak, witness }
}

/// It lets the other thread come between two steps.
const PAUSE: &str = "noise += delay(pause);";

/// Each is tested with every access, and its weak outcome is forbidden from this strength on.
const ORDERINGS: [(Strength, Shape); 9] = {
    use {Strength::*, Witness::*};
    [
        (
            Opaque,
            shape("coherence", &[&["x = 1"], &["noise = x", PAUSE, "r = z", "s = x"]], "b == 1", Optimizer),
        ),
        (
            Opaque,
            shape(
                "progress",
                &[
                    &["for (int n = 1; n < 4000; n++) { y.data = n;", "r = x", "if (r != 0) break; }"],
                    &[PAUSE, "x = 1", "VarHandle.fullFence(); r = (int) DATA.getOpaque(y);"],
                ],
                "a == 0 && b > 0 && b < 2000",
                Optimizer,
            ),
        ),
        (
            ReleaseAcquire,
            shape(
                "message passing",
                &[
                    &["y.data = 1;", "x = 1", PAUSE, "y.data = 2;"],
                    &["noise = y.data;", PAUSE, "r = x", "s = y.data;"],
                ],
                "b == 1",
                Optimizer,
            ),
        ),
        (
            ReleaseAcquire,
            shape("load buffering", &[&["r = x", "y = 1"], &["r = y", "x = 1"]], "a == 1 && b == 1", None),
        ),
        (
            ReleaseAcquire,
            shape(
                "causality",
                &[&["x = 1"], &["r = x", "y = 1"], &["r = y", "s = x"]],
                "b == 1 && c == 1",
                None,
            ),
        ),
        (
            Sequential,
            shape(
                "store buffering",
                &[&["x = 1", "r = y"], &["y = 1", "r = x"]],
                "a == 0 && b == 0",
                Processor,
            ),
        ),
        (
            Sequential,
            shape("store and load", &[&["x = 1", "y = 1"], &["y = 2", "r = x"]], "b == 0 && s == 2", None),
        ),
        (
            Sequential,
            shape("two stores", &[&["x = 1", "y = 2"], &["y = 1", "x = 2"]], "r == 1 && s == 1", None),
        ),
        (
            Sequential,
            shape(
                "independent reads",
                &[&["x = 1"], &["y = 1"], &["r = x", "s = y"], &["r = y", "s = x"]],
                "c == 1 && d == 1",
                None,
            ),
        ),
    ]
};

/// A shape, what resets its places, and its tests: each a name, and the texts for `FIRST` and `SECOND`. The first
/// test is the control, which allows the weak outcome.
struct Family(Shape, &'static str, &'static [[&'static str; 3]]);

const FAMILIES: [Family; 4] = [
    Family(
        shape("lost update", &[&["FIRST"], &["FIRST"]], "SECOND != 2", Witness::Processor),
        "x.longField = x.intField = x.byteField = x.bytes[0] = 0; x.intVolatile = 0;",
        &[
            ["volatile increment", "x.intVolatile++;", "x.intVolatile"],
            ["synchronized", "synchronized (x.monitor) { x.intField++; }", "x.intField"],
            [
                "hashed monitor",
                "x.monitor.hashCode(); synchronized (x.monitor) { x.intField++; }",
                "x.intField",
            ],
            ["ReentrantLock", "x.reentrant.lock(); x.intField++; x.reentrant.unlock();", "x.intField"],
            ["getAndAdd of int", "INT.getAndAdd(x, 1);", "x.intField"],
            ["getAndAdd of long", "LONG.getAndAddRelease(x, 1L);", "x.longField"],
            ["getAndAdd of byte", "BYTE.getAndAdd(x, (byte) 1);", "x.byteField"],
            ["getAndAdd of element", "BYTES.getAndAddAcquire(x.bytes, 0, (byte) 1);", "x.bytes[0]"],
            ["getAndBitwiseOr", "INT.getAndBitwiseOr(x, 1 << actor);", "x.intField - 1"],
            ["getAndSet", "r = (int) INT.getAndSet(x, 1);", "a + b + 1"],
            ["compareAndSet", "r = LONG.compareAndSet(x, 0L, 1L) ? 1 : 0;", "a + b + 1"],
            [
                "weakCompareAndSetPlain",
                "do r = (int) INT.getOpaque(x); while (!INT.weakCompareAndSetPlain(x, r, r + 1));",
                "x.intField",
            ],
        ],
    ),
    Family(
        shape("word tearing", &[&["FIRST"], &["FIRST"]], "SECOND", Witness::Processor),
        "x.intVolatile = x.bytes[0] = x.bytes[1] = 0;",
        &[
            ["bytes of an int", "x.intVolatile |= 1 << 8 * actor;", "x.intVolatile != 257"],
            ["plain elements", "x.bytes[actor] = 1;", "x.bytes[0] + x.bytes[1] != 2"],
            [
                "updated elements",
                "BYTES.getAndSet(x.bytes, actor, (byte) 1);",
                "x.bytes[0] + x.bytes[1] != 2",
            ],
        ],
    ),
    Family(
        shape(
            "half a value",
            &[&["FIRST"], &["long seen = SECOND; r = (int) seen == (int) (seen >> 32) ? 0 : 1;"]],
            "b == 1",
            Witness::Processor,
        ),
        "x.longField = x.longVolatile = x.intVolatile = y.intVolatile = 0; x.doubleVolatile = 0;",
        &[
            [
                "two ints",
                "x.intVolatile = 1; y.intVolatile = 1;",
                "(long) x.intVolatile << 32 | y.intVolatile",
            ],
            ["volatile long", "x.longVolatile = 0x1234567812345678L;", "x.longVolatile"],
            ["opaque long", "LONG.setOpaque(x, 0x1234567812345678L);", "(long) LONG.getOpaque(x)"],
            [
                "volatile double",
                "x.doubleVolatile = Double.longBitsToDouble(0x1234567812345678L);",
                "Double.doubleToRawLongBits(x.doubleVolatile)",
            ],
        ],
    ),
    Family(
        shape(
            "racy publication",
            &[&["FIRST"], &[PAUSE, "Object seen = x.referenceField; r = seen == null ? 1 : SECOND;"]],
            "b == 0",
            Witness::Processor,
        ),
        "x.referenceField = null;",
        &[
            ["escaping this", "new Frozen(1, x, 4 * pause);", "((Frozen) seen).value"],
            ["final field", "x.referenceField = new Frozen(pause + 1);", "((Frozen) seen).value"],
            [
                "through a final field",
                "x.referenceField = new Frozen(pause + 1);",
                "((Frozen) seen).elements[0]",
            ],
            ["record", "x.referenceField = new Point(pause + 1);", "((Point) seen).value()"],
            ["box", "x.referenceField = pause + 1000;", "(Integer) seen"],
            ["string", "x.referenceField = String.valueOf((char) (pause + 1));", "((String) seen).charAt(0)"],
            [
                "captured value",
                "x.referenceField = (java.util.function.IntSupplier) () -> pause + 1;",
                "((java.util.function.IntSupplier) seen).getAsInt()",
            ],
            ["array length", "x.referenceField = new long[pause + 1];", "((long[]) seen).length"],
            [
                "store and load fences",
                "int[] made = {1}; VarHandle.storeStoreFence(); x.referenceField = made;",
                "fenced((int[]) seen)",
            ],
        ],
    ),
];

impl Shape {
    fn methods(&self, access: &Access, reset: &str) -> String {
        let java = |steps: &[&str]| steps.iter().map(|step| access.java(step)).collect::<Vec<_>>().join(" ");
        let case = |(number, steps): (usize, &&[&str])| format!("case {number} -> {{ {} }}\n", java(steps));
        let cases: String = self.actors.iter().enumerate().map(case).collect();
        let (zeros, both) = (java(&["x = 0", "y = 0"]), java(&["int r, s;", "r = x", "s = y"]));
        format!(
            "void reset(Place x, Place y) {{ {zeros} {reset} }}
            int touch(Place x, Place y) {{ {both} return r + s + y.data; }}
            int act(int actor, Place x, Place y, Place z, int pause) {{
                int r = 0, s = 0, noise = 0;
                switch (actor) {{ {cases} }}
                this.noise[32 * actor] = noise;
                return 10 * s + r;
            }}
            boolean isWeak(Place x, Place y, int a, int b, int c, int d) {{ {both} return {}; }}",
            self.weak
        )
    }
}

pub fn tests() -> Vec<Test> {
    let mut tests = Vec::new();
    for (forbidden_from, shape) in ORDERINGS {
        tests.extend(Access::all().into_iter().enumerate().map(|(index, access)| Test {
            shape,
            is_control: index == 0,
            is_forbidden: access.strength >= forbidden_from,
            methods: shape.methods(&access, ""),
            variant: access.name,
        }));
    }
    for Family(shape, reset, variants) in FAMILIES {
        tests.extend(variants.iter().enumerate().map(|(index, &[name, first, second])| Test {
            shape,
            variant: name.into(),
            is_forbidden: index > 0,
            is_control: index == 0,
            methods: shape.methods(&Access::plain(), reset).replace("FIRST", first).replace("SECOND", second),
        }));
    }
    tests
}
