//! Keeps `docs/rules.md` true.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Each page's letter, and its last rule.
const RULES: [(char, u32); 6] = [('R', 48), ('P', 29), ('I', 48), ('H', 23), ('A', 27), ('S', 22)];

/// The rules about JDKs that Scorch does not run.
const MODEL_ONLY: [&str; 2] = ["A8", "A9"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn read(path: &str) -> String {
    fs::read_to_string(root().join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn id(word: &str) -> Option<(char, u32)> {
    let letter = word.chars().next().filter(|letter| RULES.iter().any(|page| page.0 == *letter))?;
    Some((letter, word[1..].parse().ok()?))
}

/// The rules that a text names, singly or as in `I19 to I22`.
fn named_in(text: &str) -> Vec<(char, u32)> {
    let words: Vec<_> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let between =
        words.windows(3).filter(|three| three[1] == "to").filter_map(|three| id(three[0]).zip(id(three[2])));
    let between = between
        .flat_map(|((letter, first), (_, last))| (first + 1..last).map(move |number| (letter, number)));
    words.iter().copied().filter_map(id).chain(between).collect()
}

/// Adds the names of the test functions and the Java programs under `folder`.
fn find_tests(folder: &Path, found: &mut BTreeSet<String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_string_lossy();
        if path.is_dir() && name != "target" {
            find_tests(&path, found);
        } else if name.ends_with(".java") {
            found.insert(name.into());
        } else if name.ends_with(".rs") {
            let source = fs::read_to_string(&path).unwrap();
            found.extend(
                source
                    .split("#[test]")
                    .skip(1)
                    .filter_map(|test| Some(test.split_once("fn ")?.1.split_once('(')?.0.to_owned())),
            );
        }
    }
}

#[test]
fn the_table_gives_every_rule_its_places_and_its_test() {
    let mut tests = BTreeSet::new();
    ["conformance", "fast", "loom-tests", "model"]
        .iter()
        .for_each(|folder| find_tests(&root().join(folder), &mut tests));
    let (table, mut listed, mut faults) = (read("docs/rules.md"), Vec::new(), Vec::new());
    for row in table.lines().filter(|line| line.starts_with('|')) {
        let cells: Vec<_> = row.split('|').skip(1).map(str::trim).collect();
        let rules = named_in(cells[0]);
        if rules.is_empty() {
            continue;
        }
        let quoted = |column: usize| cells[column].split('`').skip(1).step_by(2);
        let mut require =
            |holds: bool, fault: String| faults.extend((!holds).then(|| format!("{}: {fault}", cells[0])));
        let model: String = quoted(1).map(|file| read(&format!("model/src/{file}"))).collect();
        let stated =
            named_in(&model.lines().filter(|line| line.contains("//")).collect::<Vec<_>>().join("\n"));
        require(rules.iter().all(|rule| stated.contains(rule)), "the model does not state it there".into());
        quoted(2)
            .for_each(|file| require(root().join("fast").join(file).exists(), format!("there is no {file}")));
        quoted(3).for_each(|test| require(tests.contains(test), format!("there is no test {test}")));
        let is_filled = |column| quoted(column).next().is_some();
        require(is_filled(1) && is_filled(3), "it needs a place in the model, and a test".into());
        require(is_filled(2) || MODEL_ONLY.contains(&cells[0]), "it needs a place in the product".into());
        listed.extend(rules);
    }
    for rule in RULES.iter().flat_map(|&(letter, last)| (1..=last).map(move |number| (letter, number))) {
        let rows = listed.iter().filter(|&&other| other == rule).count();
        faults.extend((rows != 1).then(|| format!("{}{} has {rows} rows", rule.0, rule.1)));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
