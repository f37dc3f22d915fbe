//! Totals, and how those of strips make a prefix.

use core::marker::PhantomData;

use crate::{Element, Reduce};

/// What some neighbouring items come to.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(super) struct Total<V> {
    /// The fold of those after the last that ends a part.
    pub(super) value: V,
    /// How many end a part, or are selected.
    pub(super) ends: u64,
}

/// How totals combine.
pub(super) trait Operator {
    type Value: Element;
    /// If not, `ends` is always 0.
    const COUNTS: bool;

    fn identity() -> Self::Value;

    fn combine(earlier: Self::Value, later: Self::Value) -> Self::Value;

    #[inline(always)]
    fn nothing() -> Total<Self::Value> {
        Total { value: Self::identity(), ends: 0 }
    }

    #[inline(always)]
    fn join(earlier: Total<Self::Value>, later: Total<Self::Value>) -> Total<Self::Value> {
        if !Self::COUNTS {
            return Total { value: Self::combine(earlier.value, later.value), ends: 0 };
        }
        let value =
            if later.ends > 0 { later.value } else { Self::combine(earlier.value, later.value) };
        Total { value, ends: earlier.ends.wrapping_add(later.ends) }
    }

    /// The total of the strips before this one. For each set bit of its number, `subtree` gives the total
    /// of the `1 << bit` strips that the bit stands for.
    #[inline(always)]
    fn prefix(strip: u64, subtree: impl Fn(u32) -> Total<Self::Value>) -> Total<Self::Value> {
        let high = Self::extend(Self::nothing(), (strip >> 32) as u32, |bit| subtree(32 + bit));
        Self::extend(high, strip as u32, subtree)
    }

    /// Joins to a prefix the subtree of each set bit, from the highest.
    #[inline(always)]
    fn extend(
        mut prefix: Total<Self::Value>,
        mut bits: u32,
        subtree: impl Fn(u32) -> Total<Self::Value>,
    ) -> Total<Self::Value> {
        while bits != 0 {
            let bit = bits.ilog2();
            prefix = Self::join(prefix, subtree(bit));
            bits ^= 1 << bit;
        }
        prefix
    }

    /// The total of the largest subtree that ends with this strip, which stands for the lowest clear bit
    /// of its number.
    #[inline(always)]
    fn close(
        strip: u64,
        mut total: Total<Self::Value>,
        subtree: impl Fn(u32) -> Total<Self::Value>,
    ) -> Total<Self::Value> {
        let mut bit = 0;
        while strip >> bit & 1 == 1 {
            total = Self::join(subtree(bit), total);
            bit += 1;
        }
        total
    }
}

/// A user's operator, over parts or over the whole range.
pub(super) struct By<T, R, const PARTS: bool>(PhantomData<(T, R)>);

impl<T, R: Reduce<T>, const PARTS: bool> Operator for By<T, R, PARTS> {
    type Value = R::Output;
    const COUNTS: bool = PARTS;

    #[inline(always)]
    fn identity() -> R::Output {
        R::identity()
    }

    #[inline(always)]
    fn combine(earlier: R::Output, later: R::Output) -> R::Output {
        R::combine(earlier, later)
    }
}

/// A selection's, which only counts.
pub(super) struct Counting;

impl Operator for Counting {
    type Value = ();
    const COUNTS: bool = true;

    #[inline(always)]
    fn identity() {}

    #[inline(always)]
    fn combine((): (), (): ()) {}
}
