//! The crates as users get them: from their packages, and from a git repository.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::app::{
    App, BUILD_SCRIPT, Build, EACH_KIND, RUNS_SQUARE, SQUARE, checkout, scratch_dir, succeed,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Makes the application use a library whose kernel is also named `square`.
fn add_namesake(app: &App, source: impl Fn(&str) -> String, rest: &str) {
    let library = "#![forbid(unsafe_code)]
        #[gridstride::kernel]
        pub fn square(x: &mut f32) {
            if cfg!(debug_assertions) { *x += 0.5; }
        }";
    let both = "gridstride::launch_auto(library::square(&mut data), 2)?; println!";
    app.package("", "app", &source, &format!("library.path = \"library\"\n{rest}"))
        .write("src/main.rs", &RUNS_SQUARE.replace("println!", both))
        .package("library/", "library", &source, "")
        .write("library/build.rs", &BUILD_SCRIPT.replace("kernels.rs", "lib.rs"))
        .write("library/src/lib.rs", library);
}

/// Builds the application offline and runs it, with each kind of kernel, a library of kernels and
/// `gridstride-algorithms`. `variables` are set for the build.
fn build_and_run_all(
    app: &App,
    source: impl Fn(&str) -> String,
    patches: &str,
    variables: &[(&str, &str)],
) {
    let algorithms = format!("gridstride-algorithms = {}", source("gridstride-algorithms"));
    add_namesake(app, source, &format!("helper.path = \"helper\"\n{algorithms}\n{patches}"));
    let main = fs::read_to_string(app.dir.join("src/main.rs")).unwrap();
    let sorts = "gridstride_algorithms::sort_descending(&mut data)?; println!";
    let has_cfg = "const _: () = assert!(cfg!(from_rustflags) && helper::HAS_CFG);";
    app.write("src/main.rs", &main.replace("println!", sorts))
        .helper("", "#![no_std] pub const HAS_CFG: bool = cfg!(from_rustflags);")
        .kernels(&format!("{SQUARE}{EACH_KIND}{has_cfg}"));

    succeed(&mut app.cargo(&["fetch"]));
    let mut cargo = app.cargo(&["build", "--frozen"]);
    let build = Build::of(cargo.envs(variables.iter().copied())).expect_success();
    assert!(!build.printed.contains("only rustc optimised"), "{}", build.printed);
    assert_eq!(app.run(), "[9.5, 4.5]\n");
    for operation in ["mul.rn.f32", "add.rn.f32"] {
        let modules = &build.modules["square"];
        assert!(app.embeds(modules.iter().find(|ptx| ptx.contains(operation)).expect(operation)));
    }
    for kernel in ["running", "sweep"] {
        assert!(build.modules.contains_key(kernel), "{:?}", build.modules.keys());
    }
    for module in build.modules.values().flatten() {
        app.write("module.ptx", module);
        let mut ptxas = Command::new(checkout().join(".tools/cuda/bin/ptxas"));
        succeed(ptxas.current_dir(&app.dir).args(["-arch=sm_90", "-O0", "module.ptx"]));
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

/// The end of a manifest that takes the crates with these names from where they were unpacked.
fn patches(unpacked: &Path, names: &[String]) -> String {
    let patch = |name| format!("{name}.path = {:?}\n", unpacked.join(format!("{name}-{VERSION}")));
    format!("[patch.crates-io]\n{}", names.iter().map(patch).collect::<String>())
}

fn by_version(_: &str) -> String {
    format!("{VERSION:?}")
}

#[test]
#[ignore = "builds an application"]
fn the_packages_check_and_document() {
    let (app, unpacked) = (App::new(), tempfile::tempdir().unwrap());
    let names = unpack_crates(unpacked.path());
    let patches = patches(unpacked.path(), &names);
    add_namesake(&app, by_version, &patches);
    succeed(&mut app.cargo(&["fetch"]));
    for command in ["check", "clippy"] {
        let build = Build::of(&mut app.cargo(&[command, "--frozen", "--workspace"]));
        let build = build.expect_success();
        assert!(!build.printed.contains("-->"), "{}", build.printed);
        assert_eq!(build.modules["square"].len(), 2);
    }

    // Cargo documents only normal dependencies.
    let others = ["algorithms", "build", "capi"].map(|name| format!("gridstride-{name} = \"*\"\n"));
    add_namesake(&app, by_version, &(others.concat() + &patches));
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
    build_and_run_all(&app, |_| format!("{{ git = {url:?} }}"), "", &[]);

    let mut install = app.cargo(&["install", "--locked", "--debug", "--root=installed"]);
    succeed(install.args(["--config=profile.dev.debug=false", "--git", &url, "gridstride-cli"]));
    let said = succeed(Command::new(app.dir.join("installed/bin/gridstride")).arg("--version"));
    assert_eq!(said, format!("gridstride {VERSION}\n"));
}

#[test]
#[ignore = "builds an application from nothing"]
fn the_newest_rust_builds_the_packages_in_cargos_new_layout() {
    let app = App::new().with_toolchain(toolchain("rust-newest"));
    let unpacked = tempfile::tempdir().unwrap();
    let patches = patches(unpacked.path(), &unpack_crates(unpacked.path()));
    // A Cargo that has this layout by default ignores both.
    let layout = [("RUSTC_BOOTSTRAP", "1"), ("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true")];
    build_and_run_all(&app, by_version, &patches, &layout);

    let target = app.dir.join("target");
    assert!(target.join("debug/build/library").is_dir(), "the layout is the old one");
    let is_core = |file: &walkdir::DirEntry| file.file_name() == "libcore.rlib";
    assert_eq!(walkdir::WalkDir::new(target).into_iter().flatten().filter(is_core).count(), 1);
}
