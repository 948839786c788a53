//! Runs clang under the caps of a build: through the CPU device's toolchain on Linux, and as a plain child elsewhere.

use std::ffi::OsString;

use clforge_text::command::Caps;

/// What clang wrote.
#[cfg_attr(test, derive(Debug))]
pub struct Output {
    /// `None` if it refused its input.
    pub product: Option<Vec<u8>>,
    pub messages: String,
}

pub fn run_clang(arguments: Vec<OsString>, input: &[u8]) -> Result<Output, String> {
    let caps = Caps::of_builds(|name| std::env::var(name).ok());
    cfg_select! {
        target_os = "linux" => {
            use clforge_toolchain::{Invocation, Sharing, Toolchain};

            let tool = Toolchain::installed().map_err(|error| format!("this needs clang: {error}"))?.clang.clone();
            let output = Invocation { tool, arguments, caps, sharing: Sharing::Never }.start(&[]).and_then(|child| child.finish(input));
            let output = output.map_err(|error| format!("clang {error}"))?;
            Ok(Output { product: output.product, messages: output.messages })
        }
        _ => {
            let mut command = std::process::Command::new(std::env::var_os("CLFORGE_CLANG").unwrap_or("clang".into()));
            run_anywhere(command.args(arguments), input, caps).map_err(|error| format!("this needs clang, which {error}"))
        }
    }
}

/// Holds a child to what the standard library can observe: its output, and its time by the clock.
#[cfg(any(test, not(target_os = "linux")))]
fn run_anywhere(command: &mut std::process::Command, input: &[u8], caps: Caps) -> Result<Output, String> {
    use std::io::{Read, Write};
    use std::process::Stdio;
    use std::time::{Duration, Instant};

    let failed = |error| format!("could not be run: {error}");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(failed)?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    // Past the cap the pipe closes, which ends the child.
    fn read(pipe: Option<impl Read>, caps: Caps) -> Vec<u8> {
        let mut bytes = Vec::new();
        let _ = pipe.map(|pipe| pipe.take(caps.output_bytes + 1).read_to_end(&mut bytes));
        bytes
    }
    std::thread::scope(|scope| {
        // If clang has refused an option and reads nothing, its message says so.
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        let readers = [scope.spawn(|| read(stdout, caps)), scope.spawn(|| read(stderr, caps))];
        let deadline = Instant::now() + Duration::from_secs(caps.seconds.into());
        let status = loop {
            match child.try_wait().map_err(failed)? {
                Some(status) => break status,
                None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(2)),
                None => {
                    child.kill().and_then(|()| child.wait()).map_err(failed)?;
                    return Err(format!("passed its time limit of {} s", caps.seconds));
                }
            }
        };
        let [product, messages] = readers.map(|reader| reader.join().unwrap_or_default());
        if product.len().max(messages.len()) as u64 > caps.output_bytes {
            return Err(format!("passed its output limit of {} MiB", caps.output_bytes >> 20));
        }
        let messages = String::from_utf8_lossy(&messages).into_owned();
        Ok(Output { product: status.success().then_some(product), messages })
    })
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn shell(script: &str) -> Result<Output, String> {
        let caps = Caps { seconds: 2, memory_bytes: 0, output_bytes: 1 << 20 };
        run_anywhere(std::process::Command::new("sh").args(["-c", script]), b"text", caps)
    }

    #[test]
    fn a_plain_child_gives_its_product_only_if_it_succeeds() {
        let (passed, refused) = (shell("cat; echo note >&2").unwrap(), shell("cat; echo no >&2; exit 1").unwrap());
        assert_eq!((passed.product.as_deref(), &passed.messages[..]), (Some(&b"text"[..]), "note\n"));
        assert_eq!((refused.product, &refused.messages[..]), (None, "no\n"));
    }

    #[test]
    fn a_plain_child_is_held_to_its_time_and_its_output() {
        assert_eq!(shell("exec sleep 60").unwrap_err(), "passed its time limit of 2 s");
        assert_eq!(shell("exec yes").unwrap_err(), "passed its output limit of 1 MiB");
    }
}
