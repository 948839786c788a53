//! NumPy's files.

use anyhow::{Context, Result, ensure};
pub use ndarray_npy::npy::header::Header;
use ndarray_npy::npy::header::Layout;

use super::array::Array;
use super::conversion::Conversion;
use super::dtype::{self, Dtype};
use super::item::Item;

pub fn decode(mut file: &[u8], item: Item) -> Result<Array> {
    let header = Header::from_reader(&mut file).context("this is not a .npy file")?;
    let (dtype, shape) = (Dtype::parse(&header.type_descriptor)?, &header.shape);
    ensure!(dtype.size() > 0, "its items have no bytes");
    let size = shape.iter().try_fold(dtype.size(), |size, &count| size.checked_mul(count));
    let data = size.and_then(|size| file.get(..size)).context("it is shorter than its header says")?;
    let mut data = if header.layout.is_fortran() { to_row_major(data, shape, dtype.size()) } else { data.to_vec() };
    if item == Item::Void {
        let foreign: Vec<_> = dtype.leaves().into_iter().filter(|leaf| leaf.2).collect();
        for element in data.chunks_mut(dtype.size()) {
            foreign.iter().for_each(|&(offset, scalar, _)| element[offset..][..scalar.size()].reverse());
        }
        return Ok(Array::new(vec![data.len()], item, data));
    }

    let Conversion { file_size, moves } = conversion(&header, &dtype, &item)?;
    ensure!(
        data.len().is_multiple_of(file_size),
        "its {} bytes are no whole number of items of {file_size}",
        data.len()
    );
    let mut array = Array::zeros(item_shape(shape, file_size / dtype.size()), item, u64::MAX)?;
    for (from, to) in data.chunks(file_size).zip(array.bytes.chunks_mut(array.item.size())) {
        moves.iter().for_each(|step| step.copy(&from[step.file..], &mut to[step.device..]));
    }
    // A kernel may write other bytes than 0 and 1.
    let is_bool = header.type_descriptor.as_string().is_some_and(|descr| descr.ends_with("b1"));
    let type_descriptor = if is_bool { dtype::describe(&Item::Void).0 } else { header.type_descriptor };
    Ok(Array { header: Some(Header { type_descriptor, layout: Layout::Standard, shape: header.shape }), ..array })
}

pub fn encode(array: &Array) -> Result<Vec<u8>> {
    let header = array.header.clone().unwrap_or_else(|| {
        let (type_descriptor, axes) = dtype::describe(&array.item);
        Header { type_descriptor, layout: Layout::Standard, shape: [&array.shape[..], &axes].concat() }
    });
    let dtype = Dtype::parse(&header.type_descriptor)?;
    let mut item = &array.item;
    // The axes of an array that is the item are among the file's.
    while let (Item::Array(inner, _), None) = (item, &array.header) {
        item = inner;
    }
    let (Conversion { file_size, moves }, mut file) = (conversion(&header, &dtype, item)?, header.to_bytes()?);
    for from in array.bytes.chunks(item.size()) {
        let start = file.len();
        file.resize(start + file_size, 0);
        moves.iter().for_each(|step| step.copy(&from[step.device..], &mut file[start + step.file..]));
    }
    Ok(file)
}

/// An item that is an array may take up several of the last axes.
fn conversion(header: &Header, dtype: &Dtype, item: &Item) -> Result<Conversion> {
    let axes = if matches!(item, Item::Array(..)) { dtype::describe(item).1.len() } else { 1 };
    Conversion::new(dtype, header.shape.iter().rev().take(axes).product(), item)
}

/// The shape in items, of which each takes `elements` from the last axes.
fn item_shape(shape: &[usize], elements: usize) -> Vec<usize> {
    let (mut shape, mut taken) = (shape.to_vec(), 1);
    while !usize::is_multiple_of(taken, elements) {
        taken *= shape.pop().expect("the file holds whole items");
    }
    shape.extend(Some(taken / elements).filter(|&rest| rest != 1 || shape.is_empty()));
    shape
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
