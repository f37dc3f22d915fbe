//! Which of the package's dependencies the GPU's build has, and why. The others may need `std`.
//!
//! Reading the sources gives a first guess. The compiler then settles it: it asks for what is missing,
//! and if a dependency does not compile, only those that it asks for stay.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use crate::error::Result;
use crate::host::Host;
use crate::library_names;
use crate::package::{Dependency, Package};
use crate::sources::Sources;

#[derive(PartialEq)]
enum Reason {
    Listed,
    Guessed,
    /// The compiler could not resolve its name at this file and line.
    UsedAt(String),
}

pub struct Dependencies {
    all: Vec<Dependency>,
    /// By their keys in the manifest.
    included: RefCell<BTreeMap<String, Reason>>,
}

impl Dependencies {
    pub fn guess(all: Vec<Dependency>, sources: &Sources) -> Self {
        let reason = |it: &Dependency| match it.is_listed_for_gpu {
            true => Some(Reason::Listed),
            false => sources.names_crate(&it.key.replace('-', "_")).then_some(Reason::Guessed),
        };
        let included = all.iter().filter_map(|it| Some((it.key.clone(), reason(it)?))).collect();
        Self { all, included: RefCell::new(included) }
    }

    pub fn includes(&self, key: &str) -> bool {
        self.included.borrow().contains_key(key)
    }

    pub fn included(&self) -> impl Iterator<Item = &Dependency> {
        self.all.iter().filter(|it| self.includes(&it.key))
    }

    /// Returns whether there were any.
    pub fn drop_guesses(&self) -> bool {
        let mut included = self.included.borrow_mut();
        let before = included.len();
        included.retain(|_, reason| *reason != Reason::Guessed);
        included.len() < before
    }

    /// Adds those whose names are `unresolved`, and returns whether there were any.
    pub fn add_missing(
        &self,
        host: &Host,
        package: &Package,
        unresolved: &BTreeMap<&str, String>,
        scratch_dir: &Path,
    ) -> Result<bool> {
        let left_out: Vec<_> = self.all.iter().filter(|it| !self.includes(&it.key)).collect();
        if left_out.is_empty() || unresolved.is_empty() {
            return Ok(false);
        }
        let libraries = library_names::find(host, package, &left_out, scratch_dir)?;
        let missing = left_out.iter().filter_map(|Dependency { key, .. }| {
            let mut names = libraries.iter().filter(|(package, _)| package == key);
            let place = unresolved.get(&*key.replace('-', "_"));
            let place = place.or_else(|| names.find_map(|(_, name)| unresolved.get(&**name)))?;
            Some((key.clone(), Reason::UsedAt(place.clone())))
        });
        let missing: Vec<_> = missing.collect();
        let has_any = !missing.is_empty();
        self.included.borrow_mut().extend(missing);
        Ok(has_any)
    }

    /// Why the build has a package. `chain` leads from that, through its users, to one of these.
    pub fn reason_for(&self, chain: &[&str]) -> Option<String> {
        let (package, last) = (chain.first()?, chain.last()?);
        let direct = self.included().find(|it| it.package_name() == *last)?;
        let cause = match &self.included.borrow()[&direct.key] {
            Reason::Listed => "[package.metadata.gridstride.dependencies] lists".into(),
            Reason::Guessed => "the kernel file names".into(),
            Reason::UsedAt(place) => format!("{place} uses"),
        };
        let chain = Vec::from_iter(chain.iter().rev().copied()).join("`, which depends on `");
        Some(format!("`{package}` is built for the GPU because {cause} `{chain}`"))
    }
}
