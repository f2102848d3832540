//! What one change does to the IR.

use similar::{Algorithm, DiffTag};

const CONTEXT: usize = 2;
const MOST_LINES: usize = 40;

/// Values and blocks are numbered in order, so a change renumbers all that follow it.
fn without_numbers(line: &str) -> String {
    let is_number =
        |word: &str| word.strip_prefix(['v', 'b']).is_some_and(|rest| rest.parse::<u32>().is_ok());
    line.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !is_number(word)).collect()
}

pub fn between(right: &[String], wrong: &[String]) -> String {
    let [old, new] =
        [right, wrong].map(|lines| Vec::from_iter(lines.iter().map(|line| without_numbers(line))));
    let (old, new) = if old == new { (right, wrong) } else { (&old[..], &new[..]) };
    let mut lines = Vec::new();
    for group in similar::group_diff_ops(similar::capture_diff_slices(Algorithm::Myers, old, new), CONTEXT) {
        for (tag, before, after) in group.iter().map(similar::DiffOp::as_tag_tuple) {
            if tag != DiffTag::Equal {
                lines.extend(right[before].iter().map(|line| format!("  - {line}\n")));
            }
            let sign = if tag == DiffTag::Equal { ' ' } else { '+' };
            lines.extend(wrong[after].iter().map(|line| format!("  {sign} {line}\n")));
        }
        lines.push("    ...\n".to_owned());
    }
    lines.pop();
    let rest =
        lines.len().checked_sub(MOST_LINES + 1).map(|more| format!("    and {} more lines\n", more + 1));
    lines.into_iter().take(MOST_LINES).chain(rest).collect()
}
