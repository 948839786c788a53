//! `clforge run`.

mod array;
mod binding;
mod npy;
mod scalar;

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use clap::Args;
use clforge::{Event, Kernel, NdRange, Parameter, ParameterKind, Queue};

use crate::{note, source};
use binding::{Bound, assign, bind};

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    source: source::Arguments,
    /// The kernel's arguments, in order or as NAME=VALUE: numbers such as 2.5 or 1,2,3; FILE.npy; zeros:SHAPE,
    /// range:SHAPE or random:SHAPE, where SHAPE is like 1024 or 64x32; or for local memory a number of items
    #[arg(value_name = "ARGUMENT", allow_negative_numbers = true)]
    values: Vec<String>,
    /// The kernel, if the file has several
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,
    /// The number of work-items, such as 1024 or 64x32. The default is the length of the first writable buffer
    #[arg(short, long, value_name = "SIZE", value_parser = Size::parse)]
    global: Option<Size>,
    /// The size of a work-group
    #[arg(short, long, value_name = "SIZE", value_parser = Size::parse)]
    local: Option<Size>,
    /// The first global id
    #[arg(long, value_name = "SIZE", value_parser = Size::parse)]
    offset: Option<Size>,
    /// Save a buffer as a .npy file, and do not print it
    #[arg(short, long = "output", value_name = "NAME=FILE")]
    outputs: Vec<String>,
    /// Print long buffers in full
    #[arg(long)]
    all: bool,
    /// Run this many times, each from the same inputs
    #[arg(short, long, value_name = "COUNT", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    repeat: u32,
    /// Find stray accesses, races and other faults. Needs the clforge device, and makes it the default
    #[arg(long)]
    check: bool,
}

#[derive(Clone)]
struct Size(Vec<usize>);

impl Size {
    fn parse(text: &str) -> Result<Self> {
        let size = array::parse_shape(text)?;
        ensure!(size.len() <= 3, "a range has at most three dimensions");
        Ok(Self(size))
    }
}

pub fn run(arguments: &Arguments, output: &mut impl Write) -> Result<()> {
    let device = arguments.source.device(arguments.check)?;
    let program = arguments.source.build(&device, arguments.check)?;
    let (context, names) = (program.context()?, program.kernel_names()?);
    let name = match (&arguments.kernel, names.split_terminator(';').collect::<Vec<_>>().as_slice()) {
        (Some(name), _) => name.clone(),
        (None, [only]) => (*only).to_owned(),
        (None, []) => bail!("{} has no kernel", arguments.source.file.display()),
        (None, several) => bail!("choose a kernel with --kernel: {}", several.join(", ")),
    };
    // SAFETY: running the user's kernel is this command's purpose, and the process holds nothing else.
    let mut kernel = unsafe { program.trust() }.kernel(&name)?;
    let parameters = kernel.parameters().context("the driver cannot describe the kernel's parameters")?.to_vec();
    let destinations = destinations(arguments, &parameters)?;
    let mut bound = Vec::new();
    for (index, text) in assign(&arguments.values, &name, &parameters)?.into_iter().enumerate() {
        bound.push(bind(&kernel, index, text, &context, &device).with_context(|| format!("`{}`", parameters[index]))?);
    }

    let first_output = bound.iter().zip(&parameters).find_map(|pair| match pair {
        (Bound::Buffer { array, .. }, Parameter { is_writable: true, .. }) => Some(Size(vec![array.len()])),
        _ => None,
    });
    let global = arguments.global.clone().or(first_output).context("give the number of work-items with --global")?;
    let queue = Queue::profiling(&context, &device)?;
    let (mut times, mut first) = (Vec::new(), None);
    for _ in 0..arguments.repeat {
        let start = Instant::now();
        times.push(launch(&mut kernel, &mut bound, &queue, &global, arguments)?.duration()?);
        first.get_or_insert(start.elapsed());
        if times.len() < arguments.repeat as usize {
            restore(&mut bound, &parameters, &queue)?;
        }
    }

    // Files come first, so that a closed pipe cannot lose them.
    let mut printed = String::new();
    for ((bound, parameter), destination) in bound.into_iter().zip(&parameters).zip(destinations) {
        let Bound::Buffer { mut array, buffer } = bound else { continue };
        array.set_device_bytes(queue.to_vec(&buffer)?);
        match destination {
            Some(path) => source::write(&path, &npy::encode(&array)?)?,
            None if parameter.is_writable => {
                printed += &format!("{} = {}\n", parameter.name, array.show(arguments.all))
            }
            None => {}
        }
    }
    output.write_all(printed.as_bytes())?;
    note(format_args!("{name} on {device}: {}", timing(&mut times, first.unwrap_or_default())));
    Ok(())
}

/// The file that each parameter is saved to, if any.
fn destinations(arguments: &Arguments, parameters: &[Parameter]) -> Result<Vec<Option<PathBuf>>> {
    let mut paths = vec![None; parameters.len()];
    for output in &arguments.outputs {
        let (name, path) =
            output.split_once('=').with_context(|| format!("write --output NAME={output}, with a buffer's name"))?;
        let is_it = |parameter: &Parameter| {
            parameter.name == name && matches!(parameter.kind, ParameterKind::Global | ParameterKind::Constant)
        };
        let index =
            parameters.iter().position(is_it).with_context(|| format!("the kernel has no buffer `{name}` to save"))?;
        let path = PathBuf::from(path);
        arguments.source.check_output(&path)?;
        ensure!(!paths.contains(&Some(path.clone())), "two buffers would be saved to {}", path.display());
        ensure!(paths[index].replace(path).is_none(), "`{name}` is saved twice");
    }
    Ok(paths)
}

fn restore(bound: &mut [Bound], parameters: &[Parameter], queue: &Queue) -> Result<()> {
    for pair in bound.iter_mut().zip(parameters) {
        if let (Bound::Buffer { array, buffer }, Parameter { is_writable: true, .. }) = pair {
            queue.write(buffer, &array.device_bytes())?;
        }
    }
    Ok(queue.finish()?)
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

fn timing(times: &mut [Duration], first: Duration) -> String {
    times.sort();
    match times {
        [only] => format!("{only:.2?}, and {first:.2?} from launch to end"),
        _ => format!("best {:.2?}, median {:.2?} of {} runs", times[0], times[times.len() / 2], times.len()),
    }
}
