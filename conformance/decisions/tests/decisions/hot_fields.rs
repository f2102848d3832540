use model::hot_fields::{Object, Ordering, slot};
use policy::Level;
use policy::hot_fields::{Accumulation, Collection, FieldUse, Heat, Ranking, Reason, Report};

use crate::{agreed, assert_reaches};

const FIELD: FieldUse = FieldUse {
    frequencies: &[1000],
    offset: 12,
    level: Level::Warm,
    in_hidden_class: false,
    is_strong: true,
};

fn accumulated(reports: &[(u8, u64, u32)]) -> Vec<Heat> {
    reports.iter().fold(Vec::new(), |fields, &(slot, score, utilization)| {
        agreed("", &Accumulation { fields: &fields, report: Report { slot, score, utilization } })
    })
}

#[test]
fn h4_h11_h12_scores() {
    for (frequencies, scores, is_reported) in [
        (&[10_000, 100, 100][..], [3400, 10_200, 10_000], true),
        (&[199, 200, 201], [200, 600, 201], true),
        (&[1, 2, 3, 4, 5, 6], [3, 21, 6], false),
        (&[200], [200; 3], true),
        (&[199], [199; 3], false),
        (&[-1, 500], [250, 500, 500], true),
    ] {
        let field = FieldUse { frequencies, ..FIELD };
        let score =
            |by| agreed(&format!("hotFieldThreshold=0,hotFieldReduction={by}"), &field).report.unwrap().score;
        assert_eq!(["mean", "sum", "max"].map(score), scores);
        assert_eq!(agreed("", &field).report.is_some(), is_reported);
    }
}

#[test]
fn h1_h13_what_is_not_reported() {
    let slot = |offset| agreed("", &FieldUse { offset, ..FIELD }).report.map(|report| report.slot);
    assert_eq!([12, 1016, 1020, 1032].map(slot), [Some(3), Some(254), None, None]);
    assert_eq!(agreed("disableMarkingOfHotFields", &FIELD).reason, Reason::Disabled);
    assert_eq!(agreed("", &FieldUse { in_hidden_class: true, ..FIELD }).reason, Reason::HiddenClass);
    assert_eq!(agreed("", &FieldUse { is_strong: false, ..FIELD }).reason, Reason::NotStrong);
}

#[test]
fn h5_h14_utilization() {
    let utilization = |level| agreed("", &FieldUse { level, ..FIELD }).report.unwrap().utilization;
    assert_eq!(Level::ALL.map(utilization), [1, 1, 10, 100, 100]);
}

#[test]
fn h15_h18_a_list_fills_up_and_its_sums_saturate() {
    let mut reports = Vec::from_iter((2..14).map(|slot| (slot, 200, 10)));
    reports.extend([(2, 1 << 40, 100), (3, 300, u32::MAX)]);
    let fields = accumulated(&reports);
    assert!(fields.iter().map(|field| field.slot).eq(2..12));
    assert_eq!((fields[0].hotness, fields[0].weight, fields[1].weight), (u32::MAX, 110, u32::MAX));
}

#[test]
fn h16_rankings_become_rarer() {
    let due = |first: u64| (first..first + 60).filter(|&number| agreed("", &Collection { number })).count();
    assert_eq!([0, 100, 200, 300, 400, 500, 5000].map(due), [60, 30, 20, 15, 12, 10, 10]);
}

#[test]
fn h17_selection() {
    let (three, close) = ("dbfDepthCopyThreePaths", [(3, 500, 100), (4, 900, 100), (5, 500, 100)]);
    for (reports, options, selected) in [
        (&[(3, 200, 1)][..], "", &[3][..]),
        (&[(3, 9000, 1), (4, 200, 1)], "", &[]),
        (&[(3, 9000, 1), (4, 300, 10), (5, 200, 100)], "", &[5, 4]),
        (&close, "", &[4, 3]),
        (&close, three, &[4, 3, 5]),
        (&close, "dbfDisableDepthCopyTwoPaths", &[4]),
        (&[(3, 500, 100), (4, 900, 100), (5, 499, 100)], three, &[4, 3]),
    ] {
        assert_eq!(agreed(options, &Ranking { fields: &accumulated(reports) }), selected);
    }
}

/// Objects 0 to 5 are a list's nodes, and 10 to 15 their values. The heap's tests have the same list.
#[test]
fn h21_copy_order_of_a_list() {
    let order = |ordering: Ordering, hot: &[usize]| {
        let object = |index| match index {
            0..6 => {
                Object { fields: vec![Some(index + 10), (index < 5).then_some(index + 1)], hot: hot.to_vec() }
            }
            _ => Object { fields: Vec::new(), hot: Vec::new() },
        };
        ordering.copy_order(&Vec::from_iter((0..16).map(object)), 0)
    };
    for ordering in [false, true].map(|is_breadth_first| Ordering { is_breadth_first, max_depth: 3 }) {
        assert_eq!(order(ordering, &[]), [0, 10, 1, 11, 2, 12, 3, 13, 4, 14, 5, 15]);
        assert_eq!(order(ordering, &[1]), [0, 1, 2, 3, 10, 11, 12, 13, 4, 5, 14, 15]);
    }
}

/// Only the model has references of 8 bytes.
#[test]
fn h13_slots_of_either_reference_size() {
    assert_eq!(slot(16, 8), Some(2));
    for size in [4, 8] {
        assert_eq!(
            [3, 254, 255, 258].map(|index| slot(index * size, size)),
            [Some(3), Some(254), None, None]
        );
    }
}

#[test]
fn generated_class_histories_agree() {
    assert_reaches("hot-fields", 200, &["hotField", "hotFieldReport", "hotFieldSchedule", "hotFieldRanking"]);
}
