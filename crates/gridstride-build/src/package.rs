//! The user's package, as Cargo describes it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::{DependencyKind, MetadataCommand};
use toml::{Table, Value, toml};

use crate::error::{Error, Result, read, run, write};
use crate::host::Host;
use crate::{lock_file, profile};

pub struct Package {
    described: cargo_metadata::Package,
    pub workspace_root: PathBuf,
    members: Vec<String>,
    /// The host build's `Cargo.lock`.
    pub lock_file: Option<PathBuf>,
    is_locked: Cell<bool>,
}

/// A dependency that the GPU's build could have.
pub struct Dependency {
    /// Its key in the manifest.
    pub key: String,
    /// Whether it is listed under `[package.metadata.gridstride.dependencies]`.
    pub is_listed_for_gpu: bool,
    /// The `cfg(..)` or target triple that it is limited to.
    platform: Option<String>,
    entry: Value,
}

impl Dependency {
    pub fn package_name(&self) -> &str {
        self.entry.get("package").and_then(Value::as_str).unwrap_or(&self.key)
    }

    /// Its folder, if it is a path dependency.
    pub fn path(&self) -> Option<&Path> {
        self.entry.get("path")?.as_str().map(Path::new)
    }
}

fn malformed<E: ToString>(what: &str) -> impl FnOnce(E) -> Error {
    move |why| Error::Malformed { what: what.into(), why: why.to_string() }
}

impl Package {
    pub fn read(host: &Host) -> Result<Self> {
        let manifest = host.package_dir.join("Cargo.toml");
        let mut cargo = Command::new(&host.cargo);
        cargo
            .args(["metadata", "--format-version=1", "--no-deps", "--offline", "--manifest-path"])
            .arg(&manifest);
        let metadata = MetadataCommand::parse(run("cargo metadata", &mut cargo)?)
            .map_err(malformed("Cargo's metadata"))?;
        let workspace_root = PathBuf::from(metadata.workspace_root);
        let members: Vec<_> =
            metadata.packages.iter().map(|package| package.name.as_str()).collect();
        let lock_file = lock_file::find(&workspace_root, &members, &host.out_dir);
        let members = members.into_iter().map(String::from).collect();
        let described =
            metadata.packages.into_iter().find(|package| package.manifest_path == manifest);
        let described = described
            .ok_or("it does not list this package")
            .map_err(malformed("Cargo's metadata"))?;
        let is_locked = lock_file.is_some().into();
        Ok(Self { described, workspace_root, members, is_locked, lock_file })
    }

    /// The root of the workspace that is being built. For a library, that is its user's.
    pub fn built_root(&self) -> &Path {
        self.lock_file.as_deref().and_then(Path::parent).unwrap_or(&self.workspace_root)
    }

    /// That workspace's manifest, for the tables that `cargo metadata` leaves out.
    fn built_manifest(&self) -> Result<Table> {
        let manifest = read(&self.built_root().join("Cargo.toml"))?;
        manifest.parse().map_err(malformed("the workspace's Cargo.toml"))
    }

    /// Each package's overflow checks in the host's build, if they differ between packages.
    pub fn overflow_checks(&self, host: &Host) -> Result<BTreeMap<String, bool>> {
        let Some(name) = &host.profile else { return Ok(BTreeMap::new()) };
        let members =
            if self.built_root() == self.workspace_root { &self.members[..] } else { &[] };
        Ok(profile::overflow_checks(&self.built_manifest()?, name, members))
    }

    /// Gives a generated package the host's versions. Once [unlocked](Self::unlock), Cargo picks among
    /// those that are downloaded.
    pub fn copy_lock_file(&self, dir: &Path) -> Result<()> {
        let copy = dir.join("Cargo.lock");
        match self.lock_file.as_ref().filter(|_| self.is_locked.get()) {
            Some(lock) => write(&copy, &read(lock)?),
            None => write(&copy, ""),
        }
    }

    /// Gives up the lock file, which the host's build may not have used: `cargo install` does not.
    /// Returns whether there was one to give up.
    pub fn unlock(&self) -> bool {
        self.is_locked.replace(false)
    }

    pub fn edition(&self) -> &str {
        self.described.edition.as_str()
    }

    pub fn manifest_path(&self) -> &Path {
        self.described.manifest_path.as_std_path()
    }

    /// The root file of each of the package's crates.
    pub fn crate_roots(&self) -> impl Iterator<Item = &Path> {
        self.described.targets.iter().map(|target| target.src_path.as_std_path())
    }

    fn normal_dependencies(&self) -> impl Iterator<Item = &cargo_metadata::Dependency> {
        self.described.dependencies.iter().filter(|it| it.kind == DependencyKind::Normal)
    }

    /// The key under which the manifest renames gridstride, if it does.
    pub fn gridstride_alias(&self) -> Option<&str> {
        let ours = self.normal_dependencies().find(|it| it.name == "gridstride")?;
        ours.rename.as_deref().filter(|alias| *alias != "gridstride")
    }

    /// The enabled dependencies other than gridstride. An entry under
    /// `[package.metadata.gridstride.dependencies]` replaces the one with the same key.
    pub fn dependencies(&self, host: &Host) -> Result<Vec<Dependency>> {
        let mut for_gpu = match &self.described.metadata["gridstride"]["dependencies"] {
            serde_json::Value::Null => Table::new(),
            table => Table::try_from(table)
                .map_err(malformed("[package.metadata.gridstride.dependencies]"))?,
        };
        make_paths_absolute(&mut for_gpu, &host.package_dir);
        let mut found = Vec::new();
        for dependency in self.normal_dependencies() {
            let key = dependency.rename.as_ref().unwrap_or(&dependency.name);
            let is_ours = dependency.name == "gridstride" || key == "gridstride";
            let enables_it = |value: &String| {
                value.strip_prefix("dep:") == Some(key)
                    || value.split_once('/').is_some_and(|(name, _)| name == key)
            };
            let is_enabled = !dependency.optional || self.feature_values(host).any(enables_it);
            if is_enabled && !is_ours && !for_gpu.contains_key(key) {
                let features = self.feature_values(host).filter_map(|value| {
                    let (name, feature) = value.split_once('/')?;
                    (name.trim_end_matches('?') == key).then_some(feature)
                });
                found.push(Dependency {
                    key: key.clone(),
                    is_listed_for_gpu: false,
                    platform: dependency.target.as_ref().map(ToString::to_string),
                    entry: manifest_entry(dependency, features),
                });
            }
        }
        found.extend(for_gpu.into_iter().map(|(key, entry)| Dependency {
            key,
            is_listed_for_gpu: true,
            platform: None,
            entry,
        }));
        Ok(found)
    }

    /// What the package's enabled features turn on, such as `dep:name` and `name/feature`.
    fn feature_values<'p>(&'p self, host: &'p Host) -> impl Iterator<Item = &'p String> {
        host.features.iter().filter_map(|feature| self.described.features.get(feature)).flatten()
    }

    /// Adds dependencies to a generated manifest, with the workspace's `[patch]` tables.
    pub fn add_to_manifest<'d>(
        &self,
        manifest: &mut Table,
        dependencies: impl Iterator<Item = &'d Dependency>,
    ) -> Result<()> {
        for Dependency { key, platform, entry, .. } in dependencies {
            let section = match platform {
                Some(platform) => table(manifest, &["target", platform, "dependencies"]),
                None => table(manifest, &["dependencies"]),
            };
            section.insert(key.clone(), entry.clone());
        }
        *table(manifest, &["patch"]) = self.patches()?;
        // A helper crate that depends on gridstride-device must get the copy that the kernels use.
        let device_dir = gridstride_device::__private::SOURCE_DIR;
        let patches = table(manifest, &["patch", "crates-io"]);
        patches.retain(|name, _| !name.starts_with("gridstride"));
        patches.insert("gridstride-device".into(), toml! { path = device_dir }.into());
        Ok(())
    }

    fn patches(&self) -> Result<Table> {
        let Some(Value::Table(mut patches)) = self.built_manifest()?.remove("patch") else {
            return Ok(Table::new());
        };
        for source in patches.iter_mut().filter_map(|(_, source)| source.as_table_mut()) {
            make_paths_absolute(source, self.built_root());
        }
        Ok(patches)
    }
}

/// The table that a sequence of keys leads to in a manifest. It is made if it is missing.
pub fn table<'t>(manifest: &'t mut Table, keys: &[&str]) -> &'t mut Table {
    keys.iter().fold(manifest, |parent, key| {
        let child = parent.entry(*key).or_insert_with(|| Table::new().into());
        child.as_table_mut().expect("the manifest has tables at these keys")
    })
}

fn make_paths_absolute(dependencies: &mut Table, base: &Path) {
    for (_, dependency) in dependencies.iter_mut() {
        if let Some(Value::String(path)) = dependency.get_mut("path") {
            *path = base.join(&path).display().to_string();
        }
    }
}

/// A dependency as a manifest writes it, with `more_features` and without a feature named `std`.
fn manifest_entry<'d>(
    dependency: &'d cargo_metadata::Dependency,
    more_features: impl Iterator<Item = &'d str>,
) -> Value {
    let mut table = Table::new();
    let mut set = |key: &str, value: Value| table.insert(key.into(), value);
    // With `package`, Cargo names the library after the key, even if the two are the same.
    if dependency.rename.is_some() {
        set("package", dependency.name.as_str().into());
    }
    // The only default of `half` is `std`. gridstride's `half` feature gives the host's build `bytemuck`.
    let is_half =
        dependency.name == "half" && dependency.req.comparators.iter().all(|it| it.major >= 2);
    set("default-features", (dependency.uses_default_features && !is_half).into());
    let features = dependency.features.iter().map(String::as_str).chain(more_features);
    let features = features.chain(is_half.then_some("bytemuck"));
    set("features", features.filter(|feature| *feature != "std").collect::<Vec<_>>().into());
    if let Some(path) = &dependency.path {
        set("path", path.as_str().into());
    } else if let Some(url) = dependency.source.as_ref().and_then(|it| it.strip_prefix("git+")) {
        let (repository, reference) = url.split_once('?').unwrap_or((url, ""));
        set("git", repository.into());
        if let Some((kind, name)) = reference.split_once('=') {
            set(kind, name.replace("%2F", "/").into());
        }
    } else {
        set("version", dependency.req.to_string().into());
        if let Some(index) = &dependency.registry {
            set("registry-index", index.as_str().into());
        }
    }
    table.into()
}
