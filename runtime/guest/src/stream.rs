//! Writing to the host's standard streams.

use std::io;
use std::os::fd::RawFd;

use crate::signals::Signals;

/// Writes all of `bytes` to a descriptor of the host's, such as 2 for standard error.
///
/// It takes no lock that the host may hold, and raises no `SIGPIPE`. As with C's `printf`, what a closed stream does
/// not take is lost.
pub fn write_stream(stream: RawFd, mut bytes: &[u8]) {
    let broken_pipe = Signals::only(libc::SIGPIPE);
    broken_pipe.blocked_during(|| {
        while !bytes.is_empty() {
            // SAFETY: the pointer and the length are those of a slice.
            let written = unsafe { libc::write(stream, bytes.as_ptr().cast(), bytes.len()) };
            match usize::try_from(written).map_err(|_| io::Error::last_os_error().kind()) {
                Ok(written @ 1..) => bytes = &bytes[written..],
                Err(io::ErrorKind::Interrupted) => {}
                Err(io::ErrorKind::WouldBlock) => {
                    let mut watched = libc::pollfd { fd: stream, events: libc::POLLOUT, revents: 0 };
                    // SAFETY: there is one entry.
                    unsafe { libc::poll(&mut watched, 1, -1) };
                }
                Err(io::ErrorKind::BrokenPipe) => return broken_pipe.discard_one(),
                _ => return,
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::fd::AsRawFd;
    use std::os::unix::net::UnixStream;
    use std::thread;

    use super::*;

    #[test]
    fn a_stream_that_does_not_block_gets_everything_and_a_broken_one_raises_no_signal() {
        let (writer, mut reader) = UnixStream::pair().unwrap();
        writer.set_nonblocking(true).unwrap();
        let sent: Vec<u8> = (0..=250).cycle().take(2 << 20).collect();
        let mut received = vec![0; sent.len()];
        thread::scope(|scope| {
            scope.spawn(|| write_stream(writer.as_raw_fd(), &sent));
            reader.read_exact(&mut received).unwrap();
        });
        assert!(received == sent);

        drop(reader);
        // SAFETY: no other test here writes to a broken stream. From now on the signal would end this process.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        write_stream(writer.as_raw_fd(), b"lost");
    }
}
