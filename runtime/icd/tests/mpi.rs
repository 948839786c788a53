//! `examples/heat.c` on four ranks that share a cache folder.

#![cfg(target_os = "linux")]

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use clforge_toolchain::Toolchain;

/// A clang that logs each start, and that hangs when it is told to.
const WATCHED_CLANG: &str =
    "#!/bin/sh\necho >> \"$STARTS\"\n[ -z \"$STALL\" ] || exec sleep 5\nexec \"$REAL_CLANG\" \"$@\"\n";

struct Cluster<'a> {
    folder: &'a Path,
    tools: &'static Toolchain,
}

impl Cluster<'_> {
    fn set_up(&self) {
        let (source, headers) = (
            concat!(env!("CARGO_MANIFEST_DIR"), "/examples/heat.c"),
            clforge_headers::Pin::built_in().obtain().unwrap(),
        );
        let mut compiler = Command::new("mpicc");
        compiler.args(["-O2", "-Wall", "-Werror", source, "-lOpenCL", "-lm", "-o", "heat", "-I"]).arg(headers);
        assert!(compiler.current_dir(self.folder).status().expect("mpicc is installed").success());

        let (tools, release) = (self.tools, self.tools.release);
        ["bin", "lib/clang"].iter().for_each(|name| fs::create_dir_all(self.folder.join(name)).unwrap());
        for (real, name) in
            [(&tools.opt, "bin/opt"), (&tools.llc, "bin/llc"), (&tools.resources, &format!("lib/clang/{release}"))]
        {
            symlink(real, self.folder.join(name)).unwrap();
        }
        fs::write(self.clang(), WATCHED_CLANG).unwrap();
        fs::set_permissions(self.clang(), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn clang(&self) -> std::path::PathBuf {
        self.folder.join(format!("bin/clang-{}", self.tools.release))
    }

    /// A command whose driver uses the cache `name`, and logs clang's starts beside it.
    fn command(&self, program: &str, name: &str) -> Command {
        let driver = env::current_exe().unwrap().with_file_name("libclforge_icd.so");
        let mut command = Command::new(program);
        command.current_dir(self.folder).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.env("OCL_ICD_VENDORS", driver).env("CLFORGE_CLANG", self.clang()).env("REAL_CLANG", &self.tools.clang);
        command.env("CLFORGE_CACHE_DIR", self.folder.join(name)).env("STARTS", self.folder.join(format!("{name}.log")));
        command.env_remove("CLFORGE_CACHE_MIB").env_remove("CLFORGE_THREADS");
        command
    }

    fn four_ranks(&self, name: &str) -> Command {
        let mut command = self.command("mpirun", name);
        command.args(["--allow-run-as-root", "--oversubscribe", "--bind-to", "hwthread:overload-allowed"]);
        command.args(["--timeout", "300", "-n", "4", "./heat"]);
        command
    }

    fn clang_starts(&self, name: &str) -> usize {
        fs::read_to_string(self.folder.join(format!("{name}.log"))).unwrap_or_default().lines().count()
    }
}

#[track_caller]
fn assert_right(job: Child) {
    let output = job.wait_with_output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains("on 4 ranks: right"), "{text}");
    assert_eq!(text.matches("128 rows, compute units: 1\n").count(), 4, "a bound rank has one worker: {text}");
}

#[test]
fn four_ranks_share_a_job_and_one_compilation() {
    let folder = tempfile::tempdir().unwrap();
    let cluster = Cluster { folder: folder.path(), tools: Toolchain::installed().unwrap() };
    cluster.set_up();

    assert_right(cluster.four_ranks("shared").spawn().unwrap());
    // On a busy machine, one rank may tire of waiting for another.
    assert!((1..=2).contains(&cluster.clang_starts("shared")), "{} starts", cluster.clang_starts("shared"));

    // A node without LLVM runs what is cached.
    assert_right(cluster.four_ranks("shared").env("CLFORGE_CLANG", "/absent/clang").spawn().unwrap());

    // The ranks go on when the process that is compiling for them dies.
    let mut victim = cluster.command("./heat", "orphaned").env("STALL", "1").spawn().unwrap();
    while cluster.clang_starts("orphaned") == 0 {
        assert!(victim.try_wait().unwrap().is_none(), "it ended before it compiled");
        thread::sleep(Duration::from_millis(20));
    }
    let job = cluster.four_ranks("orphaned").spawn().unwrap();
    thread::sleep(Duration::from_secs(1));
    victim.kill().and_then(|()| victim.wait()).unwrap();
    assert_right(job);
}
