//! A job as the helper receives it, and the steps that make a fork of the helper into that job.

use core::ffi::{c_char, c_int};
use core::{mem, ptr};

use crate::protocol::{MAX_ARGUMENT_BYTES, MAX_FILES, Request};
use crate::system::*;
use crate::{Main, give_up};

#[repr(C)]
pub struct Job {
    request: Request,
    /// Follows `request` in memory, as in the message.
    arguments: [u8; MAX_ARGUMENT_BYTES],
    argument_bytes: usize,
    attached: Attached,
    file_count: usize,
}

/// The one control message that comes with a request.
#[repr(C)]
struct Attached {
    header: ControlHeader,
    folder: c_int,
    files: [c_int; MAX_FILES],
}

pub enum Received {
    Job,
    /// Not all of the job's descriptors could be received. Those that were are closed.
    Incomplete,
    /// The host will send no more.
    End,
}

impl Job {
    pub fn new() -> Self {
        // SAFETY: every field is made of integers.
        unsafe { mem::zeroed() }
    }

    pub fn receive(&mut self, control: c_int) -> Received {
        let mut part = IoVec { start: ptr::from_mut(self).cast(), length: size_of::<Request>() + MAX_ARGUMENT_BYTES };
        let mut message = MessageHeader {
            name: ptr::null_mut(),
            name_length: 0,
            parts: &mut part,
            part_count: 1,
            control: (&raw mut self.attached).cast(),
            control_length: size_of::<Attached>(),
            flags: 0,
        };
        // SAFETY: each pointer in the message has the length that stands beside it.
        let length = unsafe { recvmsg(control, &mut message, 0) };
        let Some(argument_bytes) = (length.max(0) as usize).checked_sub(size_of::<Request>()) else {
            return Received::End;
        };
        if message.control_length == 0 {
            return Received::Incomplete;
        }
        self.argument_bytes = argument_bytes;
        self.file_count = (self.attached.header.length - mem::offset_of!(Attached, files)) / size_of::<c_int>();
        if message.flags & MSG_CTRUNC == 0 {
            return Received::Job;
        }
        self.close_from(0);
        Received::Incomplete
    }

    /// The socket that is the job's standard input, and takes its status.
    pub fn channel(&self) -> c_int {
        self.attached.files[0]
    }

    /// Closes the folder, and the files from this index on. The channel is the first.
    pub fn close_from(&self, first: usize) {
        close(self.attached.folder);
        self.attached.files[first..self.file_count].iter().for_each(|&file| _ = close(file));
    }

    /// Runs the job in this process, which has no descriptors but the job's.
    ///
    /// # Safety
    ///
    /// `main` is the program's, and has not been called.
    pub unsafe fn run(&mut self, main: Main) -> c_int {
        if fchdir(self.attached.folder) != 0 {
            give_up();
        }
        close(self.attached.folder);
        self.renumber_files();
        sched_setaffinity(0, size_of::<Set>(), &self.request.cpus);

        // Room for as many empty arguments as fit a request, and the null pointer after them.
        static mut POINTERS: [*mut c_char; MAX_ARGUMENT_BYTES + 1] = [ptr::null_mut(); MAX_ARGUMENT_BYTES + 1];
        let (pointers, mut count) = ((&raw mut POINTERS).cast::<*mut c_char>(), 0);
        for argument in self.arguments[..self.argument_bytes].split_inclusive_mut(|&byte| byte == 0) {
            // SAFETY: each argument takes at least one byte, so there is room.
            unsafe { pointers.add(count).write(argument.as_mut_ptr().cast()) };
            count += 1;
        }
        // SAFETY: the caller's contract. The host has ended each argument with a NUL.
        unsafe { main(count as c_int, pointers, environ) }
    }

    fn renumber_files(&mut self) {
        let files = &mut self.attached.files[..self.file_count];
        for (index, &number) in self.request.numbers[..files.len()].iter().enumerate() {
            if let Some(in_the_way) = files[index + 1..].iter_mut().find(|file| **file == number) {
                *in_the_way = dup(number);
            }
            if files[index] != number && (dup2(files[index], number) < 0 || close(files[index]) < 0) {
                give_up();
            }
        }
    }
}
