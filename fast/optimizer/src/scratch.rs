//! R46: how much memory a compilation takes.
//!
//! It is reckoned from the graph, not asked of the allocator, so that a replay or a server reaches the limit exactly
//! where the VM did. The weights include what the passes and the back end will build from each item.

use ir::Graph;

const NODE: usize = 160;
const BLOCK: usize = 700;
const OPERAND: usize = 8;
/// A value of a frame state: the back end keeps it apart for each site, even if sites share the state.
const SITE_VALUE: usize = 24;
/// A value that is live into a block.
const LIVE_VALUE: usize = 24;

#[derive(Clone, Copy, Debug)]
pub struct Scratch {
    limit: usize,
    /// Summed over the blocks of bytecode that have been parsed.
    pub live_values: usize,
}

impl Scratch {
    pub fn new(limit_kib: u32) -> Self {
        Self { limit: limit_kib as usize * 1024, live_values: 0 }
    }

    fn of_tables(self, graph: &Graph) -> usize {
        graph.nodes.len() * NODE
            + graph.blocks.len() * BLOCK
            + graph.operand_count() * OPERAND
            + self.live_values * LIVE_VALUE
    }

    /// Takes constant time.
    pub fn holds(self, graph: &Graph) -> bool {
        self.of_tables(graph) <= self.limit
    }

    /// Whether the back end will do with the limit too.
    pub fn suffices_for(self, graph: &Graph) -> bool {
        let sites =
            graph.blocks.items().iter().flat_map(|block| &block.nodes).filter_map(|&node| graph[node].site);
        let mut values = 0;
        sites.for_each(|site| graph.for_each_site_value(site, |_| values += 1));
        self.of_tables(graph) + values * SITE_VALUE <= self.limit
    }
}
