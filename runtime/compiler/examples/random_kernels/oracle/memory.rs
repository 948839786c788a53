//! Memory that knows which of its bytes are defined, and which work-items touched each.

use crate::syntax::{Case, Space};

/// Who makes an access, and when.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub group: u32,
    /// How many barriers the work-group has passed.
    pub phase: u32,
    pub item: u32,
}

/// Stands for more than one work-group or work-item.
const SEVERAL: u32 = u32::MAX;

impl Stamp {
    fn races(self, later: Self) -> bool {
        self.group != later.group || (self.phase == later.phase && self.item != later.item)
    }

    fn join(self, later: Self) -> Self {
        let group = if self.group == later.group { later.group } else { SEVERAL };
        Self { group, item: if self.races(later) { SEVERAL } else { later.item }, ..later }
    }
}

#[derive(Clone, Copy)]
pub enum Touch {
    Read,
    Write,
    /// An update that commutes with others of this name.
    Atomic(&'static str),
}

#[derive(Clone, Copy, Default)]
pub struct Byte {
    pub value: Option<u8>,
    readers: Option<Stamp>,
    writers: Option<Stamp>,
    /// The atomic function that made every write, if one did.
    atomic: Option<&'static str>,
}

/// An object's elements, up to the last that was touched.
#[derive(Clone, Default)]
pub struct Storage(pub Vec<Byte>);

impl Storage {
    /// `None` if the access leaves the object or races with another.
    pub fn touch(
        &mut self,
        case: &Case,
        [object, offset]: [u64; 2],
        bytes: usize,
        touch: Touch,
        stamp: Stamp,
    ) -> Option<&mut [Byte]> {
        let (number, start) = (object as usize, offset as usize);
        let (object, size) = (&case.objects[number], case.objects[number].element.bytes());
        let end = start.checked_add(bytes).filter(|&end| end <= object.length * size)?;
        if end > self.0.len() {
            // An initialiser leaves padding undefined, unlike the host.
            let scalars = object.element.scalars();
            let is_defined = |offset: usize| match object.space {
                Space::Local => false,
                Space::Global => true,
                _ => scalars.iter().any(|&(start, scalar)| (start..start + scalar.bytes()).contains(&(offset % size))),
            };
            let fresh = case.initial_bytes(number, self.0.len() / size..end.div_ceil(size)).into_iter().enumerate();
            self.0.extend(
                fresh.map(|(offset, value)| Byte { value: is_defined(offset).then_some(value), ..Byte::default() }),
            );
        }
        let races = |earlier: Option<Stamp>| earlier.is_some_and(|earlier| earlier.races(stamp));
        let joined = |earlier: Option<Stamp>| Some(earlier.map_or(stamp, |earlier| earlier.join(stamp)));
        for byte in &mut self.0[start..end] {
            let atomic = if let Touch::Atomic(name) = touch { Some(name) } else { None };
            if races(byte.writers) && (atomic.is_none() || atomic != byte.atomic) {
                return None;
            }
            if let Touch::Read = touch {
                byte.readers = joined(byte.readers);
            } else if races(byte.readers) {
                return None;
            } else {
                byte.atomic = atomic.filter(|_| byte.writers.is_none() || byte.atomic == atomic);
                byte.writers = joined(byte.writers);
            }
        }
        Some(&mut self.0[start..end])
    }
}
