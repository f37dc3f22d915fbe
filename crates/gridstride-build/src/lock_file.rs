//! Finds the `Cargo.lock` of the workspace that is being built.
//!
//! Cargo does not tell a dependency's build script which that is. A library from git or a registry has
//! a lock file of its own, but the host's build ignores it, and may not download the versions in it.

use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::error::read;

/// The lock file above the target folder, if it is that of a user of the package's workspace, whose
/// `members` these are. Otherwise it is that workspace's own.
pub fn find(workspace_root: &Path, members: &[&str], out_dir: &Path) -> Option<PathBuf> {
    let lock_in = |dir: &Path| Some(dir.join("Cargo.lock")).filter(|lock| lock.is_file());
    let own = lock_in(workspace_root);
    let other = out_dir.ancestors().find_map(lock_in).filter(|lock| Some(lock) != own.as_ref());
    other.filter(|lock| has_outside_user(lock, members) == Some(true)).or(own)
}

/// Whether a package in a lock file depends on one of `members`, and is not one itself.
fn has_outside_user(lock: &Path, members: &[&str]) -> Option<bool> {
    let lock: Table = read(lock).ok()?.parse().ok()?;
    // A dependency's name may be followed by its version.
    let is_member = |name: &Value| {
        name.as_str()
            .and_then(|name| name.split(' ').next())
            .is_some_and(|it| members.contains(&it))
    };
    let packages = lock.get("package")?.as_array()?.iter();
    let others = packages.filter(|package| !package.get("name").is_some_and(is_member));
    Some(others.filter_map(|it| it.get("dependencies")?.as_array()).flatten().any(is_member))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::write;

    #[test]
    fn an_applications_lock_file_goes_before_a_librarys() {
        let folder = tempfile::tempdir().unwrap();
        let lock = |dir: &str| folder.path().join(dir).join("Cargo.lock");
        for (dir, name, dependency) in [
            ("library", "example", "library"),
            ("another_checkout", "example", "library"),
            ("application", "application", "library 0.1.0"),
            ("unrelated", "unrelated", "other"),
        ] {
            let text = format!("[[package]]\nname = '{name}'\ndependencies = ['{dependency}']");
            write(&lock(dir), &text).unwrap();
        }
        for (workspace, around_target, expected) in [
            ("library", "application", "application"),
            ("library", "library", "library"),
            ("library", "another_checkout", "library"),
            ("library", "unrelated", "library"),
            ("library", "no_project", "library"),
            ("unlocked", "application", "application"),
        ] {
            let out_dir = folder.path().join(around_target).join("target/debug/build/library/out");
            let found = find(&folder.path().join(workspace), &["library", "example"], &out_dir);
            assert_eq!(found, Some(lock(expected)), "{workspace} in {around_target}");
        }
    }
}
