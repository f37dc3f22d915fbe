//! The comments at the top of a kernel's module, in which the build tells the loader what it found.

use std::borrow::Cow;
use std::fmt::{self, Display};

use gridstride_device::__private::abi::{Entry, MANIFEST_VERSION, Topic};

use crate::types::Type;

/// What the build found out about a kernel. `Display` writes it as the top of the kernel's module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest<'a> {
    /// The compiler that made the code, such as `rustc 1.89.0`.
    pub compiler: &'a str,
    /// Which use of a macro wrote the kernel.
    pub expansion: u32,
    /// The fingerprint of each parameter's layout, and then of a reduction's result's.
    pub layouts: Vec<u64>,
    /// The entries that the build kept, each with its symbol in the module.
    pub entries: Vec<(Entry, &'a str)>,
    /// How much work an item is.
    pub cost: Cost,
    /// Roughly the percentage of an item's arithmetic that `fast_math` would save.
    pub fast_math_saving: u32,
    /// Whether neighbouring rows of the range read neighbouring memory, and neighbouring columns do not.
    pub reads_columns: bool,
    /// The bytes of local arrays on the deepest chain of calls, in the entry that needs the most.
    pub local_bytes: u64,
    /// How any output may differ between the GPU and the CPU.
    pub allowed: Allowed,
    /// The outputs that may differ altogether, each by its parameter's number. A reduction's result
    /// follows the parameters.
    pub varying: Vec<(usize, Cause)>,
    /// Each parameter's value or element, and then a reduction's result.
    pub types: Types<'a>,
}

/// How much work one item of a kernel is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cost {
    /// The build could not tell.
    #[default]
    Unknown,
    /// The body has no loop, and takes at most about this many instructions.
    Instructions(u32),
    /// The body has loops.
    Loops,
}

/// What a kernel's code allows to differ by device, besides that one NaN stands for another in a
/// float.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Allowed {
    /// -0 for +0, since `core`'s `min` and `max` may return either.
    pub either_zero: bool,
    /// One NaN's bits for another's in integers, since the kernel computes with floats.
    pub nan_bits: bool,
}

const EITHER_ZERO: &str = "either_zero";
const NAN_BITS: &str = "nan_bits";

/// Why an output may differ by device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// It depends on the order in which atomics arrive.
    Atomics,
    /// The kernel asks for `fast_math`.
    FastMath,
    /// It depends on a method such as `x.sin()`, which is std's on the CPU.
    StdMaths,
    /// Another compiler made the code, and may have fused operations on floats.
    Compiler,
}

impl Cause {
    const ALL: [Self; 4] = [Self::Atomics, Self::FastMath, Self::StdMaths, Self::Compiler];

    fn name(self) -> &'static str {
        match self {
            Self::Atomics => "atomics",
            Self::FastMath => "fast_math",
            Self::StdMaths => "std_maths",
            Self::Compiler => "compiler",
        }
    }
}

/// A list of types, kept as JSON until it is needed. It is empty if the build could not inspect the
/// kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Types<'a>(Cow<'a, str>);

impl Types<'_> {
    /// Writes them as JSON.
    pub fn new(types: &[Type]) -> Self {
        let json = serde_json::to_string(types).expect("types have no maps");
        // PTX must be ASCII even in its comments, and a field's name need not be.
        let escaped = json.encode_utf16().map(|unit| match u8::try_from(unit) {
            Ok(byte @ ..128) => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        });
        Self(escaped.collect())
    }

    /// Reads the JSON.
    ///
    /// # Errors
    /// If it is damaged, or nested too deeply to read.
    pub fn parse(&self) -> Result<Vec<Type>, ManifestError> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        serde_json::from_str(&self.0)
            .map_err(|error| ManifestError::Damaged(format!("{} ({error})", Topic::Types.name())))
    }
}

/// Why a module's manifest cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ManifestError {
    /// It has another version, or none.
    #[error(
        "its GPU code was made by another version of gridstride-build (manifest version {0}, not \
         {MANIFEST_VERSION}); give gridstride and gridstride-build the same version"
    )]
    Version(u32),
    /// This line of it cannot be read.
    #[error("its GPU code has a damaged note, `{0}`; run `cargo clean` and build it again")]
    Damaged(String),
}

/// The lines of a module's manifest, each with its topic and what follows that.
fn notes(ptx: &str) -> impl Iterator<Item = (&str, Option<(Topic, &str)>)> {
    ptx.lines().take_while(|line| line.starts_with("//")).map(|line| {
        let note = Topic::ALL.iter().find_map(|&topic| {
            let value = line.strip_prefix(topic.name())?;
            (value.is_empty() || value.starts_with(' ')).then(|| (topic, value.trim()))
        });
        (line, note)
    })
}

impl<'a> Manifest<'a> {
    /// Reads the top of a kernel's module, and nothing after it. The types stay as text.
    ///
    /// # Errors
    /// If another version of the build wrote it, or a line of it cannot be read.
    pub fn read(ptx: &'a str) -> Result<Self, ManifestError> {
        let version = notes(ptx).find_map(|(_, note)| match note? {
            (Topic::Version, value) => value.parse().ok(),
            _ => None,
        });
        if version != Some(MANIFEST_VERSION) {
            return Err(ManifestError::Version(version.unwrap_or(0)));
        }
        let mut manifest = Self::default();
        for (line, note) in notes(ptx) {
            note.and_then(|(topic, value)| manifest.add(topic, value))
                .ok_or_else(|| ManifestError::Damaged(line.into()))?;
        }
        Ok(manifest)
    }

    /// `None` if the value does not suit the topic.
    fn add(&mut self, topic: Topic, value: &'a str) -> Option<()> {
        match topic {
            Topic::Compiler => self.compiler = value,
            Topic::Version => {}
            Topic::Expansion => self.expansion = value.parse().ok()?,
            Topic::Layout => self.layouts.push(value.parse().ok()?),
            Topic::Entry => {
                let (name, symbol) = value.split_once(' ')?;
                self.entries.push((Entry::from_name(name)?, symbol));
            }
            Topic::Instructions => self.cost = Cost::Instructions(value.parse().ok()?),
            Topic::Loops => self.cost = Cost::Loops,
            Topic::Saving => self.fast_math_saving = value.parse().ok()?,
            Topic::Columns => self.reads_columns = true,
            Topic::Local => self.local_bytes = value.parse().ok()?,
            Topic::Allow => match value {
                EITHER_ZERO => self.allowed.either_zero = true,
                NAN_BITS => self.allowed.nan_bits = true,
                _ => return None,
            },
            Topic::Varies => {
                let (number, name) = value.split_once(' ')?;
                let cause = Cause::ALL.into_iter().find(|cause| cause.name() == name)?;
                self.varying.push((number.parse().ok()?, cause));
            }
            Topic::Types => self.types = Types(value.into()),
        }
        Some(())
    }
}

impl Display for Manifest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { compiler, expansion, layouts, entries, cost, .. } = self;
        let Self { fast_math_saving, local_bytes, allowed, varying, types, .. } = self;
        let mut note = |topic: Topic, value: &dyn Display| {
            writeln!(f, "{}", format!("{} {value}", topic.name()).trim_end())
        };
        note(Topic::Compiler, compiler)?;
        note(Topic::Version, &MANIFEST_VERSION)?;
        note(Topic::Expansion, expansion)?;
        for layout in layouts {
            note(Topic::Layout, layout)?;
        }
        for (entry, symbol) in entries {
            note(Topic::Entry, &format_args!("{} {symbol}", entry.name()))?;
        }
        match cost {
            Cost::Unknown => {}
            Cost::Instructions(count) => note(Topic::Instructions, count)?,
            Cost::Loops => note(Topic::Loops, &"")?,
        }
        if *fast_math_saving > 0 {
            note(Topic::Saving, fast_math_saving)?;
        }
        if self.reads_columns {
            note(Topic::Columns, &"")?;
        }
        if *local_bytes > 0 {
            note(Topic::Local, local_bytes)?;
        }
        for (is_allowed, name) in [(allowed.either_zero, EITHER_ZERO), (allowed.nan_bits, NAN_BITS)]
        {
            if is_allowed {
                note(Topic::Allow, &name)?;
            }
        }
        for (number, cause) in varying {
            note(Topic::Varies, &format_args!("{number} {}", cause.name()))?;
        }
        if !types.0.is_empty() {
            note(Topic::Types, &types.0)?;
        }
        Ok(())
    }
}
