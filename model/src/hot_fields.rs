//! Hot fields: the compiler reports which reference fields are used most, and the young collection puts
//! their referents next to their owner.
//!
//! **H2** Every qualifying field is reported. **H3** A trace line gives a prefix, the class, the field, its
//! signature and its score, and changes no result. **H19** An object uses its exact class's selection.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::Level;
use crate::settings::Settings;

/// **H7** The accesses are those of the optimized code, inlined code included, in block order. **H6** Fields
/// come in the order of their first access. **H8** An access is a load or store of a resolved instance field,
/// **H9** and only one that holds a reference. **H10** Each access contributes its block's frequency, from 0
/// to 10000, to the field of the declaring class.
#[derive(Debug, Deserialize)]
pub struct FieldUse {
    pub frequencies: Vec<i64>,
    pub offset: i64,
    pub level: Level,
    pub in_hidden_class: bool,
    /// **H23** The collector follows it like any other, unlike the referent of a `Reference`.
    pub is_strong: bool,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reduction {
    Mean,
    Sum,
    Max,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub slot: i64,
    pub score: i64,
    pub utilization: i64,
}

#[derive(Debug, Serialize)]
pub struct Verdict {
    pub report: Option<Report>,
    pub reason: &'static str,
}

pub fn verdict(settings: &Settings, field: &FieldUse) -> Verdict {
    let settings = &settings.hot_fields;
    // **H12** An unknown, negative frequency contributes 0.
    let contributions: Vec<i64> = field.frequencies.iter().map(|&frequency| frequency.max(0)).collect();
    let sum: i64 = contributions.iter().sum();
    // **H11** The score is the mean, or by option the sum or the maximum. **H4** The mean is truncated once.
    let score = match settings.hot_field_reduction {
        Reduction::Mean => sum / (contributions.len() as i64).max(1),
        Reduction::Sum => sum,
        Reduction::Max => contributions.iter().copied().max().unwrap_or(0),
    };
    // **H5, H14** No level weighs 0.
    let utilization = match field.level {
        Level::Cold | Level::Warm => 1,
        Level::Hot => 10,
        Level::VeryHot | Level::Scorching => 100,
    };
    // **H1** The switch turns marking off, not on. Either ordering (H20) follows hot fields.
    let slot = slot(field.offset, 4);
    let reason = if settings.disable_marking_of_hot_fields {
        "Disabled"
    } else if field.in_hidden_class {
        "HiddenClass"
    } else if !field.is_strong {
        "NotStrong"
    } else if slot.is_none() {
        "SlotTooLarge"
    } else if score < settings.hot_field_threshold {
        "BelowThreshold"
    } else {
        "Hot"
    };
    let report = slot.filter(|_| reason == "Hot").map(|slot| Report { slot, score, utilization });
    Verdict { report, reason }
}

/// **H13** A slot counts references from the object's start, and must fit a byte with 255 to spare. Scorch's
/// references have 4 bytes. A field is reported only if it has a slot, reaches `hotFieldThreshold`, is in no
/// hidden class, and the gate (S9) agrees. The gate is asked first, once for each field, after the last pass.
pub fn slot(offset: i64, reference_size: i64) -> Option<i64> {
    Some(offset / reference_size).filter(|&slot| slot < 255)
}

/// What a class knows of one of its fields.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heat {
    pub slot: i64,
    pub hotness: i64,
    pub weight: i64,
}

#[derive(Debug, Deserialize)]
pub struct Accumulation {
    pub fields: Vec<Heat>,
    pub report: Report,
}

/// **H15** A class keeps its fields in the order of their first report, and drops new ones once its list is
/// full. A report adds score × utilization to the hotness and the utilization to the weight. **H18** The
/// sums saturate, at 32 bits.
pub fn accumulate(settings: &Settings, Accumulation { fields, report }: &Accumulation) -> Vec<Heat> {
    let mut fields = fields.clone();
    let is_new = fields.iter().all(|field| field.slot != report.slot);
    if is_new && fields.len() < settings.hot_fields.dbf_max_hot_field_list_length {
        fields.push(Heat { slot: report.slot, hotness: 0, weight: 0 });
    }
    for field in fields.iter_mut().filter(|field| field.slot == report.slot) {
        let hotness = i128::from(field.hotness) + i128::from(report.score) * i128::from(report.utilization);
        field.hotness = hotness.min(u32::MAX.into()) as i64;
        field.weight = (field.weight + report.utilization).min(u32::MAX.into());
    }
    fields
}

#[derive(Debug, Deserialize)]
pub struct Collection {
    pub number: u64,
}

/// **H16** Classes with new reports are ranked at the start of a collection whose number is a multiple of
/// the interval. That starts at 1, and grows by 1 at every 100th collection, up to 6.
pub fn is_ranking_due(collection: &Collection) -> bool {
    collection.number.is_multiple_of((1 + collection.number / 100).min(6))
}

#[derive(Debug, Deserialize)]
pub struct Ranking {
    pub fields: Vec<Heat>,
}

/// **H17** A class's only field is selected. Otherwise the fields of more than the least weight compete by
/// hotness, and the earlier wins a tie. Two are selected, or by option one, or a third if it is hot enough.
/// **H18** Nothing is left of the selection before.
pub fn select(settings: &Settings, Ranking { fields }: &Ranking) -> Vec<i64> {
    let settings = &settings.hot_fields;
    if let [only] = &fields[..] {
        return vec![only.slot];
    }
    let mut ranked: Vec<_> = fields.iter().filter(|field| field.weight > settings.dbf_min_cpu_util).collect();
    ranked.sort_by_key(|field| -field.hotness);
    let third_is_hot = ranked.get(2).is_some_and(|third| third.hotness >= settings.third_hot_field_hotness);
    let paths = if settings.dbf_disable_depth_copy_two_paths {
        1
    } else if settings.dbf_depth_copy_three_paths && third_is_hot {
        3
    } else {
        2
    };
    ranked.iter().take(paths).map(|field| field.slot).collect()
}

/// An object that is being evacuated.
pub struct Object {
    /// The objects that its fields refer to; `None` for null, or one that stays where it is.
    pub fields: Vec<Option<usize>>,
    /// Its class's selection, as indexes of `fields`.
    pub hot: Vec<usize>,
}

/// **H20** The ordinary scan takes an object's fields in order. It is depth first, or breadth first under
/// `dynamicBreadthFirstScanOrdering`: objects are then scanned in the order in which they were copied.
#[derive(Clone, Copy, Debug)]
pub struct Ordering {
    pub is_breadth_first: bool,
    /// `dbfDepthCopyMax`.
    pub max_depth: u32,
}

impl Ordering {
    /// The order in which one thread copies what `root` reaches. **H23** Hot fields change only the order: the
    /// same objects are copied under any selection.
    pub fn copy_order(self, objects: &[Object], root: usize) -> Vec<usize> {
        let (mut order, mut unscanned) = (Vec::new(), VecDeque::from([root]));
        while let Some(object) = unscanned.pop_front() {
            self.copy(objects, object, 0, &mut order, &mut unscanned);
        }
        order
    }

    /// **H21** Right after an object, the referents of its selected fields are copied, hottest first and in the
    /// same way, to a depth of `max_depth`. **H22** A referent that is null, stays, or has been copied is skipped.
    fn copy(
        self,
        objects: &[Object],
        object: usize,
        depth: u32,
        order: &mut Vec<usize>,
        unscanned: &mut VecDeque<usize>,
    ) {
        if order.contains(&object) {
            return;
        }
        order.push(object);
        let Object { fields, hot } = &objects[object];
        if self.is_breadth_first {
            unscanned.extend(fields.iter().flatten());
        }
        if depth < self.max_depth {
            for referent in hot.iter().filter_map(|&index| fields[index]) {
                self.copy(objects, referent, depth + 1, order, unscanned);
            }
        }
        if !self.is_breadth_first {
            fields.iter().rev().flatten().for_each(|&referent| unscanned.push_front(referent));
        }
    }
}
