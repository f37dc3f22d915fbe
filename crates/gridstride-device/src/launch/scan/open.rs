//! What must be done before the strips of segments, or for a range of no items.

use core::ops::Range;

use super::Share;
use super::hidden::Hidden;
use super::parts::{first_past, read};
use super::strip::Values;
use crate::Reduce;
use crate::abi::{Division, OFFSETS_IN_A_STEP};
use crate::launch::fault::{self, Fault};
use crate::launch::header::Header;
use crate::launch::param::Param;

/// The offsets that a search reads at once. On a GPU, a round takes as long for several as for one.
const PROBES: usize = if cfg!(target_arch = "nvptx64") { 7 } else { 1 };

/// Finds each strip's first offset, checks each offset, and gives each empty part the identity.
///
/// For segments there is a step for each strip and one more. After those, there is one for each
/// [`OFFSETS_IN_A_STEP`] offsets.
///
/// # Safety
/// The hidden arguments are borrowed as their roles need, the plan's scratch memory is this launch's, and
/// no other thread takes these steps.
#[inline(always)]
pub unsafe fn open<T, R: Reduce<T>, Output: Param<Of = R::Output>>(
    header: &Header,
    hidden: &Hidden<Output>,
    steps: Range<usize>,
    share: Share,
) {
    let numbers = hidden.numbers;
    // SAFETY: each closure reads offsets of the plan's size. Rows are opened only if they are all empty.
    unsafe {
        match (hidden.plan.division, hidden.plan.number_bytes) {
            (Division::Segments, 4) => {
                take::<T, R, _>(header, hidden, steps, share, |at| read::<u32>(numbers, at).into())
            }
            (Division::Segments, _) => {
                take::<T, R, _>(header, hidden, steps, share, |at| read(numbers, at))
            }
            _ => take::<T, R, _>(header, hidden, steps, share, |_| 0),
        }
    }
}

/// # Safety
/// What [`open`] says, and `offset` can read each of the plan's.
#[inline(always)]
unsafe fn take<T, R: Reduce<T>, Output: Param<Of = R::Output>>(
    header: &Header,
    hidden: &Hidden<Output>,
    steps: Range<usize>,
    share: Share,
    offset: impl Fn(usize) -> u64 + Copy,
) {
    let (plan, items) = (&hidden.plan, header.region.items());
    let (count, strip_items) = (plan.parts as usize + 1, Values::<R::Output>::ITEMS);
    let searches = match plan.division {
        Division::Segments => (items as usize).div_ceil(strip_items) + 1,
        _ => 0,
    };
    let has_results = const { !Output::LAYOUT.is_element() };
    // SAFETY: each step reads only offsets that exist, and writes only what has its own numbers.
    share.of(steps, |step| unsafe {
        if step < searches {
            let found = first_past::<PROBES>(step * strip_items, 0..count, offset);
            return (plan.firsts as *mut usize).add(step).write(found);
        }
        let first = (step - searches) * OFFSETS_IN_A_STEP;
        let mut end = offset(first.saturating_sub(1));
        let own: [u64; OFFSETS_IN_A_STEP] =
            core::array::from_fn(|nth| offset((first + nth).min(count - 1)));
        for (nth, own) in own.into_iter().enumerate() {
            let (at, start) = (first + nth, core::mem::replace(&mut end, own));
            if at < count && (end < start || end > items) {
                return fault::report(plan.record, Fault::BadOffset, [!(at as u64), items]);
            }
            if has_results && (1..count).contains(&at) && start == end {
                hidden.output.address.cast::<R::Output>().add(at - 1).write(R::identity());
            }
        }
    });
}
