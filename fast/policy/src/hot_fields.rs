//! The H rules: from a compilation's field accesses to the slots that the collector follows first.

use serde::{Deserialize, Serialize};

use crate::{Decision, Level, Settings};

/// The frequency of a body's most frequent block.
pub const TOP_FREQUENCY: i32 = 10_000;
/// The bytes of a slot.
pub const SLOT_SIZE: u32 = 4;

/// H11: how a field's accesses make its score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reduction {
    Mean,
    Sum,
    Max,
}

/// One compilation's accesses to one reference field.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct FieldUse<'a> {
    pub frequencies: &'a [i32],
    pub offset: u32,
    pub level: Level,
    pub in_hidden_class: bool,
    /// Whether it is among the class's ordinary reference offsets.
    pub is_strong: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub slot: u8,
    pub score: u64,
    pub utilization: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Reason {
    Disabled,
    HiddenClass,
    NotStrong,
    SlotTooLarge,
    BelowThreshold,
    Hot,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Verdict {
    pub report: Option<Report>,
    pub reason: Reason,
}

impl Decision for FieldUse<'_> {
    const NAME: &'static str = "hotField";
    type Outcome = Verdict;

    fn decide(&self, Settings { hot_fields: settings, .. }: &Settings) -> Verdict {
        let known = self.frequencies.iter().filter_map(|&frequency| u64::try_from(frequency).ok());
        let score = match settings.hot_field_reduction {
            Reduction::Mean => known.sum::<u64>().checked_div(self.frequencies.len() as u64).unwrap_or(0),
            Reduction::Sum => known.sum(),
            Reduction::Max => known.max().unwrap_or(0),
        };
        let reason = match u8::try_from(self.offset / SLOT_SIZE) {
            _ if settings.disable_marking_of_hot_fields => Reason::Disabled,
            _ if self.in_hidden_class => Reason::HiddenClass,
            _ if !self.is_strong => Reason::NotStrong,
            Err(_) | Ok(u8::MAX) => Reason::SlotTooLarge,
            Ok(_) if score < settings.hot_field_threshold.into() => Reason::BelowThreshold,
            Ok(slot) => {
                let utilization = [1, 1, 10, 100, 100][self.level as usize];
                return Verdict { report: Some(Report { slot, score, utilization }), reason: Reason::Hot };
            }
        };
        Verdict { report: None, reason }
    }
}

/// The sum of the reports on one field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Heat {
    pub slot: u8,
    pub hotness: u32,
    pub weight: u32,
}

/// H15: gives a class's fields after one more report.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Accumulation<'a> {
    pub fields: &'a [Heat],
    pub report: Report,
}

impl Decision for Accumulation<'_> {
    const NAME: &'static str = "hotFieldReport";
    type Outcome = Vec<Heat>;

    fn decide(&self, settings: &Settings) -> Vec<Heat> {
        let Report { slot, score, utilization } = self.report;
        let hotness = u32::try_from(score.saturating_mul(utilization.into())).unwrap_or(u32::MAX);
        let has_room = self.fields.len() < settings.hot_fields.dbf_max_hot_field_list_length as usize;
        let mut fields = self.fields.to_vec();
        match fields.iter_mut().find(|field| field.slot == slot) {
            Some(field) => {
                field.hotness = field.hotness.saturating_add(hotness);
                field.weight = field.weight.saturating_add(utilization);
            }
            None if has_room => fields.push(Heat { slot, hotness, weight: utilization }),
            None => {}
        }
        fields
    }
}

/// H16: whether this collection starts by ranking the classes that have new reports.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Collection {
    pub number: u64,
}

impl Decision for Collection {
    const NAME: &'static str = "hotFieldSchedule";
    type Outcome = bool;

    fn decide(&self, _: &Settings) -> bool {
        self.number.is_multiple_of(self.number.min(500) / 100 + 1)
    }
}

/// H17: gives up to three slots, hottest first.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Ranking<'a> {
    pub fields: &'a [Heat],
}

impl Decision for Ranking<'_> {
    const NAME: &'static str = "hotFieldRanking";
    type Outcome = Vec<u8>;

    fn decide(&self, Settings { hot_fields: settings, .. }: &Settings) -> Vec<u8> {
        let competes = |field: &&Heat| self.fields.len() == 1 || field.weight > settings.dbf_min_cpu_util;
        let mut ranked: Vec<_> = self.fields.iter().filter(competes).collect();
        ranked.sort_by_key(|field| std::cmp::Reverse(field.hotness));
        let is_selected = |&(rank, field): &(usize, &Heat)| match rank {
            0 => true,
            1 => !settings.dbf_disable_depth_copy_two_paths,
            2 => settings.dbf_depth_copy_three_paths && field.hotness >= settings.third_hot_field_hotness,
            _ => false,
        };
        ranked.into_iter().enumerate().take_while(is_selected).map(|(_, field)| field.slot).collect()
    }
}
