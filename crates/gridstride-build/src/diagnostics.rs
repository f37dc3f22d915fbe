//! Reads the GPU compiler's errors, and shows the user each mistake once.

use std::collections::{BTreeMap, HashSet};

use cargo_metadata::diagnostic::Diagnostic;

/// rustc's codes for an unresolved import, an unresolved path and a missing `extern crate`.
const UNRESOLVED: [&str; 3] = ["E0432", "E0433", "E0463"];

/// The first segment of each path that the compiler could not resolve, with the file and line of a use.
pub fn unresolved(errors: &[Diagnostic]) -> BTreeMap<&str, String> {
    let mut found = BTreeMap::new();
    for error in errors {
        if !error.code.as_ref().is_some_and(|code| UNRESOLVED.contains(&&*code.code)) {
            continue;
        }
        let span = error.spans.iter().find(|span| span.is_primary);
        let place = span
            .map_or("the kernel file".into(), |it| format!("{}:{}", it.file_name, it.line_start));
        let quoted = error.message.split('`').skip(1).step_by(2);
        for root in quoted.filter_map(|path| path.split("::").find(|segment| !segment.is_empty())) {
            found.entry(root.trim_start_matches("r#")).or_insert_with(|| place.clone());
        }
    }
    found
}

fn is_in_macro(error: &Diagnostic) -> bool {
    error.spans.iter().any(|span| span.is_primary && span.expansion.is_some())
}

fn rendered(error: &Diagnostic) -> &str {
    error.rendered.as_deref().unwrap_or(&error.message)
}

/// The text to show the user, if there are any errors.
pub fn render(errors: &[Diagnostic]) -> Option<String> {
    // A crate that needs `std` gets an error on most lines, and all follow from this one.
    if let Some(error) = errors.iter().find(|error| error.message.contains("crate for `std`")) {
        let lines = rendered(error).lines().filter(|line| !line.contains("-Zbuild-std"));
        let help = "help: a kernel's dependencies must be `no_std`. Turn off their default features, or list \
                    the GPU's form of them under [package.metadata.gridstride.dependencies]";
        return Some(lines.chain([help]).collect::<Vec<_>>().join("\n"));
    }

    // `#[kernel]` repeats a body for each loop variant and each listed type, and rustc repeats its
    // errors. Keep one of each, and prefer one that points at the user's own line.
    let direct = errors.iter().filter(|error| !is_in_macro(error));
    let direct: HashSet<_> = direct.map(|error| &error.message).collect();
    let mut headings = HashSet::new();
    let shown = errors.iter().filter(|error| {
        if is_in_macro(error) {
            !direct.contains(&error.message) && headings.insert(error.message.clone())
        } else {
            headings.insert(rendered(error).lines().take(2).collect())
        }
    });
    let text: String = shown.map(|error| rendered(error).replace("__source::", "")).collect();
    let note = "note: met while compiling the kernel file for the GPU, where it sees `core`, its submodules and \
                its dependencies, but not `std` or the rest of its crate";
    (!text.is_empty()).then(|| text + note)
}
