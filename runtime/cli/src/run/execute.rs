//! Builds and runs the kernel on one device.

use std::cell::LazyCell;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use clforge::{BuildLog, Device, Event, Kernel, NdRange, Parameter, ParameterKind, Queue};

use super::array::{Array, has_extension};
use super::binding::{Binder, Bound, assign};
use super::{Arguments, Size, png};
use crate::compile::Built;
use crate::input::Input;

pub struct Outcome {
    pub device: Device,
    pub kernel: String,
    pub logs: Vec<BuildLog>,
    /// The build, and what the first launch took beyond the kernel's own time, which is when drivers make machine code.
    pub build_time: Duration,
    /// Of each run, the shortest first.
    pub times: Vec<Duration>,
    pub results: Vec<Output>,
}

/// A buffer or an image that the kernel can write, or that is to be saved.
pub struct Output {
    pub name: String,
    pub array: Array,
    pub destination: Option<PathBuf>,
}

pub fn execute(
    arguments: &Arguments,
    input: &Input,
    values: &[String],
    device: Device,
    checked: bool,
) -> Result<Outcome> {
    let Built { program, time, logs } = arguments.compile.build(input, &device, |config| {
        if checked {
            config.checked();
        }
    })?;
    let (context, names) = (program.context()?, program.kernel_names()?);
    let name = match (&arguments.kernel, names.split_terminator(';').collect::<Vec<_>>().as_slice()) {
        (Some(name), _) => name.clone(),
        (None, [only]) => (*only).to_owned(),
        (None, []) => bail!("{} has no kernel", input.paths[0].display()),
        (None, several) => bail!("choose a kernel with --kernel: {}", several.join(", ")),
    };
    // SAFETY: running the user's kernel is this command's purpose, and the process holds nothing else.
    let mut kernel = unsafe { program.trust() }.kernel(&name)?;
    let mut parameters = kernel.parameters().context("the driver cannot describe the kernel's parameters")?.to_vec();
    // SPIR-V need not name them.
    for (index, parameter) in parameters.iter_mut().enumerate().filter(|(_, parameter)| parameter.name.is_empty()) {
        parameter.name = format!("arg{index}");
    }
    let destinations = destinations(arguments, input, &parameters)?;

    // Only a struct or a typedef needs this.
    let declared =
        LazyCell::new(|| clforge_declarations::kernels(&arguments.compile.types(input)?).map_err(|why| anyhow!(why)));
    let declared = |index: usize| {
        let kernel = declared.as_ref().map_err(|error| anyhow!("{error}"))?.iter().find(|kernel| kernel.name == name);
        kernel
            .and_then(|kernel| kernel.parameters.get(index)?.passing.element().cloned())
            .context("clang does not see it")
    };
    let binder =
        Binder { kernel: &kernel, parameters: &parameters, context: &context, device: &device, declared: &declared };
    let mut bound = binder.bind_all(&assign(values, &name, &parameters)?)?;
    for (bound, path) in bound.iter().zip(&destinations) {
        if let (Some(array), Some(path)) = (bound.array(), path.as_ref().filter(|path| has_extension(path, "png"))) {
            png::layout(array).with_context(|| path.display().to_string())?;
        }
    }

    let first_output =
        || bound.iter().zip(&parameters).filter(|(_, parameter)| parameter.is_writable).find_map(|(it, _)| it.range());
    let global =
        arguments.global.clone().or_else(first_output).context("give the number of work-items with --global")?;
    let (queue, mut times, mut build_time) = (Queue::profiling(&context, &device)?, Vec::new(), time);
    for round in 0..arguments.repeat {
        bound.iter_mut().try_for_each(|bound| bound.upload(&queue))?;
        queue.finish()?;
        let start = Instant::now();
        times.push(launch(&mut kernel, &mut bound, &queue, &global, arguments)?.duration()?);
        if round == 0 {
            build_time += start.elapsed().saturating_sub(times[0]);
        }
    }
    times.sort();

    let mut results = Vec::new();
    for ((bound, parameter), destination) in bound.into_iter().zip(parameters).zip(destinations) {
        if parameter.is_writable || destination.is_some() {
            results.extend(bound.download(&queue)?.map(|array| Output { name: parameter.name, array, destination }));
        }
    }
    Ok(Outcome { device, kernel: name, logs, build_time, times, results })
}

/// The file that each parameter is saved to, if any.
fn destinations(arguments: &Arguments, input: &Input, parameters: &[Parameter]) -> Result<Vec<Option<PathBuf>>> {
    let mut paths = vec![None; parameters.len()];
    for output in &arguments.outputs {
        let (name, path) =
            output.split_once('=').with_context(|| format!("write --output NAME={output}, with a buffer's name"))?;
        let is_it = |parameter: &Parameter| {
            parameter.name == name
                && matches!(parameter.kind, ParameterKind::Global | ParameterKind::Constant | ParameterKind::Image)
        };
        let index =
            parameters.iter().position(is_it).with_context(|| format!("the kernel has no buffer `{name}` to save"))?;
        let path = PathBuf::from(path);
        input.check_output(&path)?;
        ensure!(!paths.contains(&Some(path.clone())), "two buffers would be saved to {}", path.display());
        ensure!(paths[index].replace(path).is_none(), "`{name}` is saved twice");
    }
    Ok(paths)
}

fn launch(
    kernel: &mut Kernel,
    bound: &mut [Bound],
    queue: &Queue,
    global: &Size,
    arguments: &Arguments,
) -> Result<Event> {
    let launch = kernel.with(bound.iter_mut().map(Bound::argument).collect::<Vec<_>>());
    Ok(match global.0.len() {
        1 => launch.enqueue(queue, range::<1>(global, arguments)?),
        2 => launch.enqueue(queue, range::<2>(global, arguments)?),
        _ => launch.enqueue(queue, range::<3>(global, arguments)?),
    }?)
}

fn range<const N: usize>(global: &Size, arguments: &Arguments) -> Result<NdRange<N>> {
    let sized = |size: &Size| {
        size.0[..].try_into().ok().context("--global, --local and --offset need the same number of dimensions")
    };
    let mut range = NdRange::new(sized(global)?);
    if let Some(local) = &arguments.local {
        range = range.local(sized(local)?);
    }
    if let Some(offset) = &arguments.offset {
        range = range.offset(sized(offset)?);
    }
    Ok(range)
}
