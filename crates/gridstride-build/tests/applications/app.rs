//! A scratch application.
//!
//! All tests take turns at one folder, which has a space in its path, and every build has a compiler
//! wrapper. They use the checkout's target folder, where most dependencies are compiled already.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use serde_json::Value;

pub const BUILD_SCRIPT: &str = r#"fn main() { gridstride_build::kernels("src/kernels.rs"); }"#;

/// Kernels with plain bodies, which between them have each of gridstride's loops.
pub const EACH_KIND: &str = "
    #[kernel] pub fn anywhere(at: Index<2>, x: View<u64, 2>, to: Cells<u64>, bins: Bins<u8>) { to.set([0], x[*at]); bins.add(0, 1); }
    #[kernel(reduce = Max)] pub fn most(x: &u64) -> u64 { *x }
    #[kernel(scan = Max)] pub fn running(x: &u64) -> u64 { *x }
    #[kernel(select)] pub fn kept(x: &u64) -> Option<u64> { Some(*x) }
    #[kernel(reduce_by = Max)] pub fn parts(x: &u64) -> u64 { *x }
    #[kernel] pub fn together(mut team: Team, mut tile: Tile<u64>, mut out: Output<u64>) {
        let sums = team.scan(Max, &mut tile, |[i]| i as u64);
        let most = team.reduce(Max, [4], |[i]| sums[[i]]);
        team.write(&mut out, |out| *out = most);
    }";

pub const SQUARE: &str = "#[kernel]\npub fn square(x: &mut f32) { *x *= *x; }\n";

pub const RUNS_SQUARE: &str = r#"#![forbid(unsafe_code)]
mod kernels;
fn main() -> gridstride::Result<()> {
    let mut data = vec![2.0, 3.0];
    gridstride::launch_auto(kernels::square(&mut data), 2)?;
    println!("{data:?}");
    Ok(())
}
"#;

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

pub fn scratch_dir() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

/// Where a dependency on one of the checkout's crates points.
pub fn in_checkout(name: &str) -> String {
    format!("{{ path = {:?} }}", checkout().join("crates").join(name))
}

/// Runs a command to success, and returns what it printed.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub struct App {
    pub dir: PathBuf,
    target_dir: PathBuf,
    /// The `bin` folder of another toolchain.
    toolchain: Option<PathBuf>,
    _turn: File,
}

impl App {
    /// An application that squares two numbers.
    pub fn new() -> Self {
        let turn = File::create(scratch_dir().join("applications.lock")).unwrap();
        turn.lock().unwrap();
        let id = BuildHasherDefault::<fnv::FnvHasher>::default().hash_one(scratch_dir());
        let dir = std::env::temp_dir().join(format!("gridstride app {id:x}"));
        fs::create_dir_all(&dir).unwrap();
        for entry in fs::read_dir(&dir).unwrap().map(|entry| entry.unwrap().path()) {
            if entry.is_dir() {
                fs::remove_dir_all(entry).unwrap();
            }
        }
        let target_dir = scratch_dir().parent().unwrap().into();
        let dir = dir.canonicalize().unwrap();
        let app = Self { dir, target_dir, toolchain: None, _turn: turn };
        app.write("Cargo.lock", &fs::read_to_string(checkout().join("Cargo.lock")).unwrap());
        app.script("wrapper", "exec \"$@\"");
        app.manifest("").write("build.rs", BUILD_SCRIPT).write("src/main.rs", RUNS_SQUARE);
        app.kernels(SQUARE);
        app
    }

    /// Builds with another toolchain, from nothing. Only these builds have `RUSTFLAGS`, which would make
    /// the others compile every dependency again.
    pub fn with_toolchain(self, bin: PathBuf) -> Self {
        Self { target_dir: self.dir.join("target"), toolchain: Some(bin), ..self }
    }

    /// Leaves an equal file alone.
    pub fn write(&self, file: &str, text: &str) -> &Self {
        let path = self.dir.join(file);
        if fs::read_to_string(&path).ok().as_deref() != Some(text) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        self
    }

    pub fn script(&self, file: &str, line: &str) -> &Self {
        self.write(file, &format!("#!/bin/sh\n{line}\n"));
        fs::set_permissions(self.dir.join(file), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// Writes `src/kernels.rs`. The code starts on its second line.
    pub fn kernels(&self, code: &str) -> &Self {
        self.write("src/kernels.rs", &format!("use gridstride::prelude::*;\n{code}"))
    }

    /// `rest` follows the dependency on gridstride.
    pub fn manifest(&self, rest: &str) -> &Self {
        self.package("", "app", in_checkout, rest)
    }

    /// Writes the manifest of a package with kernels. `source` says where a gridstride crate is.
    pub fn package(
        &self,
        folder: &str,
        name: &str,
        source: impl Fn(&str) -> String,
        rest: &str,
    ) -> &Self {
        let (library, build) = (source("gridstride"), source("gridstride-build"));
        let root = if folder.is_empty() { "[workspace]\n[profile.dev]\ndebug = false" } else { "" };
        let manifest = format!(
            "[package]\nname = {name:?}\nedition = \"2024\"\n{root}\n\
             [build-dependencies]\ngridstride-build = {build}\n\
             [dependencies]\ngridstride = {library}\n{rest}\n"
        );
        self.write(&format!("{folder}Cargo.toml"), &manifest)
    }

    /// Writes a library in `helper/`.
    pub fn helper(&self, manifest: &str, code: &str) -> &Self {
        let package = "[package]\nname = \"helper\"\nedition = \"2024\"\n";
        self.write("helper/Cargo.toml", &format!("{package}{manifest}"))
            .write("helper/src/lib.rs", code)
    }

    pub fn cargo(&self, arguments: &[&str]) -> Command {
        let cargo = self.toolchain.as_ref().map_or(env!("CARGO").into(), |bin| bin.join("cargo"));
        let mut cargo = Command::new(cargo);
        if let Some(bin) = &self.toolchain {
            cargo.env("RUSTC", bin.join("rustc"));
            // The GPU's compiler would choke on the host's processor.
            cargo.env("RUSTFLAGS", "-C target-cpu=native --cfg from_rustflags");
        }
        cargo.args(arguments).current_dir(&self.dir);
        cargo.env("CARGO_TARGET_DIR", &self.target_dir).env("CARGO_TERM_COLOR", "never");
        cargo.env("RUSTC_WRAPPER", self.dir.join("wrapper"));
        cargo
    }

    pub fn try_build(&self, arguments: &[&str]) -> Build {
        Build::of(self.cargo(&["build"]).args(arguments))
    }

    #[track_caller]
    pub fn build(&self) -> Build {
        self.try_build(&[]).expect_success()
    }

    /// Asserts that the build fails and prints each of `parts`.
    #[track_caller]
    pub fn assert_refused(&self, parts: &[&str]) -> String {
        let Build { succeeded, printed, .. } = self.try_build(&[]);
        println!("{printed}");
        assert!(!succeeded, "the build passed");
        for part in parts {
            assert!(printed.contains(part), "the build did not say {part:?}");
        }
        printed
    }

    fn program(&self) -> PathBuf {
        self.target_dir.join("debug/app")
    }

    /// Runs what was built, on the CPU.
    pub fn run(&self) -> String {
        succeed(Command::new(self.program()).env("GRIDSTRIDE_DEVICE", "cpu"))
    }

    /// Whether the program carries a module.
    pub fn embeds(&self, ptx: &str) -> bool {
        String::from_utf8_lossy(&fs::read(self.program()).unwrap()).contains(ptx)
    }
}

/// What a Cargo command did.
pub struct Build {
    pub succeeded: bool,
    /// All that a user would have seen.
    pub printed: String,
    /// The compiler's errors.
    pub errors: Vec<Value>,
    /// The crates that were compiled.
    pub compiled: Vec<String>,
    /// Each kernel's modules, by its name.
    pub modules: BTreeMap<String, Vec<String>>,
    /// When the last of them was written.
    pub written: Option<SystemTime>,
    /// The files in which the build keeps each optimised kernel, and when each was written.
    pub optimised: BTreeSet<(PathBuf, SystemTime)>,
}

impl Build {
    pub fn of(cargo: &mut Command) -> Self {
        let output = cargo.arg("--message-format=json").output().unwrap();
        let mut build = Self {
            succeeded: output.status.success(),
            printed: String::from_utf8_lossy(&output.stderr).into(),
            errors: Vec::new(),
            compiled: Vec::new(),
            modules: BTreeMap::new(),
            written: None,
            optimised: BTreeSet::new(),
        };
        for event in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
            let event = event.unwrap();
            build.printed += event["message"]["rendered"].as_str().unwrap_or_default();
            if event["message"]["level"] == "error" {
                build.errors.push(event["message"].clone());
            } else if event["fresh"] == false {
                build.compiled.push(event["target"]["name"].as_str().unwrap().into());
            }
            let mut variables = event["env"].as_array().into_iter().flatten();
            if let Some(variable) = variables.find(|variable| variable[0] == "GRIDSTRIDE_PTX_DIR") {
                build.read_modules(variable[1].as_str().unwrap());
            }
        }
        build
    }

    fn read_modules(&mut self, dir: &str) {
        let files = |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten();
        let kept =
            files(Path::new(dir).join("..")).flat_map(|it| files(it.path().join("finished")));
        self.optimised
            .extend(kept.map(|it| (it.path(), it.metadata().unwrap().modified().unwrap())));
        for file in fs::read_dir(dir).into_iter().flatten().flatten() {
            let symbol = file.file_name().into_string().unwrap();
            let name = symbol[1..].rsplit_once('_').unwrap().0;
            let ptx = fs::read_to_string(file.path()).unwrap();
            self.modules.entry(name.into()).or_default().push(ptx);
            self.written = self.written.max(file.metadata().unwrap().modified().ok());
        }
    }

    #[track_caller]
    pub fn expect_success(self) -> Self {
        assert!(self.succeeded, "{}", self.printed);
        self
    }

    /// The module of the one kernel with a name.
    #[track_caller]
    pub fn ptx(&self, kernel: &str) -> &str {
        match self.modules.get(kernel).map(Vec::as_slice) {
            Some([ptx]) => ptx,
            _ => panic!("`{kernel}` is not once among {:?}", self.modules.keys()),
        }
    }
}
