//! The ways to store to a place and to load from it.

/// What the memory model promises of an access, from the least.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Strength {
    Plain,
    Opaque,
    ReleaseAcquire,
    Sequential,
}

/// Java statements, in which `@` is the place, `%` is its class if it is static, `#` is the value and `$` the result.
pub struct Access {
    pub name: String,
    pub strength: Strength,
    store: String,
    load: String,
}

/// Each one's name, its `VarHandle`, the handle's coordinates, its value, and the cast that makes an int of that.
const HANDLES: [[&str; 5]; 7] = [
    ["int field", "INT", "@", "#", "(int)"],
    ["long field", "LONG", "@", "(long) #", "(int) (long)"],
    ["reference field", "REFERENCE", "@", "(Object) BOXES[#]", "(Integer) (Object)"],
    ["static field", "STATIC_%", "", "#", "(int)"],
    ["int element", "INTS", "@.ints, 0", "#", "(int)"],
    ["byte element", "BYTES", "@.bytes, 0", "(byte) #", "(byte)"],
    ["reference element", "REFERENCES", "@.references, 0", "(Object) BOXES[#]", "(Integer) (Object)"],
];

impl Access {
    fn new(strength: Strength, [name, store, load]: [&str; 3]) -> Self {
        Self { name: name.into(), strength, store: store.into(), load: load.into() }
    }

    pub fn plain() -> Self {
        Self::new(Strength::Plain, ["plain field", "@.intField = #;", "$ = @.intField;"])
    }

    pub fn all() -> Vec<Self> {
        use Strength::*;
        let written = [
            (Plain, ["plain static", "%.intField = #;", "$ = %.intField;"]),
            (Plain, ["plain element", "@.ints[0] = #;", "$ = @.ints[0];"]),
            (Plain, ["plain handle", "INT.set(@, #);", "$ = (int) INT.get(@);"]),
            (
                ReleaseAcquire,
                [
                    "release and acquire fences",
                    "VarHandle.releaseFence(); @.intField = #;",
                    "$ = @.intField; VarHandle.acquireFence();",
                ],
            ),
            (
                ReleaseAcquire,
                [
                    "releasing and acquiring updates",
                    "INT.getAndSetRelease(@, #);",
                    "$ = (int) INT.getAndAddAcquire(@, 0);",
                ],
            ),
            (
                Sequential,
                [
                    "full fences",
                    "VarHandle.fullFence(); @.intField = #; VarHandle.fullFence();",
                    "$ = @.intField; VarHandle.fullFence();",
                ],
            ),
            (Sequential, ["volatile int", "@.intVolatile = #;", "$ = @.intVolatile;"]),
            (Sequential, ["volatile byte", "@.byteVolatile = #;", "$ = @.byteVolatile;"]),
            (Sequential, ["volatile long", "@.longVolatile = #;", "$ = (int) @.longVolatile;"]),
            (Sequential, ["volatile double", "@.doubleVolatile = #;", "$ = (int) @.doubleVolatile;"]),
            (
                Sequential,
                [
                    "volatile reference",
                    "@.referenceVolatile = BOXES[#];",
                    "$ = (Integer) @.referenceVolatile;",
                ],
            ),
            (Sequential, ["volatile static", "%.intVolatile = #;", "$ = %.intVolatile;"]),
            (Sequential, ["updates", "INT.getAndSet(@, #);", "$ = (int) INT.compareAndExchange(@, 7, 8);"]),
            (
                Sequential,
                [
                    "synchronized blocks",
                    "synchronized (@.monitor) { @.intField = #; }",
                    "synchronized (@.monitor) { $ = @.intField; }",
                ],
            ),
            (Sequential, ["synchronized methods", "@.set(#);", "$ = @.get();"]),
        ];
        let mut all = vec![Self::plain()];
        all.extend(written.map(|(strength, texts)| Self::new(strength, texts)));
        let modes = [
            (Opaque, "Opaque", "Opaque"),
            (ReleaseAcquire, "Release", "Acquire"),
            (Sequential, "Volatile", "Volatile"),
        ];
        for (strength, set, get) in modes {
            all.extend(HANDLES.map(|[name, handle, place, value, cast]| Self {
                name: format!("set{set} of {name}"),
                strength,
                store: format!(
                    "{handle}.set{set}({place}{}{value});",
                    if place.is_empty() { "" } else { ", " }
                ),
                load: format!("$ = {cast} {handle}.get{get}({place});"),
            }));
        }
        all
    }

    /// `x = 1` is a store and `r = y` a load. Any other step is Java already.
    pub fn java(&self, step: &str) -> String {
        let at =
            |text: &str, place| text.replace('@', place).replace('%', if place == "y" { "Y" } else { "X" });
        match step.split_once(" = ") {
            Some((place @ ("x" | "y"), value)) => at(&self.store, place).replace('#', value),
            Some((result, place @ ("x" | "y" | "z"))) => at(&self.load, place).replace('$', result),
            _ => step.into(),
        }
    }
}
