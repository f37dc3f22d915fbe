//! The overflow checks that a Cargo profile gives to single packages.
//!
//! Cargo tells a build script only of its own package, so those of dependencies are read from the manifest.

use std::collections::BTreeMap;
use std::iter::successors;

use toml::{Table, Value};

/// Whether each package has overflow checks, by its name or else by `*`. It is empty if the profile
/// treats all packages alike. `*` in a manifest leaves out the workspace's `members`.
pub fn overflow_checks(manifest: &Table, name: &str, members: &[String]) -> BTreeMap<String, bool> {
    let profile = |name: &str| manifest.get("profile")?.get(name);
    let checks = |settings: &Value| settings.get("overflow-checks")?.as_bool();
    let lineage = successors(Some(name), |name| profile(name)?.get("inherits")?.as_str());

    let (mut packages, mut base) = (BTreeMap::new(), None);
    for profile in lineage.clone().filter_map(profile) {
        base = base.or(checks(profile));
        for (spec, settings) in
            profile.get("package").and_then(Value::as_table).into_iter().flatten()
        {
            // A version may follow the name.
            if let (Some(name), Some(checks)) = (spec.split(['@', ':']).next(), checks(settings)) {
                packages.entry(name.into()).or_insert(checks);
            }
        }
    }
    if !packages.is_empty() {
        let base = base.unwrap_or(matches!(lineage.last(), Some("dev" | "test")));
        for name in members.iter().cloned().chain(["*".into()]) {
            packages.entry(name).or_insert(base);
        }
    }
    packages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_takes_the_nearest_setting() {
        let manifest = toml::toml! {
            [profile.dev.package]
            "*" = { overflow-checks = false }
            [profile.release.package]
            "money@1.2" = { overflow-checks = true }
            hash = { overflow-checks = true, opt-level = 1 }
            [profile.ship]
            inherits = "release"
            package = { hash = { overflow-checks = false } }
            [profile.audit]
            inherits = "ship"
            overflow-checks = true
            [profile.bench.package]
            hash = { opt-level = 1 }
        };
        for (name, expected) in [
            ("dev", r#"{"*": false, "app": true}"#),
            ("release", r#"{"*": false, "app": false, "hash": true, "money": true}"#),
            ("ship", r#"{"*": false, "app": false, "hash": false, "money": true}"#),
            ("audit", r#"{"*": true, "app": true, "hash": false, "money": true}"#),
            ("bench", "{}"),
        ] {
            assert_eq!(
                format!("{:?}", overflow_checks(&manifest, name, &["app".into()])),
                expected
            );
        }
    }
}
