//! The model: which choice a first launch takes, and which others are worth measuring.

mod items;
mod teams;

use self::items::Items;
use self::teams::{Teams, is_small_team};
use crate::{Accesses, Choice, Grid, Loop, Step, Unfit, WARP, Work};

/// A launch of up to this many waves counts as small.
const SMALL_WAVES: u64 = 16;

/// Block sizes, from the most usual.
const USUAL_BLOCKS: [u32; 6] = [256, 128, 512, 1024, 64, 32];

/// As many as the tuner's budget can rank.
const MOST_CANDIDATES: usize = 12;

/// Threads across a block for a body that reads down columns, as a transpose does. A warp then
/// covers several rows, and still fills a 32-byte sector in each.
const NARROW: u32 = 8;

impl Work<'_> {
    /// The modelled choice, then its challengers in order of promise.
    ///
    /// # Errors
    /// Why no block can run, for the loop that asks the least.
    pub fn candidates(&self) -> Result<Vec<Choice>, Unfit> {
        self.candidates_for(Accesses::default())
    }

    /// The same, knowing more of what an item does.
    ///
    /// # Errors
    /// Why no block can run, for the loop that asks the least.
    pub fn candidates_for(&self, accesses: Accesses) -> Result<Vec<Choice>, Unfit> {
        // A reduction's loop gives each warp a strip, as a team's gives it an item.
        if self.loops.iter().all(|of| matches!(of.step, Step::Thread(_))) {
            Items { work: *self, accesses }.candidates()
        } else {
            Teams { work: *self, item_bytes: accesses.item_bytes }.candidates()
        }
    }

    /// The threads that the GPU can hold at once.
    fn resident(&self) -> u64 {
        u64::from(self.limits.sm_count) * u64::from(self.limits.max_threads_per_sm)
    }

    /// The threads of a full grid.
    fn threads(&self, of: &Loop) -> u64 {
        of.full_grid(self.items, WARP).saturating_mul(WARP.into())
    }

    /// Whether a full grid reaches every multiprocessor.
    fn spreads(&self, of: &Loop, block: u32) -> bool {
        of.full_grid(self.items, block) >= self.limits.sm_count.into()
    }

    fn fits(&self, of: &Loop, block: u32) -> bool {
        self.occupancy(of, block).is_ok_and(|fit| fit.resident_threads > 0)
    }

    /// The first of some block sizes whose occupancy is near the highest.
    fn first_occupying(&self, of: &Loop, blocks: [u32; 6]) -> u32 {
        let resident = |block| self.occupancy(of, block).map_or(0, |fit| fit.resident_threads);
        let most = blocks.into_iter().map(resident).max().unwrap_or(0);
        let is_near = |block| resident(block) > 0 && resident(block) * 6 >= most * 5;
        let near = || blocks.into_iter().filter(|&block| is_near(block));
        // With less than a wave of work, what counts is reaching every multiprocessor.
        near()
            .find(|&block| block <= 128 || self.spreads(of, block))
            .or(near().next())
            .unwrap_or(WARP)
    }
}

/// Whether a block is not so much smaller than the best that it is sure to lose.
fn is_large_enough(block: u32, best: u32) -> bool {
    block >= (best / 2).min(128) && (block >= 128 || best <= 128)
}

/// What is known of one family of loops.
trait Model {
    fn work(&self) -> &Work<'_>;

    /// How promising a loop is for this launch; lower is better.
    fn rank(&self, of: &Loop) -> u32;

    fn may_beat(&self, of: &Loop, first: &Loop) -> bool;

    /// The most promising block, if none is pinned.
    fn free_block(&self, of: &Loop) -> u32;

    /// Whether a block size is worth timing.
    fn is_worth_a_block(&self, of: &Loop, block: u32) -> bool;

    /// How many waves of blocks to start; `None` for a full grid, which the GPU balances best.
    fn waves(&self, of: &Loop, block: u32) -> Option<u32>;

    /// The threads across a block that has a shape, and those that are tried once; `None` for a warp's.
    fn widths(&self) -> [Option<u32>; 2] {
        [None, Some(NARROW)]
    }

    fn best_block(&self, of: &Loop) -> u32 {
        self.work().block.unwrap_or_else(|| self.free_block(of))
    }

    fn candidates(&self) -> Result<Vec<Choice>, Unfit> {
        let work = self.work();
        let mut loops = work.loops.to_vec();
        loops.sort_by_key(|of| self.rank(of));
        let smallest = work.block.unwrap_or(WARP);
        let least_demanding =
            *loops.iter().min_by_key(|of| of.resources.registers).expect("there is a loop");
        loops.retain(|of| work.occupancy(of, smallest).is_ok());
        let Some(first) = loops.first() else {
            return work.occupancy(&least_demanding, smallest).map(|_| Vec::new());
        };

        let (mut choices, [width, other_width]) = (Vec::new(), self.widths());
        let mut add = |of: &Loop, block: u32, waves: Option<u32>, width: Option<u32>| {
            let Ok(fit) = work.occupancy(of, block) else { return };
            let per_sm = waves.map(|waves| waves * fit.blocks_per_sm).filter(|&per_sm| {
                !work.fixed_grid
                    && u64::from(per_sm * work.limits.sm_count) < of.full_grid(work.items, block)
            });
            let grid = per_sm.map_or(Grid::Full, Grid::BlocksPerSm);
            let width = width.filter(|_| of.variant.has_shape());
            let choice = Choice { width, ..Choice::new(of.variant, block, grid) };
            if work.allows(choice) && !choices.contains(&choice) {
                choices.push(choice);
            }
        };

        // Every candidate costs a real launch, so those that are sure to lose are left out.
        let rivals: Vec<_> = loops
            .iter()
            .filter(|of| of.variant == first.variant || self.may_beat(of, first))
            .collect();
        for of in &rivals {
            let block = self.best_block(of);
            add(of, block, self.waves(of, block), width);
        }
        if let Some(of) = rivals.iter().find(|of| of.variant.has_shape()) {
            let block = self.best_block(of);
            add(of, block, self.waves(of, block), other_width);
        }
        if is_small_team(first) || work.uneven {
            add(first, self.best_block(first), None, width);
        }
        for block in [1024, 128, 512, 256, 64, 32] {
            for of in rivals.iter().take(2).filter(|of| self.is_worth_a_block(of, block)) {
                add(of, block, self.waves(of, block), width);
            }
        }
        let grids: &[_] =
            if rivals.len() == 1 { &[None, Some(16), Some(4), Some(1)] } else { &[Some(16)] };
        for &waves in grids {
            add(first, self.best_block(first), waves, width);
        }
        for of in loops.iter().filter(|of| work.opaque && matches!(of.step, Step::Thread(_))) {
            add(of, self.best_block(of), None, width);
            add(of, self.best_block(of), Some(32), width);
        }
        choices.truncate(MOST_CANDIDATES);
        Ok(choices)
    }
}
