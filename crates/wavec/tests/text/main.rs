//! Runs every `.ll` and `.wir` file under this folder as a test. `README.md` gives their format.

#[path = "harness/launch.rs"]
mod launch;
#[path = "harness/patterns.rs"]
mod patterns;
#[path = "harness/run.rs"]
mod run;
#[path = "harness/script.rs"]
mod script;

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};

/// A message for whoever reads the test's output.
type Result<T = ()> = std::result::Result<T, String>;

fn main() -> std::process::ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/text");
    let mut files = Vec::new();
    find_files(&root, &mut files);
    files.sort();
    let trial = |path: PathBuf| {
        let name = path.strip_prefix(&root).expect("it was found there").display().to_string();
        Trial::test(name, move || Ok(run::file(&path)?))
    };
    libtest_mimic::run(&Arguments::from_args(), files.into_iter().map(trial).collect()).exit_code()
}

/// A file with any other ending is listed too, and fails, so that a misnamed test is not skipped.
fn find_files(folder: &Path, files: &mut Vec<PathBuf>) {
    for entry in folder.read_dir().expect("the tests' folder can be read") {
        let entry = entry.expect("the tests' folder can be read");
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        if path.is_dir() {
            find_files(&path, files);
        } else if !name.starts_with('.') && !name.ends_with(".rs") && !name.ends_with(".md") {
            files.push(path);
        }
    }
}
