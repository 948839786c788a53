//! Launches with arguments that a driver cannot take as they are.
//!
//! | Argument | On the clforge device | On another |
//! |---|---|---|
//! | A null buffer | A null pointer | The same |
//! | A view of a buffer | An alias of those bytes | A copy |
//! | A `Vec` that lacks the alignment of the kernel's type | Itself | A copy |
//! | In checked mode, memory that is borrowed by `&` | A read-only alias, so that a write is caught | |

use std::ptr;

use super::argument::{Passed, Payload};
use super::launch::{Accessed, CALL, Grid};
use crate::memory::{Form, Memory, Storage};
use crate::{Error, ErrorCode, Event, Kernel, Queue, Result, sys};

enum Substitute {
    None,
    Null,
    Alias(Memory),
    Copy(Memory),
}

impl Kernel {
    /// Sends the kernel, with any copies before and after it, and gives the kernel's event.
    #[cold]
    pub(super) fn launch_with_substitutes(
        &mut self,
        queue: &Queue,
        arguments: Vec<Passed<'_>>,
        grid: &Grid<'_>,
    ) -> Result<Event> {
        let substitutes = arguments.iter().enumerate().map(|(index, argument)| self.substitute(index, argument));
        let substitutes = substitutes.collect::<Result<Vec<_>>>()?;
        let (mut passed, mut copied_in, mut to_copy_out) = (arguments.clone(), Vec::new(), Vec::new());
        for (argument, substitute) in passed.iter_mut().zip(&substitutes) {
            if let (Substitute::Copy(copy), Some(memory)) = (substitute, argument.payload.memory()) {
                copied_in.push(queue.copy_bytes(CALL, memory, 0..memory.bytes, copy, 0)?);
                to_copy_out.extend(argument.mutable.then_some((copy, memory)));
            }
            argument.payload = match substitute {
                Substitute::None => continue,
                Substitute::Null => Payload::Null,
                Substitute::Alias(memory) | Substitute::Copy(memory) => Payload::Memory(memory),
            };
        }
        // The wait lists make a failure cancel the later steps, so that no uninitialised copy is ever copied back.
        let event = queue
            .after(&copied_in)?
            .send_for_event(CALL, &Accessed(&passed), |slot| self.launch(&passed, queue, slot, grid))?;
        for (copy, memory) in to_copy_out {
            queue.after([&event])?.copy_bytes(CALL, copy, 0..copy.bytes, memory, 0)?;
        }
        Ok(event)
    }

    fn substitute(&self, index: usize, argument: &Passed<'_>) -> Result<Substitute> {
        let Payload::Memory(memory) = argument.payload else { return Ok(Substitute::None) };
        self.home().check_same(CALL, &memory.context, "an argument")?;
        // Our own code makes no use of alignment, but checked mode reports its lack.
        let is_ours = self.home().is_clforge();
        let is_misaligned = memory.alignment < self.alignments[index] && (!is_ours || self.is_checked);
        let is_svm = matches!(memory.storage, Storage::Svm(_));
        Ok(match memory.form {
            Form::Null => Substitute::Null,
            _ if memory.bytes == 0 => Substitute::None,
            _ if is_misaligned && is_svm => {
                let cause = format_args!("{}: the view is not aligned for that type", self.describe(index));
                return Err(Error::new(CALL, ErrorCode::INVALID_ARG_VALUE, cause));
            }
            _ if is_misaligned || memory.offset > 0 && !is_ours => {
                let access = if argument.mutable { sys::CL_MEM_READ_WRITE } else { sys::CL_MEM_READ_ONLY };
                // SAFETY: there is no host memory, and the launch begins by copying into all of it.
                Substitute::Copy(unsafe { Memory::allocate(self.home(), memory.bytes, access, ptr::null()) }?)
            }
            form if memory.offset > 0 || self.is_checked && (form == Form::View || !argument.mutable) => {
                Substitute::Alias(memory.alias(argument.mutable)?)
            }
            _ => Substitute::None,
        })
    }
}
