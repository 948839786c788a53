//! The CPU, and sub-devices that use some of its threads.

use std::iter;
use std::ops::Range;
use std::sync::Arc;

use clforge_compiler::launch::Workers;
use clforge_guest::PerProcess;

use crate::object::{Counted, Header, Kind, Object, counted_object};
use crate::os;
use crate::team::Team;

#[repr(C)]
pub struct Device {
    header: Header,
    pub partition: Option<Partition>,
    team: PerProcess<Team>,
}
counted_object!(Device);

/// How a sub-device was made.
pub struct Partition {
    pub parent: Arc<Device>,
    pub properties: Vec<isize>,
    compute_units: usize,
}

impl Device {
    pub fn root(platform: &impl Object) -> Arc<Self> {
        Self::new(platform, None)
    }

    pub fn sub_device(&self, compute_units: usize, properties: &[isize]) -> Arc<Self> {
        Self::new(self, Some(Partition { parent: self.share(), properties: properties.to_vec(), compute_units }))
    }

    fn new(parent: &impl Object, partition: Option<Partition>) -> Arc<Self> {
        Arc::new(Self { header: Header::under(parent, Kind::Device), partition, team: PerProcess::new() })
    }

    #[inline]
    pub fn compute_units(&self) -> usize {
        self.partition.as_ref().map_or_else(os::compute_units, |partition| partition.compute_units)
    }

    fn team(&self) -> &Team {
        self.team.get(|| Team::new(self.compute_units()))
    }

    pub fn parent(&self) -> Option<&Device> {
        self.partition.as_ref().map(|partition| &*partition.parent)
    }

    /// This device, its parent, and so on up to the root.
    pub fn lineage(&self) -> impl Iterator<Item = &Device> {
        iter::successors(Some(self), |device| device.parent())
    }
}

impl Workers for Device {
    fn count(&self) -> usize {
        self.compute_units()
    }

    fn for_each(&self, units: u64, grain: u64, job: &(dyn Fn(Range<u64>) + Sync)) {
        self.team().for_each(units, grain, job);
    }

    fn in_order(&self, units: u64, job: &(dyn Fn(Range<u64>) + Sync)) {
        self.team().in_order(units, job);
    }
}
