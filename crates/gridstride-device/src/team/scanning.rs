//! A team's scan. It is made of ordinary phases, so its order is the same for every team.

use super::member::TeamMember;
use crate::Reduce;

/// Values in a group. Results depend on this, so it must never change.
const GROUP: usize = 8;

impl TeamMember {
    /// Scans groups of values, then groups of those groups' last values, and so on. On the way back, each
    /// group takes in the finished value before it.
    ///
    /// # Safety
    /// The `count` values are initialised, and only this team uses them.
    #[inline(always)]
    pub(super) unsafe fn scan<T, R: Reduce<T>>(&self, values: *mut R::Output, count: u32) {
        // A level's members are the last values of each `1 << shift`.
        let member = |number: usize, shift: u32| values.wrapping_add(((number + 1) << shift) - 1);
        // SAFETY: a level's members are within the count. Each phase writes a member from one thread, and
        // reads only those of that thread's, or ones that it does not write.
        let absorb = |earlier: *mut R::Output, own: *mut R::Output| unsafe {
            own.write(R::combine(earlier.read(), own.read()));
        };
        let (count, mut shift) = (count as usize, 0);
        while count >> shift > 1 {
            let members = count >> shift;
            self.distribute([members.div_ceil(GROUP)], |[group]| {
                for own in group * GROUP + 1..members.min((group + 1) * GROUP) {
                    absorb(member(own - 1, shift), member(own, shift));
                }
            });
            shift += const { GROUP.ilog2() };
        }
        while shift > 0 {
            shift -= const { GROUP.ilog2() };
            self.distribute([(count >> shift).saturating_sub(GROUP)], |[later]| {
                // A whole group's last member was finished at the level above.
                if later % GROUP != GROUP - 1 {
                    absorb(member(later | (GROUP - 1), shift), member(GROUP + later, shift));
                }
            });
        }
    }
}
