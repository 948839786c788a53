//! An argument's data on the host, and its forms on the command line.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clforge::ElementLayout;

use super::npy;
use super::scalar::Scalar;

/// What a parameter holds or points to. A struct is so many bytes, and so is `void`.
#[derive(Clone, Copy)]
pub struct Item {
    pub scalar: Scalar,
    pub lanes: usize,
    pub is_number: bool,
}

impl Item {
    pub fn new(layout: Option<ElementLayout>) -> Self {
        let number = layout.and_then(|layout| layout.number).and_then(|number| {
            let name = number.name.trim_end_matches(|character: char| character.is_ascii_digit());
            let lanes = number.name[name.len()..].parse().unwrap_or(1);
            Some(Self { scalar: Scalar::find(|scalar| scalar.ty.name == name)?, lanes, is_number: true })
        });
        number.unwrap_or(Self {
            scalar: Scalar::BYTE,
            lanes: layout.map_or(1, |layout| layout.size.max(1)),
            is_number: false,
        })
    }

    pub fn size(self) -> usize {
        self.lanes * self.scalar.ty.size
    }

    /// A vector of three takes the room of four.
    pub fn device_size(self) -> usize {
        if self.is_number { self.size().next_power_of_two() } else { self.size() }
    }
}

/// Items in row-major order, without padding.
pub struct Array {
    pub item: Item,
    /// As NumPy has it, so that it counts scalars.
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

/// How many items are printed at each end of a long buffer.
const EDGE: usize = 8;

pub fn parse_shape(text: &str) -> Result<Vec<usize>> {
    let sizes: Result<_, _> = text.split(['x', ',']).map(|size| size.trim().parse()).collect();
    sizes.ok().with_context(|| format!("`{text}` is not a size such as 1024 or 64x32"))
}

impl Array {
    /// A buffer's contents. `limit` is the most bytes that the device can hold.
    pub fn parse(text: &str, item: Item, limit: u64) -> Result<Self> {
        match text.split_once(':') {
            Some((kind @ ("zeros" | "range" | "random"), shape)) => {
                Self::generate(kind, parse_shape(shape)?, item, limit)
            }
            _ if text.to_lowercase().ends_with(".npy") => npy::read(Path::new(text), item),
            _ => Self::from_list(text, item),
        }
    }

    /// A scalar, vector or struct. One number fills a vector.
    pub fn parse_one(text: &str, item: Item) -> Result<Self> {
        let array = match (item.scalar.parse)(text) {
            Ok(lane) if item.is_number => Self { item, shape: vec![item.lanes], bytes: lane.repeat(item.lanes) },
            _ => Self::parse(text, item, item.device_size() as u64)?,
        };
        ensure!(array.len() == 1, "`{text}` has {} items, and the parameter takes one", array.len());
        Ok(array)
    }

    fn from_list(text: &str, item: Item) -> Result<Self> {
        ensure!(item.is_number, "a struct or `void` takes a .npy file or zeros:COUNT");
        let list = text.trim().trim_start_matches('[').trim_end_matches(']').trim_end().trim_end_matches(',');
        let numbers = list.split(',').map(item.scalar.parse).collect::<Result<Vec<_>>>()?;
        ensure!(
            numbers.len().is_multiple_of(item.lanes),
            "{} numbers do not make whole vectors of {}",
            numbers.len(),
            item.lanes
        );
        Ok(Self::of_items(item, vec![numbers.len() / item.lanes], numbers.concat()))
    }

    fn generate(kind: &str, shape: Vec<usize>, item: Item, limit: u64) -> Result<Self> {
        let size = shape
            .iter()
            .try_fold(item.device_size(), |size, &count| size.checked_mul(count))
            .filter(|&size| size as u64 <= limit);
        let count = size.with_context(|| format!("that is more than the limit of {limit} bytes"))? / item.device_size()
            * item.lanes;
        let (mut bytes, mut random) = (Vec::new(), fastrand::Rng::with_seed(count as u64));
        bytes.try_reserve_exact(count * item.scalar.ty.size)?;
        match kind {
            "zeros" => bytes.resize(count * item.scalar.ty.size, 0),
            _ if !item.is_number => bail!("a struct or `void` takes a .npy file or zeros:COUNT"),
            "range" => (0..count).for_each(|index| (item.scalar.push)(&mut bytes, index as f64)),
            _ => (0..count).for_each(|_| (item.scalar.push)(&mut bytes, random.f64() * item.scalar.random_limit)),
        }
        Ok(Self::of_items(item, shape, bytes))
    }

    /// `shape` counts items.
    pub fn of_items(item: Item, mut shape: Vec<usize>, bytes: Vec<u8>) -> Self {
        shape.extend(Some(item.lanes).filter(|&lanes| lanes > 1));
        Self { item, shape, bytes }
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.item.size()
    }

    pub fn device_bytes(&self) -> Cow<'_, [u8]> {
        match self.item.device_size() - self.item.size() {
            0 => Cow::Borrowed(&self.bytes),
            gap => self
                .bytes
                .chunks(self.item.size())
                .flat_map(|item| item.iter().copied().chain(std::iter::repeat_n(0, gap)))
                .collect(),
        }
    }

    pub fn set_device_bytes(&mut self, bytes: Vec<u8>) {
        let (size, step) = (self.item.size(), self.item.device_size());
        self.bytes =
            if size == step { bytes } else { bytes.chunks(step).flat_map(|item| &item[..size]).copied().collect() };
    }

    pub fn show(&self, in_full: bool) -> String {
        let Item { scalar, lanes, .. } = self.item;
        let show = |item: &[u8]| {
            let lanes_shown = item.chunks(scalar.ty.size).map(scalar.show).collect::<Vec<_>>().join(", ");
            if lanes == 1 { lanes_shown } else { format!("({lanes_shown})") }
        };
        let (items, len) = (self.bytes.chunks(self.item.size()), self.len());
        if in_full || len <= 4 * EDGE {
            return format!("[{}]", items.map(show).collect::<Vec<_>>().join(", "));
        }
        let [head, tail] =
            [0, len - EDGE].map(|start| items.clone().skip(start).take(EDGE).map(show).collect::<Vec<_>>().join(", "));
        format!("[{head}, ... {} more ..., {tail}]", len - 2 * EDGE)
    }
}
