//! Reads the kernel file and its submodules, to learn which dependencies the GPU's build needs.
//!
//! No macro is expanded here, and no name resolved, so the result is only a guess. `dependencies` corrects it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use proc_macro2::TokenTree::{Group, Ident, Literal, Punct};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::ext::IdentExt;

use crate::cfg;

#[derive(Default)]
pub struct Sources {
    pub files: BTreeSet<PathBuf>,
    /// The first segment of each path.
    path_roots: BTreeSet<String>,
    modules: BTreeSet<String>,
    features: Vec<String>,
}

/// The folders against which rustc resolves a module's file names.
#[derive(Clone, Copy)]
struct Folders<'a> {
    /// For `mod name;`.
    modules: &'a Path,
    /// For `#[path = ".."]`.
    paths: &'a Path,
    /// For `include!("..")`.
    includes: &'a Path,
}

impl Sources {
    /// `is_root` says whether `file` is a crate's root. `features` are the package's enabled ones.
    pub fn read(file: &Path, is_root: bool, features: &[String]) -> Self {
        let mut sources = Self { features: features.into(), ..Self::default() };
        sources.read_file(file, is_root || file.ends_with("mod.rs"));
        sources
    }

    /// Whether code that the GPU's build may compile names a crate.
    pub fn names_crate(&self, name: &str) -> bool {
        self.path_roots.contains(name) && !self.modules.contains(name)
    }

    /// The submodules of a file that `owns_folder` lie beside it, and not in a folder of its name.
    /// A file that cannot be read is left for the compiler to report.
    fn read_file(&mut self, file: &Path, owns_folder: bool) {
        if file.canonicalize().is_ok_and(|file| self.files.insert(file))
            && let Ok(Ok(tokens)) = std::fs::read_to_string(file).map(|text| text.parse())
        {
            let beside = file.with_file_name("");
            let modules = if owns_folder { &beside } else { &file.with_extension("") };
            self.scan(tokens, Folders { modules, paths: &beside, includes: &beside });
        }
    }

    /// Works on tokens, not on syntax, so that it also sees inside macros' calls and definitions.
    fn scan(&mut self, tokens: TokenStream, folders: Folders) {
        let tokens = cfg::strip(tokens, &self.features);
        let mut path_attribute = None;
        for (at, token) in tokens.iter().enumerate() {
            match (&tokens[..at], token, &tokens[at + 1..]) {
                ([.., Ident(keyword), Ident(name)], body, _) if keyword == "mod" => {
                    self.module(name.unraw().to_string(), path_attribute.take(), body, folders);
                }
                ([.., Ident(name), Punct(_)], Group(group), _) if name == "include" => {
                    if let Ok(file) = syn::parse2::<syn::LitStr>(group.stream()) {
                        self.read_file(&folders.includes.join(file.value()), true);
                    }
                }
                (_, Group(group), _) => {
                    if group.delimiter() == Delimiter::Bracket
                        && let [Ident(key), Punct(_), Literal(value)] =
                            &Vec::from_iter(group.stream())[..]
                        && key == "path"
                        && let syn::Lit::Str(path) = syn::Lit::new(value.clone())
                    {
                        path_attribute = Some(path.value());
                    }
                    self.scan(group.stream(), folders);
                }
                (before, Ident(name), after) if is_path_root(before, after) => {
                    self.path_roots.insert(name.unraw().to_string());
                }
                _ => {}
            }
        }
    }

    /// `body` is what follows the name: a block or a semicolon.
    fn module(&mut self, name: String, path: Option<String>, body: &TokenTree, folders: Folders) {
        let path = path.map(|path| folders.paths.join(path));
        let by_name = folders.modules.join(&name);
        match (body, path) {
            (Group(body), path) => {
                let inner = &path.unwrap_or(by_name);
                self.scan(body.stream(), Folders { modules: inner, paths: inner, ..folders });
            }
            (_, Some(file)) => self.read_file(&file, true),
            (_, None) => {
                self.read_file(&by_name.with_extension("rs"), false);
                self.read_file(&by_name.join("mod.rs"), true);
            }
        }
        self.modules.insert(name);
    }
}

/// Whether the identifier between these tokens starts a path, or is imported by itself.
fn is_path_root(before: &[TokenTree], after: &[TokenTree]) -> bool {
    let is_separator = |a: &proc_macro2::Punct, b: &proc_macro2::Punct| {
        (a.as_char(), a.spacing(), b.as_char()) == (':', proc_macro2::Spacing::Joint, ':')
    };
    match (before, after) {
        ([.., Ident(keyword)], _) if keyword == "use" || keyword == "crate" => true,
        ([.., Ident(parent), Punct(a), Punct(b)], _) if is_separator(a, b) => parent == "use",
        (_, [Punct(a), Punct(b), ..]) => is_separator(a, b),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first file is the kernel file.
    fn read(files: &[(&str, &str)]) -> Sources {
        let dir = tempfile::tempdir().unwrap();
        for (file, code) in files {
            crate::error::write(&dir.path().join(file), code).unwrap();
        }
        Sources::read(&dir.path().join(files[0].0), false, &[])
    }

    #[test]
    fn modules_are_found_where_rustc_looks() {
        let root = r#"
            mod flat; mod r#in;
            pub mod group { pub mod leaf; #[path = "moved.rs"] mod inner; }
            #[path = "beside.rs"] pub(crate) mod other;
            some_macro! { mod wrapped; }
            include!("included.rs");
            #[cfg(test)] mod tests;"#;
        let files = [
            ("k.rs", root),
            ("k/flat.rs", "#[path = \"../k.rs\"] mod circle;"),
            ("k/in/mod.rs", "mod child;"),
            ("k/in/child.rs", ""),
            ("k/group/leaf.rs", ""),
            ("k/group/moved.rs", ""),
            ("beside.rs", "mod sibling;"),
            ("sibling.rs", ""),
            ("k/wrapped.rs", ""),
            ("included.rs", "{ unbalanced"),
            ("k/tests.rs", ""),
        ];
        let found = read(&files).files;
        assert_eq!(found.len(), files.len() - 1, "{found:?}");
        assert!(!found.iter().any(|file| file.ends_with("tests.rs")));
    }

    #[test]
    fn a_crate_is_named_only_by_the_start_of_a_path() {
        let code = r#"
            use a; use ::b::X; use {c::X, d::{Y, Z}}; extern crate e;
            #[derive(f::D)] struct S { no: ::g::T }
            fn body() { m!(h::f()); let _ = "no::x"; /* no::x */ crate::no::f(); local::f() }
            mod local {}"#;
        let sources = read(&[("k.rs", code)]);
        for name in ["a", "b", "c", "d", "e", "f", "g", "h"] {
            assert!(sources.names_crate(name), "{name}");
        }
        assert!(!sources.names_crate("no") && !sources.names_crate("local"));
    }
}
