//! What a kernel's entries run: they read the thread's position and the launch's arguments, and
//! call a loop.

use core::arch::asm;

use super::block::{shared_memory, this_thread};
pub use super::scan;
use super::warp;
use crate::Reduce;
use crate::abi::AXES;
use crate::bins::{AnyPrivate, Clear, Flush};
use crate::launch::header::{Header, Thread};
use crate::launch::param::Position;
use crate::launch::params::{Arguments, Body, ItemParams, Params, TeamParams, run_one};
use crate::launch::{map, patch, reduction};
use crate::team::TeamMember;

/// The header and the parameters' words, as one by-value parameter that both compilers lay out alike.
#[derive(Debug)]
#[repr(C)]
pub struct Words<const N: usize>(pub [u64; N]);

/// An entry's parameters after its fault record.
#[derive(Clone, Copy, Debug)]
pub struct EntryArguments {
    /// One for each of the kernel's parameters.
    pub addresses: *mut *mut u8,
    /// A [`Header`], and then each parameter's words.
    pub words: *const u64,
    /// As in the entry's geometry, so a constant.
    pub takes_steps: bool,
}

/// A macro cannot count the members of groups, so it gives an entry more addresses than it needs. The
/// spare ones have no size, and are left out of the entry's parameters.
#[derive(Debug)]
pub struct Needed<const IS_NEEDED: bool>;

pub trait Slot {
    type Address;
    fn pointer(address: Self::Address) -> *mut u8;
}

impl Slot for Needed<true> {
    type Address = *mut u8;

    #[inline(always)]
    fn pointer(address: *mut u8) -> *mut u8 {
        address
    }
}

impl Slot for Needed<false> {
    type Address = ();

    #[inline(always)]
    fn pointer((): ()) -> *mut u8 {
        core::ptr::null_mut()
    }
}

/// Waits for the previous kernel if need be, decodes the launch, and clears any private copies of bins.
///
/// # Safety
/// `raw` holds a header and the arguments that the host encoded for `B`.
#[inline(always)]
pub(super) unsafe fn begin<B: Body>(raw: EntryArguments) -> (Thread, Header, Arguments<B>) {
    let thread = wait();
    // SAFETY: the words are a `Header`, which needs no more alignment, and then those of `B`'s
    // parameters.
    unsafe {
        let arguments = B::Params::decode(raw.addresses, raw.words.add(Header::WORDS));
        let mut header = raw.words.cast::<Header>().read();
        if !raw.takes_steps {
            // The host has sent the same, but now the optimiser knows.
            (header.region.step, header.index_step) = ([1; AXES], 1);
        }
        if const { B::Params::SHAPE.has_bins } {
            B::Params::visit_bins(&arguments, &mut Clear(thread));
            wait_for_copies::<B>(thread, &arguments);
        }
        (thread, header, arguments)
    }
}

/// Adds the block's private copies of bins to the real ones.
///
/// # Safety
/// Every live thread of the block calls this once, after its last item, with what [`begin`] gave.
#[inline(always)]
pub(super) unsafe fn end<B: Body>(thread: Thread, arguments: &Arguments<B>) {
    if const { B::Params::SHAPE.has_bins } {
        wait_for_copies::<B>(thread, arguments);
        // SAFETY: the barrier has ended all additions to the copies.
        unsafe { B::Params::visit_bins(arguments, &mut Flush(thread)) };
    }
}

/// The host gives copies only to blocks of whole warps, which the barrier needs.
#[inline(always)]
fn wait_for_copies<B: Body>(thread: Thread, arguments: &Arguments<B>) {
    let mut any = AnyPrivate(false);
    // SAFETY: it touches no memory.
    unsafe { B::Params::visit_bins(arguments, &mut any) };
    if any.0 {
        warp::block_barrier(thread.block_size);
    }
}

/// Leaves the marker by which the build tells an entry from an empty one, and at which the loader
/// makes a dependent launch wait for the previous kernel. No global memory may be touched before
/// it.
#[inline(always)]
pub(super) fn wait() -> Thread {
    // SAFETY: it is a comment, or a wait. It lacks `nomem`, so that no access is moved above it.
    unsafe { asm!(__marker!(Wait), options(nostack)) };
    this_thread()
}

/// # Safety
/// `raw` holds a header and the arguments that the host encoded for `B`. Their memory is borrowed
/// as their roles need and covers the header's region, for which its packs were made with `W`
/// lanes. If `WIDE`, their lead aligns every held argument. The grid has no more blocks than there
/// are batches, and each of its threads calls this once.
#[inline(always)]
pub unsafe fn map<
    B: Body<Params: ItemParams>,
    const D: usize,
    const W: usize,
    const U: usize,
    const WIDE: bool,
>(
    raw: EntryArguments,
) {
    // SAFETY: the arguments are `B`'s and cover the region, the packs and the grid suit this
    // geometry, and `thread` is this thread's own position.
    unsafe {
        let (thread, header, arguments) = begin::<B>(raw);
        map::run::<B, D, W, U, WIDE>(thread, &header, &arguments);
        end::<B>(thread, &arguments);
    }
}

/// # Safety
/// `raw` holds a header and the arguments that the host encoded for `B`. Their memory is borrowed
/// as their roles need and covers the header's region, for which its packs were made with `W` lanes
/// and patches of `U / ROWS` planes and `ROWS` rows. If `WIDE`, their lead aligns every argument that
/// needs it. The grid has no more blocks than there are batches, and each of its threads calls this once.
#[inline(always)]
pub unsafe fn patch<
    B: Body<Params: ItemParams>,
    const D: usize,
    const W: usize,
    const U: usize,
    const ROWS: usize,
    const WIDE: bool,
>(
    raw: EntryArguments,
) {
    // SAFETY: the arguments are `B`'s and cover the region, the packs and the grid suit this
    // geometry, and `thread` is this thread's own position.
    unsafe {
        let (thread, header, arguments) = begin::<B>(raw);
        patch::run::<B, D, W, U, ROWS, WIDE>(thread, &header, &arguments);
        end::<B>(thread, &arguments);
    }
}

/// A wide map in which each block counts into its own copy of the atomics, in shared memory, and adds
/// that to the real ones at its end. The build keeps this entry only if the body does nothing to them
/// but add integers and ignore the results, and then points those additions at shared memory.
///
/// # Safety
/// `raw` holds a header and the arguments that the host encoded for `B`. Their memory is borrowed
/// as their roles need and covers the header's region, for which its packs were made with `W` lanes
/// and a lead that aligns every held argument. `B` has one buffer of atomics, and the launch has as
/// many bytes of dynamic shared memory. Blocks are whole warps, there are no more of them than
/// batches, and each thread calls this once.
#[inline(always)]
pub unsafe fn shared_atomics<
    B: Body<Params: ItemParams>,
    const D: usize,
    const W: usize,
    const U: usize,
    const WIDE: bool,
>(
    raw: EntryArguments,
) {
    let Some(slot) = (const { B::Params::SHAPE.lone_atomics }) else { return };
    // SAFETY: the arguments are `B`'s and cover the region, and the packs and the grid suit this
    // geometry. The copy and the real atomics both have `bytes`, and barriers keep the clearing,
    // the counting and the flush apart.
    unsafe {
        let copy: *mut u8;
        asm!("mov.u64 {}, gridstride_tiles;", out(reg64) copy, options(pure, nomem, nostack));
        let real = raw.addresses.add(slot.param).replace(copy);
        let bytes = *raw.words.add(Header::WORDS + slot.word) as u32 * slot.size as u32;
        let (thread, header, arguments) = begin::<B>(raw);

        let mut offset = thread.index * 4;
        while offset < bytes {
            asm!("st.shared.u32 [{}], 0;", in(reg64) copy.wrapping_add(offset as usize), options(nostack));
            offset += thread.block_size * 4;
        }
        warp::block_barrier(thread.block_size);
        map::run::<B, D, W, U, WIDE>(thread, &header, &arguments);
        warp::block_barrier(thread.block_size);

        let mut offset = thread.index * slot.size as u32;
        while offset < bytes {
            let (from, to) = (copy.wrapping_add(offset as usize), real.add(offset as usize));
            macro_rules! flush {
                ($bits:literal) => {
                    asm!(
                        concat!(
                            "{{ .reg .u", $bits, " count; .reg .pred any; ld.shared.u", $bits, " count, [{}]; ",
                            "setp.ne.u", $bits, " any, count, 0; @any red.global.add.u", $bits, " [{}], count; }}"
                        ),
                        in(reg64) from, in(reg64) to, options(nostack),
                    )
                };
            }
            if slot.size == 4 {
                flush!("32")
            } else {
                flush!("64")
            }
            offset += thread.block_size * slot.size as u32;
        }
    }
}

/// # Safety
/// `raw` holds a header and the arguments that the host encoded for `B`. Their memory is borrowed
/// as their roles need and covers the header's strips, for each of which its `partials` has a slot.
/// If `WIDE`, every held argument is aligned for a pack. `W` is the kernel's lanes. Blocks are
/// whole warps, and each thread of the grid calls this once.
#[inline(always)]
pub unsafe fn reduce<
    B: Body<Params: ItemParams>,
    R: Reduce<B::Value>,
    const D: usize,
    const W: usize,
    const WIDE: bool,
>(
    raw: EntryArguments,
) {
    // SAFETY: the arguments are `B`'s and cover the strips. Blocks are whole warps, so one warp has
    // each strip, and with it that strip's slot.
    unsafe {
        let (thread, header, arguments) = begin::<B>(raw);
        reduction::run::<B, R, D, W, WIDE>(thread, &header, &arguments, |strip, folded| {
            store_folded::<B::Value, R>(
                thread,
                folded,
                (header.partials as *mut R::Output).add(strip),
            );
        });
        end::<B>(thread, &arguments);
    }
}

/// Folds the results of a warp's lanes, and stores that.
///
/// # Safety
/// Every live thread of the warp calls this with the same `slot`, which is writable and which no
/// other warp uses.
#[inline(always)]
unsafe fn store_folded<T, R: Reduce<T>>(thread: Thread, folded: R::Output, slot: *mut R::Output) {
    let lane = thread.lane();
    let folded = warp::fold_lanes::<T, R>(folded, lane);
    if lane == 0 {
        // SAFETY: the slot is writable and this warp's, and only its first lane gets here.
        unsafe { slot.write(folded) };
    }
}

/// One later level of a reduction: each block folds a group of `FOLD_WIDTH` partial results into
/// one.
///
/// # Safety
/// `from` holds `count` results, and `to`, apart from them, has a slot for each block. Each block
/// is one warp, and each of its threads calls this once.
#[inline(always)]
pub unsafe fn fold<T, R: Reduce<T>>(from: *const R::Output, to: *mut R::Output, count: usize) {
    let thread = wait();
    let group = thread.block as usize;
    // SAFETY: `from` holds `count` results, and this block's one warp has its own slot of `to`.
    unsafe {
        let first = group * reduction::FOLD_WIDTH + thread.index as usize;
        store_folded::<T, R>(
            thread,
            reduction::fold_partials::<T, R>(from, count, first),
            to.add(group),
        );
    }
}

/// Gives each item of a region of `D` axes to `THREADS` threads of a warp, or to a block if that is 0.
///
/// # Safety
/// `raw` holds a header and the arguments that the host encoded for `B`. Their memory is borrowed
/// as their roles need and covers the header's region, for which its packs were made with one lane
/// and no lead. The launch has `team_bytes` of dynamic shared memory for each team of a block, and
/// if a team is a block then `SCRATCH_BYTES`, from a multiple of 64. Blocks are whole warps, and each
/// thread of the grid calls this once.
#[inline(always)]
pub unsafe fn team<B: Body<Params: TeamParams>, const D: usize, const THREADS: u32>(
    raw: EntryArguments,
) {
    // SAFETY: `raw` holds a header and `B`'s arguments.
    let (thread, header, arguments) = unsafe { begin::<B>(raw) };
    let (size, rank, teams, team) = if THREADS == 0 {
        (thread.block_size, thread.index, 1, 0)
    } else {
        (THREADS, thread.index % THREADS, thread.block_size / THREADS, thread.index / THREADS)
    };
    let shared = shared_memory();
    let member = TeamMember {
        rank,
        size,
        whole_block: THREADS == 0,
        lanes: warp::lanes_around(thread.index, THREADS),
        tiles: shared.wrapping_add((team * header.team_bytes) as usize),
        scratch: shared.wrapping_add((header.team_bytes as usize).next_multiple_of(64)),
    };
    let mut item = thread.block * teams + team;
    while item < header.packs.count {
        let [volume, plane, row, col] = header.packs.locate::<D>(item);
        if col < header.packs.full {
            let at = Position::new(
                &header.region,
                [volume as usize, plane as usize, row as usize, col as usize],
            );
            // SAFETY: the item is inside the region, which the arguments cover. Only this team runs
            // it, and the team has its own part of shared memory.
            unsafe { run_one::<B>(&arguments, &at.in_team(member)) };
        }
        item += thread.blocks * teams;
    }
}

/// Shows the build all of the user's code that a kernel calls.
///
/// # Safety
/// It must never run, since it reads through a dangling pointer.
pub unsafe fn inspect<B: Body>() -> B::Value {
    // SAFETY: this function is compiled, but never run.
    B::call(unsafe { core::ptr::dangling::<<B::Params as Params>::Items<'_>>().read_volatile() })
}

/// [`inspect`] for a reduction.
///
/// # Safety
/// It must never run, since it reads through a dangling pointer.
pub unsafe fn inspect_reduction<B: Body, R: Reduce<B::Value>>() {
    // SAFETY: this function is compiled, but never run.
    R::combine(R::identity(), R::lift(unsafe { inspect::<B>() }, 0));
}
