//! Asks Cargo for the names that dependencies have in code, such as `md5` for the package `md-5`.
//!
//! A whole `cargo metadata` would say, but it also wants packages that a build never downloads, and
//! a build script cannot count on the network. `cargo tree` needs only what a build needs.

use std::path::Path;

use toml::toml;

use crate::cargo;
use crate::compiler::TARGET;
use crate::error::{Result, write};
use crate::host::Host;
use crate::package::{Dependency, Package};

/// Pairs of a package's name and its library's. They are read from a scratch package in `dir`, since
/// Cargo might write a lock file into the user's.
pub fn find(
    host: &Host,
    package: &Package,
    dependencies: &[&Dependency],
    dir: &Path,
) -> Result<Vec<(String, String)>> {
    let mut manifest = toml! {
        workspace = {}
        package = { name = "library-names", version = "0.0.0", edition = "2024" }
        lib = { path = "lib.rs" }
    };
    package.add_to_manifest(&mut manifest, dependencies.iter().copied())?;
    write(&dir.join("Cargo.toml"), &manifest.to_string())?;
    write(&dir.join("lib.rs"), "")?;
    package.copy_lock_file(dir)?;

    let mut names = Vec::new();
    for platform in [&host.target, TARGET] {
        let tree =
            cargo::tree(host, dir, platform, &["--depth=1", "--prefix=none", "--format={lib} {p}"]);
        names.extend(tree.lines().filter_map(|line| {
            let (library, rest) = line.split_once(' ')?;
            Some((rest.split(' ').next()?.into(), library.into()))
        }));
    }
    Ok(names)
}
