//! A workload, and the same workload placed on a device, where it can be run and checked.

use anyhow::{Result, bail};
use bytemuck::Pod;
use clforge::{Buffer, Bytes, Context, Device, Joined, Kernel, NdRange, Program, Queue, TrustedProgram, Untyped};

/// A kernel's range, arguments and result. The arguments are the output, then the inputs, then the numbers.
pub struct Workload {
    range: Range,
    expected: Expected,
    inputs: Vec<Vec<u8>>,
    numbers: Vec<Bytes>,
}

#[derive(Clone, Copy)]
pub enum Range {
    Line(NdRange<1>),
    Plane(NdRange<2>),
}

/// What the output must hold, and by how much each value may differ.
pub struct Expected {
    values: Vec<f64>,
    tolerance: f64,
    element_size: usize,
    decode: fn(&[u8]) -> f64,
}

impl Expected {
    pub fn within<T: Pod + Into<f64>>(tolerance: f64, values: impl Iterator<Item = T>) -> Self {
        let decode = |bytes: &[u8]| bytemuck::pod_read_unaligned::<T>(bytes).into();
        Self { values: values.map(T::into).collect(), tolerance, element_size: size_of::<T>(), decode }
    }

    fn compare(&self, output: &[u8]) -> Result<()> {
        let found = output.chunks(self.element_size).map(self.decode);
        for (index, (found, expected)) in found.zip(&self.values).enumerate() {
            if found.is_nan() || (found - expected).abs() > self.tolerance {
                bail!("element {index} is {found}, not {expected}");
            }
        }
        Ok(())
    }
}

impl Workload {
    pub fn new(range: Range, expected: Expected) -> Self {
        Self { range, expected, inputs: Vec::new(), numbers: Vec::new() }
    }

    pub fn input<T: Pod>(mut self, items: &[T]) -> Self {
        self.inputs.push(bytemuck::cast_slice(items).to_vec());
        self
    }

    /// Adds a `uint` argument.
    pub fn number(mut self, number: usize) -> Self {
        self.numbers.push(Bytes((number as u32).to_ne_bytes().into()));
        self
    }
}

/// A device under test.
pub struct Driver {
    pub context: Context,
    pub queue: Queue,
}

impl Driver {
    pub fn open(device: &Device) -> Result<Self> {
        let context = Context::new(device)?;
        Ok(Self { queue: Queue::new(&context, device)?, context })
    }

    /// Builds one of this benchmark's sources.
    pub fn build(&self, source: &str) -> Result<TrustedProgram> {
        // SAFETY: each kernel here is launched with buffers that were made to fit its range.
        Ok(unsafe { Program::build(&self.context, source)?.trust() })
    }
}

/// A workload's buffers on one device.
pub struct Job<'a> {
    workload: &'a Workload,
    queue: &'a Queue,
    inputs: Vec<Buffer<u8>>,
    output: Buffer<u8>,
}

impl<'a> Job<'a> {
    pub fn new(driver: &'a Driver, workload: &'a Workload) -> Result<Self> {
        let upload = |bytes: &Vec<u8>| Buffer::from_slice(&driver.context, bytes);
        let inputs = workload.inputs.iter().map(upload).collect::<Result<_, _>>()?;
        let output = Buffer::zeroed(&driver.context, workload.expected.values.len() * workload.expected.element_size)?;
        let mut job = Self { workload, queue: &driver.queue, inputs, output };
        job.spoil()?;
        Ok(job)
    }

    /// Overwrites the output, so that only a later run can pass the check.
    pub fn spoil(&mut self) -> Result<()> {
        Ok(self.queue.fill(&mut self.output, 0xff)?.wait()?)
    }

    /// Launches the kernel and waits for it.
    pub fn run(&mut self, kernel: &mut Kernel) -> Result<()> {
        let inputs: Vec<_> = self.inputs.iter().map(Untyped).collect();
        let launch = kernel.with(Joined((Untyped(&mut self.output),), Joined(inputs, self.workload.numbers.clone())));
        Ok(match self.workload.range {
            Range::Line(range) => launch.run(self.queue, range),
            Range::Plane(range) => launch.run(self.queue, range),
        }?)
    }

    pub fn check(&self) -> Result<()> {
        self.workload.expected.compare(&self.queue.to_vec(&self.output)?)
    }
}
