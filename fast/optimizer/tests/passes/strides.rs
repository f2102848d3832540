//! Random loops that walk memory by byte offsets, as those over a `MemorySegment` do.

use crate::generate::Random;
use crate::interpret::interior;

/// The array of 40 ints.
const ARRAY: i64 = 4;

/// The counter's start and limit, a bound for offsets, two addends, and the array's address and reference.
pub fn arguments(random: &mut Random) -> Vec<i64> {
    let edges = [i64::MIN, i64::MAX, i32::MIN.into(), i32::MAX.into(), 1 << 30, 1 << 32, 1 << 62];
    let mut near = |usual: &[i64]| match random.below(12) {
        0 => random.pick(&edges).wrapping_add(random.pick(&[-8, -1, 0, 1, 8])),
        _ => random.pick(usual),
    };
    let (low, high) = (near(&[0, 0, 0, 4, 8, -4]), near(&[0, 12, 16, 20, 24, 32]));
    let addends = [near(&[0, 0, 4, 8, 2]), near(&[0, 0, 4, 32])];
    let bound = random.pick(&[157, 157, 157, 157, 60, 0, -3]);
    vec![low, high, bound, addends[0], addends[1], interior(ARRAY, 16), ARRAY]
}

pub fn program(seed: u64) -> ir::Graph {
    let mut random = Random(seed);
    let (kind, suffix) = random.pick(&[("Int", ""), ("Long", "L")]);
    let (stride, scale) = random.pick(&[(1, 4), (1, 4), (1, 4), (4, 1), (2, 2), (3, 4), (-1, 4), (-4, 1)]);
    let (start, limit, conditions) =
        if stride > 0 { (7, 8, ["Lt", "Le", "Ne"]) } else { (8, 7, ["Gt", "Ge", "Ne"]) };
    let condition = random.pick(&conditions);
    let as_counter =
        |long| if kind == "Int" { format!("Convert (v{long})") } else { format!("Add (v{long} 0L)") };
    let site = "@ Reexecute Propagate m0:1 [v6 v10 v11]";
    let mut body = String::new();
    for (at, addend) in [(20, 3), (30, 4)] {
        let [first, second, offset, masked, address, loaded] =
            std::array::from_fn(|index| format!("v{}", at + index));
        body += &match (kind, random.below(3)) {
            ("Int", 0) => format!("{first} Int = Mul (v10 {scale})\n{second} Long = Convert ({first})\n"),
            ("Int", _) => format!("{first} Long = Convert (v10)\n{second} Long = Mul ({first} {scale}L)\n"),
            (_, 0) => format!(
                "{first} Int = Convert (v10)\nv{at}0 Long = Convert ({first})\n{second} Long = Mul (v{at}0 {scale}L)\n"
            ),
            _ => format!("{second} Long = Mul (v10 {scale}L)\n"),
        };
        body += &format!(
            "{offset} Long = Add ({second} v{addend})
            Guard ULt SegmentAccess ({offset} v9) {site}
            {masked} Long = And ({offset} 3L)
            Guard Eq Unreached ({masked} 0L) {site}\n"
        );

        let (access, base, inputs) = match !seed.is_multiple_of(5) {
            true => ("Native +0", "v5", address.clone()),
            false => ("Element Int +0 scale 0", "16L", format!("v6 {address}")),
        };
        body += &format!("{address} Long = Add ({offset} {base})\n");
        body += &match at {
            20 => format!("{loaded} Int = Load I32 {access} ({inputs})\n"),
            _ => format!("{loaded} Int = Add (v25 1)\nStore I32 {access} ({inputs} {loaded})\n"),
        };
    }
    let next = format!("v12 {kind} = Add (v10 {stride}{suffix})\nv13 Int = Add (v11 v25)");
    let (before, after, tested) = match random.below(4) {
        0 => (format!("{body}{next}"), String::new(), "v12"),
        _ => (String::new(), format!("{body}{next}"), "v10"),
    };
    let text = format!(
        "call (Long Long Long Long Long Long Reference)
        b0:
          v0 Long = Parameter 0
          v1 Long = Parameter 1
          v2 Long = Parameter 2
          v3 Long = Parameter 3
          v4 Long = Parameter 4
          v5 Long = Parameter 5
          v6 Reference = Parameter 6
          v7 {kind} = {}
          v8 {kind} = {}
          v9 Long = Select Gt (v2 0L v2 0L)
          Jump -> b1
        b1 100 from b0 b2:
          v10 {kind} = Phi (v{start} v12)
          v11 Int = Phi (0 v13)
          Poll LoopPoll {site}
          {before}
          Branch {condition} ({tested} v{limit}) -> b2 b3
        b2 99:
          {after}
          Jump -> b1
        b3:
          v14 Int = Add (v11 1)
          Deoptimize Unlinked @ Reexecute Propagate m0:2 [v6 v10 v14]",
        as_counter(0),
        as_counter(1),
    );
    ir::parse(&text).unwrap_or_else(|error| panic!("{error:?} in\n{text}"))
}
