//! A job as the helper receives it, and the steps that make a worker into that job.

use core::ffi::{c_char, c_int};
use core::{mem, ptr};

use crate::give_up;
use crate::protocol::{Kind, MAX_ARGUMENT_BYTES, MAX_FILES, Request};
use crate::system::*;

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
        // SAFETY: every field is made of integers, and 0 is a kind.
        unsafe { mem::zeroed() }
    }

    pub fn kind(&self) -> Kind {
        self.request.kind
    }

    /// Calls `transfer` with a message that has so many bytes of arguments and of attachments.
    fn as_message(
        &mut self,
        argument_bytes: usize,
        control_length: usize,
        transfer: impl FnOnce(&mut MessageHeader) -> isize,
    ) -> (isize, MessageHeader) {
        let job = ptr::from_mut(self);
        let mut part = IoVec { start: job.cast(), length: size_of::<Request>() + argument_bytes };
        let mut message = MessageHeader {
            name: ptr::null_mut(),
            name_length: 0,
            parts: &mut part,
            part_count: 1,
            control: job.wrapping_byte_add(mem::offset_of!(Self, attached)).cast(),
            control_length,
            flags: 0,
        };
        (transfer(&mut message), message)
    }

    /// Passes the job on to a worker. Returns false if that has ended.
    pub fn forward(&mut self, worker: c_int) -> bool {
        // SAFETY: each pointer in the message has the length that stands beside it.
        let send = |message: &mut MessageHeader| unsafe { sendmsg(worker, message, MSG_DONTWAIT | MSG_NOSIGNAL) };
        self.as_message(self.argument_bytes, self.attached.header.length, send).0 > 0
    }

    pub fn receive(&mut self, socket: c_int) -> Received {
        // SAFETY: each pointer in the message has the length that stands beside it. The sender has written a request.
        let receive = |message: &mut MessageHeader| unsafe { recvmsg(socket, message, 0) };
        let (length, message) = self.as_message(MAX_ARGUMENT_BYTES, size_of::<Attached>(), receive);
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

    /// Gives this process the job's folder, descriptors and CPUs, and returns the arguments for `main`. `own` is its only
    /// other descriptor, and may get a new number.
    pub fn enter(&mut self, own: &mut c_int) -> (c_int, *mut *mut c_char) {
        if fchdir(self.attached.folder) != 0 {
            give_up();
        }
        close(self.attached.folder);
        self.renumber_files(own);
        sched_setaffinity(0, size_of::<Set>(), &self.request.cpus);

        // Room for as many empty arguments as fit a request, and the null pointer after them.
        static mut POINTERS: [*mut c_char; MAX_ARGUMENT_BYTES + 1] = [ptr::null_mut(); MAX_ARGUMENT_BYTES + 1];
        let (pointers, mut count) = ((&raw mut POINTERS).cast::<*mut c_char>(), 0);
        for argument in self.arguments[..self.argument_bytes].split_inclusive_mut(|&byte| byte == 0) {
            // SAFETY: each argument takes at least one byte, so there is room.
            unsafe { pointers.add(count).write(argument.as_mut_ptr().cast()) };
            count += 1;
        }
        // SAFETY: there is room for this too.
        unsafe { pointers.add(count).write(ptr::null_mut()) };
        (count as c_int, pointers)
    }

    fn renumber_files(&mut self, own: &mut c_int) {
        let files = &mut self.attached.files[..self.file_count];
        for (index, &number) in self.request.numbers[..files.len()].iter().enumerate() {
            if let Some(in_the_way) = files[index + 1..].iter_mut().chain([&mut *own]).find(|file| **file == number) {
                *in_the_way = dup(number);
            }
            if files[index] != number && (dup2(files[index], number) < 0 || close(files[index]) < 0) {
                give_up();
            }
        }
    }
}
