//! `clforge devices`.

use std::io::Write;

use anyhow::Result;
use clap::Args;
use clforge::{Device, DeviceType};
use serde_json::{Value as Json, json};

#[derive(Args)]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn run(arguments: &Arguments, output: &mut impl Write) -> Result<()> {
    let (default, mut listed) = (Device::pick().ok(), Vec::new());
    for (index, device) in Device::all()?.iter().enumerate() {
        let kinds = [(DeviceType::GPU, "gpu"), (DeviceType::CPU, "cpu"), (DeviceType::ACCELERATOR, "accelerator")];
        let found = device.device_type()?;
        let kind = kinds.iter().find(|(kind, _)| found.contains(*kind)).map_or("custom", |(_, name)| name);
        let (platform, is_default) = (device.platform()?.name()?, default.as_ref() == Some(device));
        let (units, bytes) = (device.max_compute_units()?, device.global_mem_size()?);
        if !arguments.json {
            let (mark, gibibytes) = (if is_default { '*' } else { ' ' }, bytes as f64 / f64::from(1 << 30));
            writeln!(output, "{mark}{index} {kind} {device} ({platform}, {units} compute units, {gibibytes:.1} GiB)")?;
        }
        listed.push(json!({
            "index": index, "type": kind, "name": device.to_string(), "platform": platform,
            "compute_units": units, "memory_bytes": bytes, "default": is_default,
        }));
    }
    if arguments.json {
        writeln!(output, "{:#}", Json::Array(listed))?;
    } else if listed.is_empty() {
        crate::note("No OpenCL driver is installed.");
    }
    Ok(())
}
