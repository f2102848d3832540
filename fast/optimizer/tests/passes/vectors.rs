//! Runs a vector loop over ints as a processor does: each step for all lanes, before the next step.

use ir::{Access, Binary, Kind, Lanewise, Step, Stream, VectorLoop};

use crate::interpret::{Machine, compute};

fn combine(op: Lanewise, kind: Kind, a: i64, b: i64) -> i64 {
    let binary = match op {
        Lanewise::Min => return a.min(b),
        Lanewise::Max => return a.max(b),
        Lanewise::Equal => return -i64::from(a == b),
        Lanewise::Less => return -i64::from(a < b),
        Lanewise::Add => Binary::Add,
        Lanewise::Sub => Binary::Sub,
        Lanewise::Mul => Binary::Mul,
        Lanewise::And => Binary::And,
        Lanewise::Or => Binary::Or,
        Lanewise::Xor => Binary::Xor,
        Lanewise::Shl => Binary::Shl,
        Lanewise::Shr => Binary::Shr,
        Lanewise::Ushr => Binary::Ushr,
        Lanewise::RotateLeft => Binary::RotateLeft,
        _ => panic!("{op:?} is not generated"),
    };
    assert!(
        !binary.is_shift() || (0..if kind == Kind::Int { 32 } else { 64 }).contains(&b),
        "a count is too large"
    );
    compute(binary, kind, a, b)
}

impl Machine<'_> {
    pub fn vector_loop(&mut self, body: &VectorLoop, inputs: &[i64]) -> i64 {
        let kind = if body.lane_shift == 3 { Kind::Long } else { Kind::Int };
        let fit = |bits: i64| if kind == Kind::Int { (bits as i32).into() } else { bits };
        assert!(inputs[0] <= inputs[1], "the loop ends before it starts");
        let counters: Vec<_> = (inputs[0]..inputs[1]).collect();
        let mut reduced = body.steps.iter().find_map(|&step| match step {
            Step::Reduce(_, _, start) if let Step::Constant(bits) = body.steps[usize::from(start)] => {
                Some(fit(bits))
            }
            _ => None,
        });
        for counters in counters.chunks(body.lanes() as usize) {
            let mut vectors: Vec<Vec<i64>> = Vec::new();
            for &step in &body.steps {
                let lanes = counters.iter().enumerate().map(|(lane, &counter)| {
                    let get = |step: u8| vectors[usize::from(step)][lane];
                    fit(match step {
                        Step::Splat(input) => inputs[usize::from(input)],
                        Step::Constant(bits) => bits,
                        Step::Load(stream) => *self.element(stream, inputs, counter),
                        Step::Store(stream, value) => {
                            *self.element(stream, inputs, counter) = (get(value) as i32).into();
                            0
                        }
                        Step::Combine(op, a, b) => combine(op, kind, get(a), get(b)),
                        Step::Reduce(op, value, _) => {
                            reduced = reduced.map(|so_far| fit(combine(op, kind, so_far, get(value))));
                            0
                        }
                        Step::Map(op, _) => panic!("{op:?} is not generated"),
                    })
                });
                vectors.push(lanes.collect());
            }
        }
        reduced.unwrap_or(0)
    }

    fn element(&mut self, stream: Stream, inputs: &[i64], counter: i64) -> &mut i64 {
        let access = Access { scale: Some(0), offset: stream.offset, ..Access::element(abi::BasicType::Int) };
        let skew = stream.skew.map_or(0, |skew| inputs[usize::from(skew)]);
        &mut self.cell(access, &[inputs[usize::from(stream.array)], 4 * (counter + skew)]).0
    }
}
