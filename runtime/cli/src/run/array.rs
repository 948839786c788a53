//! An argument's data on the host, and its forms on the command line.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value as Json;

use super::item::Item;
use super::{literal, npy, png};

/// Items in row-major order, laid out as on the device.
#[derive(Clone)]
pub struct Array {
    pub item: Item,
    /// Counts items, with the slowest axis first.
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
    /// That of the `.npy` file that it came from, so that it is saved alike.
    pub header: Option<npy::Header>,
}

/// How many items are printed at each end of a long buffer.
const EDGE: usize = 8;

pub fn parse_shape(text: &str) -> Result<Vec<usize>> {
    let sizes: Result<_, _> = text.split(['x', ',']).map(|size| size.trim().parse()).collect();
    sizes.ok().with_context(|| format!("`{text}` is not a size such as 1024 or 64x32"))
}

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

impl Array {
    /// A buffer's contents. `limit` is the most bytes that the device can hold.
    pub fn parse(text: &str, item: Item, limit: u64) -> Result<Self> {
        let read = |decode: &dyn Fn(&[u8]) -> Result<Self>| {
            std::fs::read(text).map_err(Into::into).and_then(|file| decode(&file)).with_context(|| text.to_owned())
        };
        match text.split_once(':') {
            Some((kind @ ("zeros" | "range" | "random"), shape)) => {
                Self::generate(kind, parse_shape(shape)?, item, limit)
            }
            _ if has_extension(Path::new(text), "npy") => read(&|file| npy::decode(file, item.clone())),
            _ if has_extension(Path::new(text), "png") => read(&|file| png::decode(file, item.clone(), limit)),
            _ if item == Item::Void => bail!("`void` takes a .npy file or zeros:BYTES"),
            _ => literal::items(text, &item).map(|bytes| Self::new(vec![bytes.len() / item.size()], item, bytes)),
        }
    }

    /// A scalar, vector or struct. One number fills a vector.
    pub fn parse_one(text: &str, item: Item) -> Result<Self> {
        let limit = item.size() as u64;
        let array = match item {
            Item::Number { scalar, lanes } if (scalar.parse)(text).is_ok() => {
                Self::parse(&vec![text; lanes].join(","), item, limit)
            }
            _ => Self::parse(text, item, limit),
        }?;
        ensure!(array.len() == 1, "`{text}` has {} items, and the parameter takes one", array.len());
        Ok(array)
    }

    pub fn new(shape: Vec<usize>, item: Item, bytes: Vec<u8>) -> Self {
        assert_eq!(shape.iter().product::<usize>() * item.size(), bytes.len(), "the bytes are the shape's items");
        Self { item, shape, bytes, header: None }
    }

    pub fn zeros(shape: Vec<usize>, item: Item, limit: u64) -> Result<Self> {
        let size = shape.iter().try_fold(item.size(), |size, &count| size.checked_mul(count));
        let size = size.filter(|&size| size as u64 <= limit);
        let (size, mut bytes) =
            (size.with_context(|| format!("that is more than the limit of {limit} bytes"))?, Vec::new());
        bytes.try_reserve_exact(size)?;
        bytes.resize(size, 0);
        Ok(Self::new(shape, item, bytes))
    }

    fn generate(kind: &str, shape: Vec<usize>, item: Item, limit: u64) -> Result<Self> {
        ensure!(
            kind == "zeros" || !matches!(item, Item::Bytes(_) | Item::Void),
            "only zeros: suits bytes of no known type"
        );
        let (leaves, size) = (item.leaves(), item.size());
        let mut array = Self::zeros(shape, item, limit)?;
        let (mut random, mut index) = (fastrand::Rng::with_seed((array.len() * leaves.len()) as u64), 0.0);
        for place in array.bytes.chunks_mut(size).take_while(|_| kind != "zeros") {
            for leaf in &leaves {
                let value = if kind == "range" { index } else { random.f64() * leaf.scalar.random_limit };
                (leaf.scalar.set)(leaf.of_mut(place), value);
                index += 1.0;
            }
        }
        Ok(array)
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.item.size()
    }

    pub fn items(&self) -> std::slice::Chunks<'_, u8> {
        self.bytes.chunks(self.item.size())
    }

    /// The file that `path` names by its extension: PNG, or else NumPy's.
    pub fn encode(&self, path: &Path) -> Result<Vec<u8>> {
        let encoded = if has_extension(path, "png") { png::encode(self) } else { npy::encode(self) };
        encoded.with_context(|| path.display().to_string())
    }

    pub fn show(&self, in_full: bool) -> String {
        let show = |start, count| {
            self.items().skip(start).take(count).map(|item| self.item.show(item)).collect::<Vec<_>>().join(", ")
        };
        match self.len() {
            len if in_full || len <= 4 * EDGE => format!("[{}]", show(0, len)),
            len => format!("[{}, ... {} more ..., {}]", show(0, EDGE), len - 2 * EDGE, show(len - EDGE, EDGE)),
        }
    }

    pub fn to_json(&self) -> Json {
        self.items().map(|item| self.item.to_json(item)).collect()
    }
}
