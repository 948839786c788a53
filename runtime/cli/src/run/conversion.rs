//! Pairs each scalar of a NumPy array with its place in a kernel's items, or says why the two do not agree.
//!
//! No value is ever converted or reinterpreted. Only byte order, the order of fields and padding may differ.

use anyhow::{Context, Result, bail, ensure};

use super::dtype::{self, Dtype};
use super::item::{Field, Item, Leaf};
use super::scalar::Scalar;

/// How the file's bytes for one item map to the device's.
pub struct Conversion {
    /// The bytes that an item takes in the file.
    pub file_size: usize,
    pub moves: Vec<Move>,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub file: usize,
    pub device: usize,
    pub size: usize,
    pub reverses: bool,
}

impl Conversion {
    /// `last` is the length of the array's last axis, along which several numbers may make one item.
    pub fn new(dtype: &Dtype, last: usize, item: &Item) -> Result<Self> {
        let (size, is_number) = (item.size(), matches!(item, Item::Number { .. }));
        let whole = Self { file_size: size, moves: vec![Move { file: 0, device: 0, size, reverses: false }] };
        match (dtype, item) {
            (&Dtype::Scalar { scalar, .. }, Item::Struct { .. } | Item::Bytes(_)) if scalar == Scalar::BYTE => {
                Ok(whole)
            }
            (&Dtype::Bytes(width), _) if (width == size || width == 1) && !is_number => Ok(whole),
            (_, Item::Bytes(_)) => bail!(
                "it holds {}, and the kernel's fields are not known; if the layouts agree, save it with .view(numpy.uint8)",
                dtype.name()
            ),
            (Dtype::Scalar { .. } | Dtype::Complex(_), _) => Self::of_numbers(dtype, last, item),
            _ => Ok(Self { file_size: dtype.size(), moves: pair(dtype, item)? }),
        }
    }

    fn of_numbers(dtype: &Dtype, last: usize, item: &Item) -> Result<Self> {
        let (found, leaves) = (dtype.leaves(), item.leaves());
        let (_, scalar, reverses) = found[0];
        if let Some(other) = leaves.iter().find(|leaf| leaf.scalar != scalar) {
            let wanted = other.scalar.dtype_name;
            let advice = match (dtype, other.scalar.kind, other.scalar.size()) {
                _ if leaves.iter().any(|leaf| leaf.scalar != other.scalar) => {
                    "save it as records with the struct's fields".into()
                }
                (Dtype::Complex(_), 'f', size @ 4..) => format!("save it with .astype(numpy.complex{})", 16 * size),
                (Dtype::Complex(_), ..) => "a complex number needs `float2` or `double2`".into(),
                _ => format!("save it with .astype(numpy.{wanted})"),
            };
            bail!("it holds {}, and the kernel takes {wanted}; {advice}", dtype.name());
        }
        // A complex number for `float *` would pass for two numbers.
        ensure!(
            leaves.len().is_multiple_of(found.len()),
            "it holds {}, and the kernel takes single numbers; a complex number needs `float2` or `double2`, or .view(numpy.{})",
            dtype.name(),
            scalar.dtype_name
        );
        let (count, size) = (last * found.len(), scalar.size());
        let is_plain = matches!(item, Item::Number { .. }) || leaves.len() * size == item.size();
        let is_packed = if is_plain { count.is_multiple_of(leaves.len()) } else { count == leaves.len() };
        let is_padded = !is_plain && count * size == item.size();
        ensure!(
            is_packed || is_padded,
            "its last dimension, {last}, does not make whole items of {} numbers",
            leaves.len()
        );
        let moves = leaves.iter().enumerate().map(|(index, leaf)| Move {
            file: if is_packed { index * size } else { leaf.offset },
            device: leaf.offset,
            size,
            reverses,
        });
        Ok(Self { file_size: if is_packed { leaves.len() * size } else { item.size() }, moves: moves.collect() })
    }
}

impl Move {
    pub fn copy(self, from: &[u8], to: &mut [u8]) {
        to[..self.size].copy_from_slice(&from[..self.size]);
        if self.reverses {
            to[..self.size].reverse();
        }
    }
}

fn shifted(moves: &[Move], file: usize, device: usize) -> impl Iterator<Item = Move> {
    moves.iter().map(move |step| Move { file: file + step.file, device: device + step.device, ..*step })
}

/// The moves for one element of the file that is one item.
fn pair(dtype: &Dtype, item: &Item) -> Result<Vec<Move>> {
    match (dtype, item) {
        (Dtype::Record { fields: found, .. }, Item::Struct { fields, .. }) => pair_fields(found, fields),
        (Dtype::Array(found, count), Item::Array(item, wanted)) if count == wanted => {
            let moves = pair(found, item)?;
            Ok((0..*count).flat_map(|index| shifted(&moves, index * found.size(), index * item.size())).collect())
        }
        (_, &Item::Bytes(size)) if dtype.size() == size && !dtype.leaves().iter().any(|leaf| leaf.2) => {
            Ok(vec![Move { file: 0, device: 0, size, reverses: false }])
        }
        _ => {
            let (mut found, wanted) = (dtype.leaves(), item.leaves());
            // PyOpenCL's vectors of three have a fourth field.
            if matches!(item, Item::Number { lanes: 3, .. }) && found.len() == 4 {
                found.pop();
            }
            let names = |scalars: &mut dyn Iterator<Item = Scalar>| {
                scalars.map(|it| it.dtype_name).collect::<Vec<_>>().join(", ")
            };
            let (held, taken) =
                (names(&mut found.iter().map(|leaf| leaf.1)), names(&mut wanted.iter().map(|leaf| leaf.scalar)));
            ensure!(held == taken, "it holds {held}, and the kernel takes {taken}");
            let step = |(&(file, scalar, reverses), leaf): (&(usize, Scalar, bool), &Leaf)| Move {
                file,
                device: leaf.offset,
                size: scalar.size(),
                reverses,
            };
            Ok(found.iter().zip(&wanted).map(step).collect())
        }
    }
}

/// Fields go by name. If no name is on both sides, they go in order.
fn pair_fields(found: &[dtype::Field], wanted: &[Field]) -> Result<Vec<Move>> {
    let is_padding = |name: &str| name.starts_with('_') || name.starts_with("pad");
    let named = |name: &str| found.iter().find(|field| field.name == name);
    let in_order = found.len() == wanted.len() && wanted.iter().all(|field| named(&field.name).is_none());
    let is_spare = |name: &str| !in_order && !is_padding(name) && wanted.iter().all(|field| field.name != name);
    if let Some(spare) = found.iter().find(|field| is_spare(&field.name)) {
        bail!("the kernel's struct has no field `{}`", spare.name);
    }
    let mut moves = Vec::new();
    for (index, Field { name, offset, item }) in wanted.iter().enumerate() {
        match if in_order { found.get(index) } else { named(name) } {
            Some(field) => {
                let inner = pair(&field.dtype, item).with_context(|| format!("field `{name}`"))?;
                moves.extend(shifted(&inner, field.offset, *offset));
            }
            None => ensure!(is_padding(name), "it has no field `{name}`"),
        }
    }
    Ok(moves)
}
