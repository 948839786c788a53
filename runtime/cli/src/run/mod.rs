//! `clforge run`.

mod array;
mod npy;
mod scalar;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use clap::Args;
use clforge::{
    Argument, Buffer, Bytes, Context, Device, Event, Kernel, Local, NdRange, Parameter, ParameterKind, Queue, Untyped,
};

use crate::source;
use array::{Array, Item};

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

enum Bound {
    Value(Vec<u8>),
    Local { bytes: usize },
    Buffer { array: Array, buffer: Buffer<u8> },
}

pub fn run(arguments: &Arguments, output: &mut impl Write) -> Result<()> {
    let device = if arguments.check && arguments.source.device.is_none() {
        Device::find("built-in")?
    } else {
        arguments.source.device()?
    };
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
    eprintln!("{name} on {device}: {}", timing(&mut times, first.unwrap_or_default()));
    Ok(())
}

/// The text for each parameter. Named values take their places, and the others fill the rest in order.
fn assign<'a>(values: &'a [String], kernel: &str, parameters: &[Parameter]) -> Result<Vec<&'a str>> {
    let declaration =
        format!("`{kernel}({})`", parameters.iter().map(Parameter::to_string).collect::<Vec<_>>().join(", "));
    let (mut places, mut unnamed) = (vec![None; parameters.len()], Vec::new());
    for value in values {
        let named = value
            .split_once('=')
            .map(|(name, text)| (name, parameters.iter().position(|known| known.name == name), text));
        match named {
            Some((name, Some(index), text)) => {
                ensure!(places[index].replace(text).is_none(), "`{name}` is given twice")
            }
            Some((name, None, _)) if !Path::new(value).exists() => bail!("{declaration} has no parameter `{name}`"),
            _ => unnamed.push(value.as_str()),
        }
    }
    let mut unnamed = unnamed.into_iter();
    let mut fill = |(place, parameter): (Option<&'a str>, &Parameter)| {
        place.or_else(|| unnamed.next()).ok_or_else(|| anyhow!("{declaration} needs a value for `{}`", parameter.name))
    };
    let texts = places.into_iter().zip(parameters).map(&mut fill).collect::<Result<_>>()?;
    unnamed.next().map_or(Ok(texts), |extra| Err(anyhow!("{declaration} has no parameter left for `{extra}`")))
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

fn bind(kernel: &Kernel, index: usize, text: &str, context: &Context, device: &Device) -> Result<Bound> {
    let item = Item::new(kernel.element_layout(index, device)?);
    match kernel.parameters().unwrap_or_default()[index].kind {
        ParameterKind::Value => Ok(Bound::Value(Array::parse_one(text, item)?.device_bytes().into_owned())),
        ParameterKind::Local => {
            let count: usize =
                text.trim().parse().ok().with_context(|| format!("`{text}` is not a number of items"))?;
            let (bytes, limit) = (count.saturating_mul(item.device_size()), device.local_mem_size()?);
            ensure!(bytes as u64 <= limit, "{count} items exceed the device's {limit} bytes of local memory");
            Ok(Bound::Local { bytes })
        }
        ParameterKind::Global | ParameterKind::Constant => {
            let array = Array::parse(text, item, device.max_mem_alloc_size()?)?;
            let buffer = Buffer::from_slice(context, &array.device_bytes())?;
            Ok(Bound::Buffer { array, buffer })
        }
        ParameterKind::Image | ParameterKind::Sampler => bail!("images and samplers can be passed only from a program"),
    }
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
    fn argument(bound: &mut Bound) -> Box<dyn Argument + '_> {
        match bound {
            Bound::Value(bytes) => Box::new(Bytes(bytes.clone())),
            Bound::Local { bytes } => Box::new(Untyped(Local::<u8>::new(*bytes))),
            Bound::Buffer { buffer, .. } => Box::new(Untyped(buffer)),
        }
    }
    let launch = kernel.with(bound.iter_mut().map(argument).collect::<Vec<_>>());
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
