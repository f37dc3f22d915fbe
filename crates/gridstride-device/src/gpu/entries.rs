//! The macro with which `#[kernel]` emits a kernel's entries.

/// Emits every entry of the kernel's kind, since a macro cannot see which of them the kernel's
/// types allow. The others are left empty, and the build drops them.
///
/// Every type that it is given is one of `#[kernel]`'s own aliases, since the names that it defines
/// would hide the user's.
#[doc(hidden)]
#[macro_export]
#[allow_internal_unstable(abi_ptx, asm_experimental_arch)]
macro_rules! __entries {
    ($id:literal, $body:ty, $addresses:tt, $fast_math:literal, $expansion:expr, [$($result:ty)?], $kind:ident $($reduction:ty)?) => {
        #[allow(unexpected_cfgs)]
        const _: () = {
            type Value = <$body as $crate::__private::params::Body>::Value;
            type List = <$body as $crate::__private::params::Body>::Params;

            #[cfg(gridstride_inspect)]
            #[unsafe(export_name = ::core::concat!($id, "__inspect"))]
            pub unsafe fn inspect(
                _: <List as $crate::__private::params::Params>::Types,
                $(_: *const $result)?
            ) {
                // SAFETY: this function is only read by the build, and never run.
                unsafe {
                    $crate::__private::entry::inspect::<$body>();
                    $($crate::__private::entry::inspect_reduction::<$body, $reduction>();)?
                }
            }

            #[cfg(not(gridstride_inspect))]
            const _: () = {
                const EXPANSION: u32 = $expansion;
                const SHAPE: $crate::__private::abi::Shape = <List as $crate::__private::params::Params>::SHAPE;
                const WORDS: usize = $crate::__private::header::Header::WORDS + SHAPE.words;

                $crate::__entries!(@kind (
                    $id,
                    $addresses,
                    [$($crate::__private::param::Layout::of_result::<$result>(),)?],
                    $fast_math
                ) $body, $kind $($reduction)?);
            };
        };
    };
    // In each entry, `G` is its geometry, and `TEAM` its threads in a team.
    (@kind $kernel:tt $body:ty, map) => {
        $crate::__entries!(@all $kernel Map
            [Scalar Unrolled Wide WideUnrolled Pitched] =>
                (map::<$body, { G.axes }, { G.lanes }, { G.in_flight }, { G.is_wide }>);
            [Shaped Patch WidePatch DeepPatch] =>
                (patch::<$body, { G.axes }, { G.lanes }, { G.in_flight }, { G.patch_rows() }, { G.is_wide }>);
            [SharedAtomics] =>
                (shared_atomics::<$body, { G.axes }, { G.lanes }, { G.in_flight }, { G.is_wide }>);
        );
    };
    (@kind ($id:literal $($rest:tt)*) $body:ty, reduce $reduction:ty) => {
        $crate::__entries!(@all ($id $($rest)*) Reduce
            [Scalar Wide Pitched] =>
                (reduce::<$body, $reduction, { G.axes }, { G.lanes }, { G.is_wide }>);
        );
        $crate::__entries!(
            @entry $id ($crate::__entry_name!(Fold))
            (_record: *mut u8, from: *mut u8, to: *mut u8, count: usize) {
                $crate::__private::entry::fold::<Value, $reduction>(from.cast(), to.cast(), count)
            }
        );
    };
    (@kind ($id:literal $($rest:tt)*) $body:ty, scan $reduction:ty) => {
        $crate::__entries!(@clear $id);
        $crate::__entries!(@all ($id $($rest)*) Scan
            [Scalar Wide Pitched] =>
                (scan::scan::<$body, $reduction, { G.axes }, { G.lanes }, { G.in_flight }, { G.is_wide }>);
            [Offsets] => (scan::open::<$body, $reduction, $crate::__private::param::ScannedArg<_>>);
        );
    };
    (@kind ($id:literal $($rest:tt)*) $body:ty, select) => {
        $crate::__entries!(@clear $id);
        $crate::__entries!(@all ($id $($rest)*) Select
            [Scalar Wide Pitched] =>
                (scan::select::<$body, { G.axes }, { G.lanes }, { G.in_flight }, { G.is_wide }>);
        );
    };
    (@kind ($id:literal $($rest:tt)*) $body:ty, reduce_by $reduction:ty) => {
        $crate::__entries!(@clear $id);
        $crate::__entries!(@all ($id $($rest)*) ReduceBy
            [Scalar Wide Pitched] =>
                (scan::reduce_by::<$body, $reduction, { G.axes }, { G.lanes }, { G.in_flight }, { G.is_wide }>);
            [Columns] => (scan::columns::<$body, $reduction, { G.in_flight }>);
            [Offsets] => (scan::open::<$body, $reduction, $crate::__private::param::ListArg<_>>);
            [FixUp] => (scan::fix_up::<$body, $reduction>);
        );
        $crate::__entries!(
            @entry $id ($crate::__entry_name!(FoldColumns))
            (_record: *mut u8, from: *mut u8, to: *mut u8, rows: usize, cols: usize) {
                $crate::__private::entry::scan::fold_columns::<Value, $reduction>(from, to, rows, cols)
            }
        );
    };
    (@kind $kernel:tt $body:ty, team) => {
        $crate::__entries!(@all $kernel Team
            [Quad Octet Warp Block] => (team::<$body, { G.axes }, TEAM>);
        );
    };
    (
        @all ($id:literal, $addresses:tt, [$($layout:expr,)*], $fast_math:literal) $kind:ident
        $([$($entry:ident)*] => $run:tt;)*
    ) => {
        const KIND: $crate::__private::abi::KernelKind = $crate::__private::abi::KernelKind::$kind;

        // Never launched: its comments describe the kernel to the build.
        $crate::__entries!(@entry $id ("layout") () {
            ::core::arch::asm!(::core::concat!($crate::__marker!(Kernel), " ", $fast_math));
            $crate::__entries!(@note ($crate::__topic!(Expansion), " {}") EXPANSION);
            $crate::__entries!(@note ($crate::__marker!(Takes), " {} {}") SHAPE.params, WORDS * 8);
            $($($crate::__entries!(
                @note ($crate::__marker!(Variant), " ", $crate::__entry_name!($entry), " {}")
                $crate::__private::abi::Entry::$entry.exists(KIND, &SHAPE) as u8
            );)*)*
            <List as $crate::__private::params::Params>::note_layouts();
            $($crate::__entries!(@note ($crate::__topic!(Layout), " {}") $layout.fingerprint());)*
        });
        $($($crate::__entries!(@loop $id $entry $addresses $run);)*)*
    };
    (@clear $id:literal) => {
        $crate::__entries!(
            @entry $id ($crate::__entry_name!(Clear)) (_record: *mut u8, words: *mut u64, count: usize) {
                $crate::__private::entry::scan::clear(words, count)
            }
        );
    };
    (@note ($($text:expr),*) $($number:expr),*) => {
        ::core::arch::asm!(::core::concat!($($text),*), $(const $number),*)
    };
    (@loop $id:literal $entry:ident [$($address:ident: $slot:ty),*] ($($run:tt)*)) => {
        $crate::__entries!(@entry $id ($crate::__entry_name!($entry)) (
            _record: *mut u8,
            $($address: <$slot as $crate::__private::entry::Slot>::Address,)*
            words: $crate::__private::entry::Words<WORDS>
        ) {
            use $crate::__private::abi::{Entry, Geometry};

            // Even the call that an empty entry skips needs some geometry to compile.
            const G: Geometry = match Entry::$entry.geometry(KIND, &SHAPE) {
                ::core::option::Option::Some(geometry) => geometry,
                ::core::option::Option::None => Geometry::SINGLE,
            };
            #[allow(dead_code, reason = "only a team's loop has teams")]
            const TEAM: u32 = match Entry::$entry.team_threads() {
                ::core::option::Option::Some(threads) => threads,
                ::core::option::Option::None => 0,
            };
            if const { Entry::$entry.exists(KIND, &SHAPE) } {
                let addresses: &mut [*mut u8] = &mut [$(<$slot as $crate::__private::entry::Slot>::pointer($address)),*];
                $crate::__private::entry::$($run)*($crate::__private::entry::EntryArguments {
                    addresses: addresses.as_mut_ptr(),
                    words: words.0.as_ptr(),
                    takes_steps: G.takes_steps,
                });
            }
        });
    };
    (@entry $id:literal ($name:expr) $parameters:tt $code:block) => {
        const _: () = {
            #[cfg_attr(target_feature = "compute_50", nvvm_internal::kernel)]
            #[unsafe(export_name = ::core::concat!($id, "__", $name))]
            #[allow(improper_ctypes_definitions, reason = "a spare address is `()`")]
            pub unsafe extern "ptx-kernel" fn entry $parameters {
                // SAFETY: only gridstride launches this. It has checked the arguments against the
                // kernel's layouts, and made the header and the grid for this entry's geometry.
                unsafe { $code }
            }
        };
    };
}
