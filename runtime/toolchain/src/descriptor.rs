//! Descriptors that keep clear of the host's.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::io::fcntl_dupfd_cloexec;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair};

/// The first descriptor that is not a standard stream.
pub(crate) const FIRST_FREE: i32 = 3;

/// Moves a new descriptor away from the number of a standard stream that the host has closed. There it would get what
/// the host prints, and a child's own standard streams would replace it.
pub(crate) fn off_standard_streams(descriptor: OwnedFd) -> io::Result<OwnedFd> {
    if descriptor.as_raw_fd() >= FIRST_FREE { Ok(descriptor) } else { Ok(fcntl_dupfd_cloexec(descriptor, FIRST_FREE)?) }
}

pub(crate) fn socket_pair(kind: SocketType) -> io::Result<(OwnedFd, OwnedFd)> {
    let (ours, theirs) = socketpair(AddressFamily::UNIX, kind, SocketFlags::CLOEXEC, None)?;
    Ok((off_standard_streams(ours)?, off_standard_streams(theirs)?))
}
