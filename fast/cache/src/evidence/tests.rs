use abi::ObjectId;
use abi::profile::{MethodProfile, Observed};

use super::*;

/// A VM with four classes, whose class `c` has the id `c + shift`.
struct World {
    shift: u32,
    /// The class at each constant-pool index.
    pool: [Option<u32>; 2],
    digests: [u32; 4],
    is_initialized: bool,
}

const COMPILER: World =
    World { shift: 0, pool: [Some(1), Some(2)], digests: [0, 1, 2, 3], is_initialized: true };
const LATER: World = World { shift: 5, ..COMPILER };

impl Witness for World {
    fn answer(&mut self, question: &Question) -> Answer {
        let id = |class: u32| ClassId(class + self.shift);
        match *question {
            Question::SignatureClass { .. } => Answer::SignatureClass(Some(id(0))),
            Question::ResolveClass { index, .. } => {
                Answer::ResolveClass(self.pool[usize::from(index)].map(id))
            }
            Question::IsInitialized { .. } => Answer::IsInitialized(self.is_initialized),
            Question::IsSubtype { sub, sup } => Answer::IsSubtype(sub > sup),
            Question::UniqueConcrete { class } => Answer::UniqueConcrete(Some(class)),
            Question::Mirror { class } => Answer::Mirror(ObjectId(class.0)),
            Question::Profile { .. } => {
                let observed = Observed::Types { classes: vec![(id(3), 9), (id(2), 1)], others: 0, nulls: 0 };
                Answer::Profile(Some(
                    MethodProfile { sites: vec![(0, observed)], ..MethodProfile::default() }.into(),
                ))
            }
            _ => unreachable!("{question:?}"),
        }
    }

    fn digest(&mut self, class: ClassId) -> Digest {
        Digest::of(&self.digests[(class.0 - self.shift) as usize])
    }

    fn name(&mut self, class: ClassId) -> ClassName {
        ClassName { digest: self.digest(class).short(), twin: 0 }
    }

    fn class_named(&mut self, name: ClassName) -> Option<ClassId> {
        (self.shift..self.shift + 4).map(ClassId).find(|&class| self.name(class) == name)
    }
}

/// The profile is the first to name classes 3 and 2.
fn gathered(used: &[u32]) -> Option<Gathered> {
    let ([root, one, two, three], method) = ([0, 1, 2, 3].map(ClassId), MethodId::ROOT);
    let questions = [
        Question::SignatureClass { method, parameter: None },
        Question::Profile { method },
        Question::IsSubtype { sub: three, sup: root },
        Question::IsInitialized { class: two },
        Question::ResolveClass { from: root, index: 0 },
        Question::ResolveClass { from: root, index: 1 },
        Question::UniqueConcrete { class: one },
        Question::Mirror { class: two },
    ];
    let transcript = questions.map(|question| (question.clone(), { COMPILER }.answer(&question)));
    let used: Vec<_> = used.iter().map(|&class| (IdKind::Class, class)).collect();
    Gathered::of(&transcript, &used, &mut { COMPILER })
}

fn check(used: &[u32], mut world: World) -> Result<Proof, Mismatch> {
    gathered(used).unwrap().evidence().check(&mut world)
}

#[test]
fn another_process_finds_each_thing_under_its_own_id() {
    let proof = check(&[3], LATER).unwrap();
    assert_eq!(proof.ids(IdKind::Class)[5..], [0, 1, 2, 3].map(Some));
    assert_eq!(proof.ids(IdKind::Object)[7], Some(2));
    let class = ClassId(1);
    assert_eq!(
        proof.assumptions,
        [(Question::UniqueConcrete { class }, Answer::UniqueConcrete(Some(class)))]
    );
}

#[test]
fn the_needs_are_the_classes_that_the_checks_come_upon() {
    let gathered = gathered(&[]).unwrap();
    let needs = gathered.evidence().needs().iter().map(|need| (need.digest(), need.is_initialized()));
    assert!(
        needs.eq([(0u32, false), (1, false), (2, true)].map(|(class, state)| (Digest::of(&class), state)))
    );
}

#[test]
fn a_profiled_class_counts_only_if_the_code_names_it() {
    let without = || World { digests: [0, 1, 2, 9], ..LATER };
    assert!(check(&[1, 2], without()).is_ok());
    assert_eq!(check(&[3], without()).unwrap_err(), Mismatch::Absent);
    assert!(gathered(&[4]).is_none(), "nothing leads to this class");
}

#[test]
fn what_has_not_happened_yet_may_pass_later() {
    for world in [World { pool: [Some(1), None], ..LATER }, World { is_initialized: false, ..LATER }] {
        assert!(matches!(check(&[], world), Err(Mismatch::Unknown(_))));
    }
}

#[test]
fn a_class_must_have_its_content_and_be_no_other() {
    let changed = World { digests: [0, 9, 2, 3], ..LATER };
    assert_eq!(check(&[], changed).unwrap_err(), Mismatch::Changed(ClassId(6)));
    let merged = World { pool: [Some(1), Some(1)], ..LATER };
    assert!(matches!(check(&[], merged), Err(Mismatch::Differs(Question::ResolveClass { index: 1, .. }))));
    let profiled_is_resolved = World { pool: [Some(3), Some(2)], digests: [0, 7, 2, 1], ..LATER };
    assert!(check(&[3], profiled_is_resolved).is_err());
}

#[test]
fn a_method_is_described_before_its_instructions_are_asked_about() {
    let (root, callee) = (MethodId::ROOT, MethodId(1));
    let select = |receiver| {
        (Question::Select { receiver: ClassId(receiver), method: root }, Answer::Select(Some(callee)))
    };
    let transcript = [
        (
            Question::SignatureClass { method: root, parameter: None },
            Answer::SignatureClass(Some(ClassId(0))),
        ),
        select(3),
        // Any answer will do: only the order matters.
        (Question::Method { method: callee }, Answer::IsSubtype(true)),
        select(0),
        (Question::ResolveField { method: callee, bytecode_index: 0 }, Answer::IsSubtype(true)),
    ];
    let gathered = Gathered::of(&transcript, &[], &mut { COMPILER }).unwrap();
    let (mut checks, mut questions) = (gathered.checks.as_slice(), Vec::new());
    while let Ok((Check::Answer(question, _), rest)) = postcard::take_from_bytes(checks) {
        questions.push(question);
        checks = rest;
    }
    assert_eq!(questions, [0, 3, 2, 4].map(|index| transcript[index].0.clone()));
}
