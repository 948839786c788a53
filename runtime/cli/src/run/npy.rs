//! NumPy's files.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use super::array::{Array, Item};
use super::scalar::Scalar;

pub fn read(path: &Path, item: Item) -> Result<Array> {
    let decoded = std::fs::read(path).map_err(Into::into).and_then(|file| decode(&file, item));
    decoded.with_context(|| path.display().to_string())
}

pub fn encode(array: &Array) -> Result<Vec<u8>> {
    Ok((array.item.scalar.encode)(&array.bytes, &array.shape.iter().map(|&size| size as u64).collect::<Vec<_>>())?)
}

fn decode(mut file: &[u8], item: Item) -> Result<Array> {
    let header = NpyHeader::from_reader(&mut file).context("this is not a .npy file")?;
    let (dtype, shape): (_, Vec<_>) = (header.dtype(), header.shape().iter().map(|&size| size as usize).collect());
    let width = dtype.num_bytes().filter(|&width| width > 0).context("it holds Python objects, or nothing")?;
    let size = shape.iter().try_fold(width, |size, &count| size.checked_mul(count));
    let data = size.and_then(|size| file.get(..size)).context("it is shorter than its header says")?;
    let mut bytes = if header.order() == Order::Fortran { to_row_major(data, &shape, width) } else { data.to_vec() };
    match &dtype {
        DType::Plain(plain) if is_foreign(plain) => bytes.chunks_mut(width).for_each(<[u8]>::reverse),
        _ => ensure!(!has_foreign_field(&dtype), "its fields have another machine's byte order"),
    }

    if !item.is_number {
        let fits = if matches!(dtype, DType::Record(_)) && item.lanes > 1 {
            width == item.lanes
        } else {
            bytes.len().is_multiple_of(item.lanes)
        };
        ensure!(
            fits,
            "its items take {width} bytes, and the kernel's take {}; a dtype needs the struct's padding",
            item.lanes
        );
        return Ok(Array::of_items(item, vec![bytes.len() / item.lanes], bytes));
    }
    let found = match &dtype {
        DType::Plain(plain) if plain.type_char() == TypeChar::Bool => Some(Scalar::BYTE),
        DType::Plain(plain) => Scalar::find(|scalar| {
            matches!((scalar.dtype)(), DType::Plain(own) if own.type_char() == plain.type_char())
                && scalar.ty.size == width
        }),
        _ => None,
    };
    if found.is_none_or(|found| found.ty != item.scalar.ty) {
        let (found, wanted) =
            (found.map_or_else(|| dtype.descr(), |found| found.dtype_name.to_owned()), item.scalar.dtype_name);
        bail!("it holds {found}, and the kernel takes {wanted}; save it with .astype(numpy.{wanted})");
    }
    let last = shape.last().copied().unwrap_or(1);
    ensure!(
        last.is_multiple_of(item.lanes),
        "its last dimension, {last}, does not make whole vectors of {}",
        item.lanes
    );
    Ok(Array { item, shape, bytes })
}

fn is_foreign(plain: &TypeStr) -> bool {
    ![Endianness::of_machine(), Endianness::Irrelevant].contains(&plain.endianness())
}

fn has_foreign_field(dtype: &DType) -> bool {
    match dtype {
        DType::Plain(plain) => is_foreign(plain),
        DType::Array(_, item) => has_foreign_field(item),
        DType::Record(fields) => fields.iter().any(|field| has_foreign_field(&field.dtype)),
    }
}

/// NumPy saves a transposed array with its first index running fastest.
fn to_row_major(data: &[u8], shape: &[usize], width: usize) -> Vec<u8> {
    let item = |mut index: usize| {
        let mut place = 0;
        for &size in shape.iter().rev() {
            (place, index) = (place * size + index % size, index / size);
        }
        &data[place * width..][..width]
    };
    (0..data.len() / width).flat_map(item).copied().collect()
}
