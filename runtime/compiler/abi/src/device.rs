//! What the device acts as, and the limits that follow from that.

use serde::{Deserialize, Serialize};

use crate::{MAX_WORK_GROUP_SIZE, SUB_GROUP_SIZE};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DeviceKind {
    #[default]
    Cpu,
    /// It has a usual GPU's limits, and the work-items of each sub-group run in lock-step.
    Gpu,
}

impl DeviceKind {
    pub fn max_work_group_size(self) -> u64 {
        match self {
            Self::Cpu => MAX_WORK_GROUP_SIZE,
            Self::Gpu => 1024,
        }
    }

    /// The bytes of local memory that a work-group may use.
    pub fn local_memory(self) -> u64 {
        match self {
            Self::Cpu => 512 << 10,
            Self::Gpu => 48 << 10,
        }
    }

    /// The work-items in a sub-group, unless the kernel requires another number.
    pub fn sub_group_size(self) -> u16 {
        match self {
            Self::Cpu => SUB_GROUP_SIZE,
            Self::Gpu => 32,
        }
    }
}
