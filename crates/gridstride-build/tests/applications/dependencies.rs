//! Which of a package's dependencies the GPU's build gets.

use crate::app::{App, BUILD_SCRIPT, RUNS_SQUARE, SQUARE, in_checkout};

const SCRAMBLE: &str = "#![no_std]\npub fn scramble(x: u32) -> u32 { x ^ 12345 }";

#[test]
#[ignore = "builds an application"]
fn a_library_may_have_another_name_than_its_package() {
    let app = App::new();
    let kernels = "
        use md5::Digest;
        const _: fn(&[u8]) -> u8 = |bytes| md5::Md5::digest(bytes)[0];
        #[kernel] pub fn mix(x: &mut u32) { *x = other_name::scramble(*x); }";
    // `fnv` needs `std`, so it must stay out.
    let manifest = r#"md-5 = { version = "0.10", default-features = false }
        helper.path = "helper"
        fnv = "1""#;
    app.manifest(manifest).helper("[lib]\nname = \"other_name\"", SCRAMBLE);
    let before = app.kernels(&format!("{SQUARE}{kernels}")).build();
    assert!(before.ptx("mix").contains("12345"));
    assert_eq!(app.build().written, before.written, "it was built again with no edit");

    app.write("helper/src/lib.rs", &SCRAMBLE.replace("12345", "54321"));
    assert!(app.build().ptx("mix").contains("54321"));
}

#[test]
#[ignore = "builds an application"]
fn a_dependency_that_only_the_host_uses_may_need_std() {
    let app = App::new();
    let kernels = r#"
        #[cfg(not(target_arch = "nvptx64"))]
        pub fn hasher() -> fnv::FnvHasher { fnv::FnvHasher::default() }
        #[cfg(not(target_arch = "nvptx64"))]
        pub mod host;
        pub fn twice(x: f32) -> f32 {
            #[cfg(not(target_os = "cuda"))]
            let _ = fnv::FnvHasher::default();
            x + x
        }
        #[cfg(test)]
        mod tests { use fnv::FnvHasher; }"#;
    app.manifest("fnv = \"1\"").write("src/kernels/host.rs", "pub use fnv::FnvHashMap;");
    assert!(app.embeds(app.kernels(&format!("{SQUARE}{kernels}")).build().ptx("square")));
}

#[test]
#[ignore = "builds an application"]
fn a_dependency_that_only_seems_to_be_used_may_need_std() {
    let app = App::new();
    let kernels = r#"
        macro_rules! on_host { ($item:item) => { #[cfg(not(target_arch = "nvptx64"))] $item } }
        on_host!(pub use fnv::FnvHasher;);
        #[cfg(target_env = "gnu")]
        pub use fnv::FnvHashMap;
        use core::num;
        #[kernel] pub fn mix(x: &mut u32) { *x = helper::scramble(num::Wrapping(*x).0); }"#;
    let manifest = r#"fnv = "1"
        num = { package = "num-traits", version = "0.2" }
        helper.path = "helper""#;
    app.manifest(manifest).helper("", SCRAMBLE);
    assert!(app.kernels(&format!("{SQUARE}{kernels}")).build().ptx("mix").contains("12345"));
}

#[test]
#[ignore = "builds an application"]
fn an_error_in_a_dependency_says_what_brought_it_in() {
    let app = App::new();
    app.manifest("helper.path = \"helper\"").helper("[dependencies]\nfnv = \"1\"", SCRAMBLE);
    app.kernels(&format!("{SQUARE}pub use helper::scramble;")).assert_refused(&[
        "must be `no_std`",
        "because src/kernels.rs:4 uses `helper`, which depends on `fnv`",
    ]);
}

#[test]
#[ignore = "builds an application"]
fn a_librarys_own_lock_file_may_name_versions_that_are_not_downloaded() {
    let (app, library) = (App::new(), tempfile::tempdir().unwrap());
    let folder = format!("{}/", library.path().display());
    let mut lock: toml::Table =
        std::fs::read_to_string(app.dir.join("Cargo.lock")).unwrap().parse().unwrap();
    let packages = lock["package"].as_array_mut().unwrap();
    let old = packages.iter_mut().find(|it| it["name"] == "unicode-ident".into()).unwrap();
    // No build is likely to have wanted this one.
    old["version"] = "1.0.2".into();
    old.as_table_mut().unwrap().remove("checksum");
    app.package(&folder, "library", in_checkout, "")
        .write(&format!("{folder}Cargo.lock"), &lock.to_string())
        .write(&format!("{folder}build.rs"), &BUILD_SCRIPT.replace("kernels.rs", "lib.rs"))
        .write(
            &format!("{folder}src/lib.rs"),
            "#[gridstride::kernel] pub fn zero(x: &mut u8) { *x = 0; }",
        );
    let build = app.manifest(&format!("library.path = {folder:?}")).build();
    assert!(build.printed.contains("not downloaded"), "{}", build.printed);
    assert!(build.modules.contains_key("zero"));
}

#[test]
#[ignore = "builds an application"]
fn a_module_within_an_inline_module_may_use_a_dependency() {
    let app = App::new();
    let leaf = "#[gridstride::kernel] pub fn mix(x: &mut u32) { *x = helper::scramble(*x); }";
    app.manifest("helper.path = \"helper\"").helper("", SCRAMBLE);
    app.kernels(&format!("{SQUARE}pub mod group {{ pub mod leaf; }}"));
    assert!(app.write("src/kernels/group/leaf.rs", leaf).build().ptx("mix").contains("12345"));
}

#[test]
#[ignore = "builds an application"]
fn a_dependency_that_only_a_macro_names_is_found() {
    let app = App::new();
    let helper = "#![no_std]
        #[macro_export]
        macro_rules! cast { ($x:expr) => { ::bytemuck::cast::<f32, u32>($x) } }";
    let kernel = "#[kernel] pub fn bits(x: &f32, out: &mut u32) { *out = helper::cast!(*x); }";
    app.manifest("helper.path = \"helper\"\nbytemuck = \"1\"").helper("", helper);
    assert!(app.kernels(&format!("{SQUARE}{kernel}")).build().modules.contains_key("bits"));
}

#[test]
#[ignore = "builds an application"]
fn gridstride_may_be_renamed() {
    let app = App::new();
    let manifest = std::fs::read_to_string(app.dir.join("Cargo.toml")).unwrap();
    let source = in_checkout("gridstride");
    let renamed = source.replace('{', "gpu-loops = { package = \"gridstride\",");
    app.write("Cargo.toml", &manifest.replace(&format!("gridstride = {source}"), &renamed))
        .write("src/main.rs", &format!("{RUNS_SQUARE}extern crate gpu_loops as gridstride;"))
        .write("src/kernels.rs", &format!("use gpu_loops::prelude::*;\n{SQUARE}"));
    assert!(app.embeds(app.build().ptx("square")));
    assert_eq!(app.run(), "[4.0, 9.0]\n");
}
