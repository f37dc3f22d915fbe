//! The crate that a GPU compiler is given: the user's kernel file, its dependencies, and a `no_std`
//! facade that takes the place of `gridstride`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cargo_metadata::PackageId;
use filetime::FileTime;
use toml::{Table, Value, toml};
use walkdir::WalkDir;

use crate::cargo::{self, Build};
use crate::compiler::TARGET;
use crate::dependencies::Dependencies;
use crate::diagnostics::unresolved;
use crate::error::{Error, Result, at, write};
use crate::host::{Host, short_hash};
use crate::package::{Dependency, Package, table};
use crate::sources::Sources;

pub struct DeviceCrate {
    pub dir: PathBuf,
    /// Unique within the target folder, which all kernel crates share.
    pub name: String,
    pub workspace_root: PathBuf,
    /// Each dependency's overflow checks, if the host's profile sets them package by package.
    pub overflow_checks: BTreeMap<String, bool>,
    package: Package,
    root_file: PathBuf,
    source_files: BTreeSet<PathBuf>,
    dependencies: Dependencies,
    is_for_other_compiler: bool,
}

const FACADE: &str = "#![no_std]
pub use gridstride_device::*;
pub use gridstride_macros::{Group, kernel};
pub mod prelude {
    pub use gridstride_device::prelude::*;
    pub use gridstride_macros::{Group, kernel};
}
";

/// A crate graph may have only one panic handler. Rust-CUDA's builder compiles with `immediate-abort`,
/// which needs none, so ours is left out there: any dependency might bring in that of `cuda_std`.
const PANIC_HANDLER: &str = "#[allow(unexpected_cfgs)]
mod handler {
    #[cfg(not(panic = \"immediate-abort\"))]
    #[panic_handler]
    fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
        gridstride_device::__private::report_panic(info)
    }
}
";

impl DeviceCrate {
    pub fn generate(host: &Host, source: &Path, is_for_other_compiler: bool) -> Result<Self> {
        let package = Package::read(host)?;
        let name = format!("kernels_{}", short_hash((&host.out_dir, source)));
        let dir = host.out_dir.join(&name);

        let is_root = package.crate_roots().any(|root| root == source);
        let root_file = match is_root {
            true => source.into(),
            false => dir.join(write_source(&dir, &crate_root_for(source, &package))?),
        };
        let sources = Sources::read(source, is_root, &host.features);
        let dependencies = Dependencies::guess(package.dependencies(host)?, &sources);
        let device_crate = Self {
            workspace_root: package.workspace_root.clone(),
            overflow_checks: package.overflow_checks(host)?,
            source_files: sources.files,
            dir,
            name,
            package,
            root_file,
            dependencies,
            is_for_other_compiler,
        };
        device_crate.write_manifest(host)?;
        Ok(device_crate)
    }

    /// Changes the crate's dependencies as a failed build calls for. Returns whether it did, and so
    /// whether to compile again.
    pub fn amend(&self, host: &Host, build: &Build) -> Result<bool> {
        let has_changed = if build.has_succeeded() {
            false
        } else if build.has_failed_in(&self.name) {
            let (unresolved, scratch_dir) =
                (unresolved(&build.errors), self.dir.with_extension("names"));
            self.dependencies.add_missing(host, &self.package, &unresolved, &scratch_dir)?
        } else if build.lacks_a_download() && self.package.unlock() {
            println!(
                "cargo::warning=Cargo.lock names a version that is not downloaded, so the kernels' \
                 dependencies take the newest that are; `cargo fetch` gets the locked ones"
            );
            true
        } else {
            self.dependencies.drop_guesses()
        };
        if has_changed {
            self.write_manifest(host)?;
            self.watch_sources();
        }
        Ok(has_changed)
    }

    /// Adds to a package's error why the GPU's build has that package, if it is a dependency.
    pub fn explain(&self, host: &Host, package: Option<PackageId>, error: Error) -> Error {
        let Some(package) = package else { return error };
        let arguments = ["--prefix=depth", "--invert", &package.repr];
        let (users, mut chain) = (cargo::tree(host, &self.dir, TARGET, &arguments), Vec::new());
        for word in users.lines().filter_map(|line| line.split(' ').next()) {
            let (depth, name) =
                word.split_at(word.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
            chain.truncate(depth.parse().unwrap_or(0));
            // Some chains lead through gridstride's own crates, and have no reason.
            if name == self.name
                && let Some(reason) = self.dependencies.reason_for(&chain)
            {
                return Error::Dependency(error.into(), reason);
            }
            chain.push(name);
        }
        error
    }

    fn write_manifest(&self, host: &Host) -> Result<()> {
        let Self { dir, name, package, .. } = self;
        let mut manifest = toml! {
            workspace = {}
            package = { name = (name.as_str()), version = "0.0.0", edition = (package.edition()) }
            lib = { path = (self.root_file.display().to_string()), crate-type = ["cdylib", "rlib"] }
            dependencies = (self.write_facades()?)
            // The host's build shows the real warnings. Here, all that only the host uses would be one more.
            lints = { rust = { warnings = "allow" } }
        };
        package.add_to_manifest(&mut manifest, self.dependencies.included())?;

        // Debug assertions also turn on `core`'s checks of unsafe code. Those count the bits of a `usize`,
        // which Rust-CUDA gets wrong, and it takes no flag against them. The cfg alone leaves them off.
        let asserts_by_cfg = host.debug_assertions && self.is_for_other_compiler;
        let mut cfgs = host.cfgs.clone();
        if asserts_by_cfg {
            cfgs.push("debug_assertions".into());
            let lints = table(&mut manifest, &["lints", "rust"]);
            lints.insert("explicit_builtin_cfgs_in_flags".into(), "allow".into());
        }

        // Only the user's code takes the host's checks: gridstride's loops and maths wrap on purpose.
        let profiles = table(&mut manifest, &["profile", "release", "package"]);
        let checks = toml! { debug-assertions = (host.debug_assertions && !asserts_by_cfg) overflow-checks = (host.overflow_checks) };
        profiles.insert(name.clone(), checks.into());
        let unchecked = toml! { debug-assertions = false overflow-checks = false };
        profiles.insert("gridstride-device".into(), unchecked.into());

        let features = table(&mut manifest, &["features"]);
        features.extend(
            host.features.iter().map(|feature| (feature.clone(), Value::Array(Vec::new()))),
        );
        features.insert(
            "default".into(),
            host.features.iter().filter(|f| *f != "default").cloned().collect::<Vec<_>>().into(),
        );

        // A build script carries the cfgs, so that they reach any compiler that runs Cargo.
        if !cfgs.is_empty() {
            let lines: String =
                cfgs.iter().map(|cfg| format!("cargo::rustc-cfg={cfg}\n")).collect();
            let script =
                write_source(dir, &format!("fn main() {{ print!(\"{{}}\", {lines:?}); }}\n"))?;
            table(&mut manifest, &["package"]).insert("build".into(), script.into());
        }
        write(&dir.join("Cargo.toml"), &manifest.to_string())?;
        package.copy_lock_file(dir)
    }

    /// Dates the crate's files before this build, once they are compiled.
    ///
    /// `cuda_builder` has Cargo watch the crate's folder. Cargo would take what the build script itself
    /// wrote there for a change, and run the script again in every build.
    pub fn backdate(&self) -> Result<()> {
        // A compiler's own target folder is left alone, since its Cargo goes by those times.
        let entries = WalkDir::new(&self.dir).into_iter();
        for entry in entries.filter_entry(|it| it.file_name() != "target").flatten() {
            filetime::set_file_mtime(entry.path(), FileTime::zero()).map_err(at(entry.path()))?;
        }
        Ok(())
    }

    /// Writes the crates that take gridstride's place, and returns the dependencies on them.
    fn write_facades(&self) -> Result<Table> {
        let write_crate = |key: &str, dependencies: Table, code: &str| -> Result<Value> {
            let (package, folder) = (format!("{}_{key}", self.name), self.dir.join(key));
            let manifest = toml! {
                package = { name = (package.as_str()), version = "0.0.0", edition = "2024" }
                lib = { name = (key.replace('-', "_")), path = (write_source(&folder, code)?) }
                dependencies = dependencies
            };
            write(&folder.join("Cargo.toml"), &manifest.to_string())?;
            Ok(toml! { package = package path = (folder.display().to_string()) }.into())
        };
        let device_dir = gridstride_device::__private::SOURCE_DIR;
        let macros_dir = gridstride_macros::source_dir!();
        let ours = toml! { gridstride-device = { path = device_dir } gridstride-macros = { path = macros_dir } };
        let handler = if self.dependencies.includes("cuda_std") { "" } else { PANIC_HANDLER };
        let facade = write_crate("gridstride", ours, &[FACADE, handler].concat())?;

        let mut facades = Table::from_iter([("gridstride".into(), facade)]);
        // `#[kernel]` still expands to `::gridstride`, and Cargo allows a package only one name.
        if let Some(alias) = self.package.gridstride_alias() {
            let code = "#![no_std]\npub use gridstride::*;\n";
            facades.insert(alias.into(), write_crate(alias, facades.clone(), code)?);
        }
        Ok(facades)
    }

    /// Makes Cargo run the build script again when the kernels' files or dependencies change.
    pub fn watch_sources(&self) {
        let mut watched = Vec::from_iter(self.source_files.iter().cloned());
        watched.push(self.package.manifest_path().into());
        for folder in self.dependencies.included().filter_map(Dependency::path) {
            watched.extend(["src", "Cargo.toml"].map(|part| folder.join(part)));
        }
        // The build script itself links bytemuck, so a new version of that runs it again anyway.
        if self.dependencies.included().any(|dependency| dependency.key != "bytemuck") {
            watched.extend(self.package.lock_file.clone());
            watched.push(self.package.built_root().join("Cargo.toml"));
        }
        for path in watched.iter().filter(|path| path.exists()) {
            println!("cargo::rerun-if-changed={}", path.display());
        }
    }
}

/// Writes generated code, and returns the file's name. That is a hash of the code, so that Cargo sees
/// a change even in a file that has been [backdated](DeviceCrate::backdate).
fn write_source(dir: &Path, code: &str) -> Result<String> {
    let name = format!("generated_{}.rs", short_hash(code));
    write(&dir.join(&name), code).map(|()| name)
}

/// A crate root in which the kernel file has the same `crate::` path as in the host's crate.
fn crate_root_for(source: &Path, package: &Package) -> String {
    let module = if source.ends_with("mod.rs") {
        source.parent().unwrap_or(source).into()
    } else {
        source.with_extension("")
    };
    let dir = module.parent().unwrap_or(&module);
    let name = module.file_name().unwrap_or_default().to_string_lossy().replace('-', "_");
    let crate_dirs = package.crate_roots().filter_map(|root| root.parent());
    let parents = crate_dirs
        .filter_map(|crate_dir| dir.strip_prefix(crate_dir).ok())
        .min_by_key(|path| path.iter().count());
    let alias = parents.into_iter().flatten().rev().fold(
        "pub use crate::__source::*;".to_owned(),
        |inner, parent| {
            format!("pub mod r#{} {{ {inner} }}", parent.to_string_lossy().replace('-', "_"))
        },
    );
    // With `#[path]` on the module itself, rustc would look for its submodules beside the file. So
    // the attribute goes on a parent module, unless the file's name is no identifier.
    let exact =
        if module.ends_with(&name) { String::new() } else { format!("#[path = {source:?}] ") };
    format!(
        "#![no_std]\n#[path = {dir:?}]\npub mod __source {{ {exact}pub mod r#{name}; }}\n{alias}\n"
    )
}
