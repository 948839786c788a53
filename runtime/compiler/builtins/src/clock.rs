//! The clocks of `cl_khr_kernel_clock`. Every scope reads the same one, which counts nanoseconds.

use clforge_abi::support;
use clforge_ir::Type;

use super::call::{Call, Results};

pub fn emit<'e>(call: &Call<'e>) -> Results<'e> {
    let name = call.name.strip_prefix("clock_read_").filter(|_| call.args.is_empty())?;
    let halves = name.strip_prefix("hilo_");
    matches!(halves.unwrap_or(name), "device" | "work_group" | "sub_group").then_some(())?;
    let time = call.emitter.support(support::CLOCK, false, Type::I64, &[]);
    Some(if halves.is_some() { vec![time.to(Type::I32), (time >> 32).to(Type::I32)] } else { vec![time] })
}
