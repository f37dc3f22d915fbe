//! The comments in a kernel's PTX that gridstride itself reads.

/// The version of all that this module describes. Raise it with any change that would make a loader
/// misread or mislaunch a module from another version of the build.
pub const MANIFEST_VERSION: u32 = 4;

/// Starts the names of the variables that hold the files and lines of a kernel's panics.
pub const PLACE_PREFIX: &str = "gridstride_place_";

named! {
    /// How a line of the manifest starts. The manifest is the comments at the top of a kernel's
    /// module, which the build writes for the loader.
    enum Topic, macro __topic {
        /// The compiler that made the code.
        Compiler = "// gridstride:compiler",
        /// The build's [`MANIFEST_VERSION`].
        Version = "// gridstride:version",
        /// Which use of a macro wrote the kernel.
        Expansion = "// gridstride:expansion",
        /// One for each parameter, then for a reduction's result: its layout's fingerprint.
        Layout = "// gridstride:layout",
        /// One for each entry: its name, and its symbol in the module.
        Entry = "// gridstride:entry",
        /// The most instructions that an item takes.
        Instructions = "// gridstride:instructions",
        /// The body has loops.
        Loops = "// gridstride:loops",
        /// The percentage of an item's arithmetic that `fast_math` would save.
        Saving = "// gridstride:saving",
        /// The body reads down columns.
        Columns = "// gridstride:columns",
        /// The bytes of a thread's local arrays.
        Local = "// gridstride:local",
        /// A way in which any output may differ between the GPU and the CPU.
        Allow = "// gridstride:allow",
        /// An output that may differ altogether: its number, and the cause.
        Varies = "// gridstride:varies",
        /// The types of the parameters and the result, as JSON.
        Types = "// gridstride:types",
    }
}

named! {
    /// A comment that the GPU's code leaves in its assembly, for the build or the loader to act on.
    enum Marker, macro __marker {
        /// In the `layout` entry: whether the kernel asks for `fast_math`.
        Kernel = "// gridstride:kernel",
        /// In the `layout` entry: how many addresses, and how many bytes of words, its loops take.
        Takes = "// gridstride:takes",
        /// In the `layout` entry: an entry's name, and 1 if the kernel has it.
        Variant = "// gridstride:variant",
        /// Starts each entry that the kernel has. A dependent launch waits here.
        Wait = "// gridstride:wait",
        /// Follows an access to an `Atomic`.
        Atomic = "// gridstride:atomic",
        /// Follows a `mov` in a kernel that reads a large value among its words.
        LargeValue = "// gridstride:large_value",
        /// Follows a `mov` of 0, which becomes 1 with `fast_math`.
        FastMath = "// gridstride:fast_math",
        /// Follows an instruction that `fast_math` must leave as it is.
        Exact = "// gridstride:exact",
        /// Follows code for any GPU, and is followed by an instruction that replaces it from sm_80 on.
        SinceAmpere = "// gridstride:sm_80",
    }
}
