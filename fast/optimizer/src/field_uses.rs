//! H6 to H10: how often a finished graph uses each reference field.

use abi::ClassId;
use ir::{Access, Alias, Cfg, Graph, Op, Storage};
use policy::hot_fields::TOP_FREQUENCY;
use serde::{Deserialize, Serialize};

/// The accesses to one instance field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldAccesses {
    /// The declaring class.
    pub class: ClassId,
    pub offset: u32,
    /// That of each access's block.
    pub frequencies: Vec<i32>,
}

/// In the order of their first access.
pub fn field_uses(graph: &Graph) -> Vec<FieldAccesses> {
    let blocks = Cfg::of(graph).order;
    let top = blocks.iter().map(|&block| graph[block].frequency).fold(f32::MIN_POSITIVE, f32::max);
    let mut fields: Vec<FieldAccesses> = Vec::new();
    for block in blocks {
        let frequency = (graph[block].frequency / top * TOP_FREQUENCY as f32) as i32;
        for &node in &graph[block].nodes {
            let (Op::Load(access) | Op::Store { access, .. }) = graph[node].op else { continue };
            let Access { storage: Storage::Reference, alias: Alias::Field(class), .. } = access else {
                continue;
            };
            let offset = access.offset as u32;
            match fields.iter_mut().find(|field| (field.class, field.offset) == (class, offset)) {
                Some(field) => field.frequencies.push(frequency),
                None => fields.push(FieldAccesses { class, offset, frequencies: vec![frequency] }),
            }
        }
    }
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_reference_instance_fields_count_in_the_order_of_their_first_access() {
        let graph = ir::parse(
            "call (Reference) Reference
             b0 1:
               v0 Reference = Parameter 0
               v1 Reference = Load Reference Field c2 +16 (v0)
               v2 Int = Load I32 Field c2 +8 (v0)
               v3 Reference = Load Reference Static c2 +112 (v0)
               Jump -> b1
             b1 4 from b0:
               v4 Reference = Load Reference Field c1 +12 (v1)
               v5 Reference = Load Reference Field c2 +16 (v4)
               Return (v5)",
        );
        let field = |class, offset, frequencies| FieldAccesses { class: ClassId(class), offset, frequencies };
        assert_eq!(
            field_uses(&graph.unwrap()),
            [field(2, 16, vec![2500, 10_000]), field(1, 12, vec![10_000])]
        );
    }
}
