//! What the GPU's build takes over from the host's.

use crate::app::{App, Build, SQUARE};

/// Each setting that reaches the GPU's build adds a kernel of its name.
const WITNESSES: &str = r#"
    #[cfg(feature = "on")] #[kernel] pub fn enabled_feature() {}
    #[cfg(feature = "off")] #[kernel] pub fn disabled_feature() {}
    #[cfg(precise)] #[kernel] pub fn plain_cfg() {}
    #[cfg(mode = "fast")] #[kernel] pub fn valued_cfg() {}
    #[cfg(debug_assertions)] #[kernel] pub fn debug_assertions() {}
    const _: () = assert!(helper::HAS_FEATURE, "the dependency lacks its feature");
    #[kernel] pub fn increment(x: &mut u32) { *x += 1; }
"#;

fn can_panic(ptx: &str) -> bool {
    ptx.contains("gridstride_record")
}

#[test]
#[ignore = "builds an application"]
fn features_cfgs_and_checks_are_forwarded() {
    let app = App::new();
    let manifest = r#"helper = { path = "helper", optional = true }
        [features]
        default = ["off"]
        on = ["helper/extra"]
        off = []
    "#;
    let build_script = r##"fn main() {
        gridstride_build::Kernels::new("src/kernels.rs").cfg("precise").cfg(r#"mode="fast""#).build();
    }"##;
    let helper = r#"#![no_std] pub const HAS_FEATURE: bool = cfg!(feature = "extra");"#;
    app.helper("[features]\nextra = []", helper).write("build.rs", build_script);
    app.kernels(&format!("{SQUARE}{WITNESSES}"));
    let build = |profile: &str| {
        app.manifest(&format!("{manifest}{profile}"));
        app.try_build(&["--no-default-features", "--features=on"]).expect_success()
    };

    let checked = build("");
    let expected = "debug_assertions enabled_feature increment plain_cfg square valued_cfg";
    assert!(checked.modules.keys().eq(expected.split(' ')), "{:?}", checked.modules.keys());
    assert!(can_panic(checked.ptx("increment")));

    let unchecked =
        build("[profile.dev.package.app]\ndebug-assertions = false\noverflow-checks = false");
    assert!(!unchecked.modules.contains_key("debug_assertions"));
    assert!(!can_panic(unchecked.ptx("increment")));
}

#[test]
#[ignore = "builds an application"]
fn a_dependency_has_the_overflow_checks_of_its_own_profile() {
    let app = App::new();
    // rustc drops the checks of a function that it inlines into a crate without them, on the host too.
    app.helper("", "#![no_std] #[inline(never)] pub fn next(x: u32) -> u32 { x + 1 }");
    app.kernels(&format!(
        "{SQUARE}#[kernel] pub fn own(x: &mut u32) {{ *x += 1; }}
        #[kernel] pub fn helped(x: &mut u32) {{ *x = helper::next(*x); }}"
    ));
    for (unchecked, expected) in [("helper", [true, false]), ("app", [false, true])] {
        let profile = format!("[profile.dev.package.{unchecked}]\noverflow-checks = false");
        let build = app.manifest(&format!("helper.path = \"helper\"\n{profile}")).build();
        assert_eq!(["own", "helped"].map(|kernel| can_panic(build.ptx(kernel))), expected);
    }
}

#[test]
#[ignore = "builds an application"]
fn a_dependency_is_built_in_and_watched() {
    let app = App::new();
    let helper = |mask: u32| format!("#![no_std]\npub fn scramble(x: u32) -> u32 {{ x ^ {mask} }}");
    // The kernels do not name this one, so its need of `std` does not matter.
    app.manifest("helper.path = \"helper\"\nfnv = \"1\"");
    app.kernels(&format!(
        "{SQUARE}#[kernel] pub fn mix(x: &mut u32) {{ *x = helper::scramble(*x); }}"
    ));
    for mask in [12345, 54321] {
        assert!(app.helper("", &helper(mask)).build().ptx("mix").contains(&mask.to_string()));
    }
}

#[test]
#[ignore = "builds an application"]
fn a_dependency_that_needs_std_is_refused_with_a_remedy_that_works() {
    let app = App::new();
    app.kernels("#[kernel] pub fn square(x: &mut f32) { *x = num_traits::pow(*x, 2); }");
    app.manifest(r#"num-traits = "0.2""#).assert_refused(&[
        "`num-traits` is built for the GPU because src/kernels.rs:2 uses `num-traits`",
        "must be `no_std`",
        "[package.metadata.gridstride.dependencies]",
    ]);
    app.manifest(
        r#"num-traits = "0.2"
        [package.metadata.gridstride.dependencies]
        num-traits = { version = "0.2", default-features = false }"#,
    );
    assert!(app.embeds(app.build().ptx("square")));
    assert_eq!(app.run(), "[4.0, 9.0]\n");
}

#[test]
#[ignore = "builds an application"]
fn without_rust_src_the_build_warns_and_the_cpu_runs() {
    let app = App::new();
    let build_script = r#"fn main() {
        unsafe { std::env::set_var("RUSTC", "./bare-rustc") };
        gridstride_build::kernels("src/kernels.rs");
    }"#;
    // A toolchain whose sysroot has nothing in it.
    app.script("bare-rustc", r#"[ "$1" = --print ] && pwd || exec rustc "$@""#);
    app.write("build.rs", build_script);

    let build = Build::of(app.cargo(&["build"]).env_remove("RUST_SRC_PATH")).expect_success();
    assert!(build.printed.contains("CPU only") && build.printed.contains("add rust-src"));
    assert!(build.modules.is_empty());
    assert_eq!(app.run(), "[4.0, 9.0]\n");

    let wrong = Build::of(app.cargo(&["build"]).env("RUST_SRC_PATH", &app.dir));
    assert!(!wrong.succeeded && wrong.printed.contains("has no core/src/lib.rs"));

    let mut docs_rs = app.cargo(&["build"]);
    let quiet = Build::of(docs_rs.env_remove("RUST_SRC_PATH").env("DOCS_RS", "1"));
    assert!(!quiet.expect_success().printed.contains("CPU only"));
}
