//! The crates as users get them: from their packages, and from a git repository.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::app::{
    App, BUILD_SCRIPT, Build, EACH_KIND, RUNS_SQUARE, SQUARE, checkout, in_checkout, scratch_dir,
    succeed,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Makes the application use a library whose kernel is also named `square`. If it `sorts`, it also uses
/// `gridstride-algorithms`, whose kernels take minutes to build.
fn add_namesake(app: &App, source: impl Fn(&str) -> String, sorts: bool, rest: &str) {
    let library = "#![forbid(unsafe_code)]
        #[gridstride::kernel]
        pub fn square(x: &mut f32) {
            if cfg!(debug_assertions) { *x += 0.5; }
        }";
    let mut both = "gridstride::launch_auto(library::square(&mut data), 2)?;".to_owned();
    let mut rest = format!("library.path = \"library\"\n{rest}");
    if sorts {
        both += "gridstride_algorithms::sort_descending(&mut data)?;";
        rest = format!("gridstride-algorithms = {}\n{rest}", source("gridstride-algorithms"));
    }
    app.package("", "app", &source, &rest)
        .write("src/main.rs", &RUNS_SQUARE.replace("println!", &format!("{both} println!")))
        .package("library/", "library", &source, "")
        .write("library/build.rs", &BUILD_SCRIPT.replace("kernels.rs", "lib.rs"))
        .write("library/src/lib.rs", library);
}

fn build_offline_and_run(app: &App) -> Build {
    succeed(&mut app.cargo(&["fetch"]));
    let build = app.try_build(&["--frozen"]).expect_success();
    assert_eq!(app.run(), "[9.5, 4.5]\n");
    for operation in ["mul.rn.f32", "add.rn.f32"] {
        let modules = &build.modules["square"];
        assert!(app.embeds(modules.iter().find(|ptx| ptx.contains(operation)).expect(operation)));
    }
    build
}

/// Checks that ptxas takes every module, among them that of `kernel`.
fn assemble(app: &App, build: &Build, kernel: &str) {
    assert!(build.modules.contains_key(kernel), "{:?}", build.modules.keys());
    for module in build.modules.values().flatten() {
        app.write("module.ptx", module);
        let mut ptxas = Command::new(checkout().join(".tools/cuda/bin/ptxas"));
        succeed(ptxas.current_dir(&app.dir).args(["-arch=sm_75", "-O0", "module.ptx"]));
    }
}

/// The `bin` folder of a toolchain that `scripts/setup.sh` installs.
fn toolchain(name: &str) -> PathBuf {
    let bin = checkout().join(".tools").join(name).join("bin");
    assert!(bin.is_dir(), "run `scripts/setup.sh {name}`");
    bin
}

/// Packages every crate and unpacks it. Returns their names.
fn unpack_crates(into: &Path) -> Vec<String> {
    let folders = fs::read_dir(checkout().join("crates")).unwrap();
    let names: Vec<_> =
        folders.map(|dir| dir.unwrap().file_name().into_string().unwrap()).collect();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(checkout()).args(["package", "--allow-dirty", "--no-verify", "--target-dir"]);
    succeed(cargo.arg(into).args(names.iter().map(|name| format!("--package={name}"))));
    for name in &names {
        let archive = format!("package/{name}-{VERSION}.crate");
        // Cargo tells that a file has changed by its time, which is fixed in a package.
        succeed(Command::new("tar").current_dir(into).args(["-xmf", &archive]));
        let dir = into.join(format!("{name}-{VERSION}"));
        for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
            assert!(dir.join(file).is_file(), "{name} lacks {file}");
        }
        let manifest: toml::Table =
            fs::read_to_string(dir.join("Cargo.toml")).unwrap().parse().unwrap();
        for key in ["description", "license", "readme", "keywords", "rust-version"] {
            assert!(manifest["package"].get(key).is_some(), "{name} lacks `{key}`");
        }
    }
    names
}

#[test]
#[ignore = "builds an application"]
fn the_packages_build_check_and_document() {
    let app = App::new();
    let unpacked = tempfile::tempdir().unwrap();
    let patch = |name: &String| {
        format!("{name}.path = {:?}\n", unpacked.path().join(format!("{name}-{VERSION}")))
    };
    let names = unpack_crates(unpacked.path());
    let patches = format!("[patch.crates-io]\n{}", names.iter().map(patch).collect::<String>());
    add_namesake(&app, |_| format!("{VERSION:?}"), true, &patches);
    build_offline_and_run(&app);

    // Each command would compile the algorithms' many kernels again.
    add_namesake(&app, |_| format!("{VERSION:?}"), false, &patches);
    succeed(&mut app.cargo(&["fetch"]));
    for command in ["check", "clippy"] {
        let build = Build::of(&mut app.cargo(&[command, "--frozen", "--workspace"]));
        let build = build.expect_success();
        assert!(!build.printed.contains("-->"), "{}", build.printed);
        assert_eq!(build.modules["square"].len(), 2);
    }

    // Cargo documents only normal dependencies.
    let rest = format!("gridstride-build = \"*\"\ngridstride-capi = \"*\"\n{patches}");
    add_namesake(&app, |_| format!("{VERSION:?}"), true, &rest);
    let mut docs_rs =
        app.cargo(&["doc", "--offline", "--no-deps", "--package=app", "--package=library"]);
    let libraries = names.iter().filter(|name| *name != "gridstride-cli");
    docs_rs.args(libraries.map(|name| format!("--package={name}")));
    succeed(
        docs_rs.env("DOCS_RS", "1").env_remove("RUST_SRC_PATH").env("RUSTDOCFLAGS", "-Dwarnings"),
    );
}

/// Commits the checkout's files, as they are now, to a new repository. Returns its URL.
fn snapshot() -> String {
    let repository = scratch_dir().join("gridstride.git");
    drop(fs::remove_dir_all(&repository));
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.env("GIT_DIR", &repository).env("GIT_WORK_TREE", checkout()).current_dir(checkout());
        git.args(["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]);
        succeed(git.args(arguments));
    };
    git(&["init"]);
    git(&["add", "."]);
    git(&["commit", "--no-verify", "--message=Snapshot"]);
    git(&["config", "--unset", "core.worktree"]);
    git(&["config", "core.bare", "true"]);
    format!("file://{}", repository.display())
}

#[test]
#[ignore = "builds an application from nothing"]
fn the_oldest_rust_builds_and_installs_from_git() {
    let toolchain = toolchain("rust-minimum");
    let version = succeed(Command::new(toolchain.join("rustc")).arg("-V"));
    assert!(version.starts_with(concat!("rustc ", env!("CARGO_PKG_RUST_VERSION"))), "{version}");

    let app = App::new().with_toolchain(toolchain);
    let url = snapshot();
    add_namesake(&app, |_| format!("{{ git = {url:?} }}"), true, "");
    assemble(&app, &build_offline_and_run(&app), "sweep");

    let mut install = app.cargo(&["install", "--locked", "--debug", "--root=installed"]);
    succeed(install.args(["--config=profile.dev.debug=false", "--git", &url, "gridstride-cli"]));
    let said = succeed(Command::new(app.dir.join("installed/bin/gridstride")).arg("--version"));
    assert_eq!(said, format!("gridstride {VERSION}\n"));
}

#[test]
#[ignore = "builds an application from nothing"]
fn the_newest_rust_builds_in_cargos_new_layout() {
    let app = App::new().with_toolchain(toolchain("rust-newest"));
    add_namesake(&app, in_checkout, false, "");
    app.kernels(&format!("{SQUARE}{EACH_KIND}"));
    succeed(&mut app.cargo(&["fetch"]));
    let mut cargo = app.cargo(&["build", "--frozen"]);
    // A Cargo that has this layout by default ignores both.
    cargo.env("RUSTC_BOOTSTRAP", "1").env("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true");
    let build = Build::of(&mut cargo).expect_success();
    assert!(!build.printed.contains("only rustc optimised"), "{}", build.printed);
    assert_eq!(app.run(), "[4.5, 9.5]\n");
    assemble(&app, &build, "running");

    let target = app.dir.join("target");
    assert!(target.join("debug/build/library").is_dir(), "the layout is the old one");
    let is_core = |file: &walkdir::DirEntry| file.file_name() == "libcore.rlib";
    assert_eq!(walkdir::WalkDir::new(target).into_iter().flatten().filter(is_core).count(), 1);
}
