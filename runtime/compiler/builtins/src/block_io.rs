//! The block reads and writes of `cl_intel_subgroups`: a sub-group moves rows of neighbouring elements.

use std::mem::offset_of;

use clforge_abi::image::ImageDescriptor;
use clforge_ir::mangling::{Param, lane_count};
use clforge_ir::{Access, Space, Type};

use super::call::{Argument, Call, Results};
use super::expr::Expr;
use super::pixel::Pixels;
use super::work_item::{max_sub_group_size, sub_group_local_id};

const ELEMENTS: [(&str, Type); 5] =
    [("_uc", Type::I8), ("_us", Type::I16), ("_ui", Type::I32), ("_ul", Type::I64), ("", Type::I32)];

/// An image's rows are bounded in units of this many bytes, whatever its format.
const WORD: i64 = 4;

pub fn emit<'e>(call: &Call<'e>) -> Results<'e> {
    let name = call.name.strip_prefix("intel_sub_group_block_")?;
    let (writes, suffix) =
        name.strip_prefix("write").map_or((false, name.strip_prefix("read")), |rest| (true, Some(rest)));
    let (ty, rows) = ELEMENTS.iter().find_map(|&(code, ty)| Some((ty, lane_count(suffix?.strip_prefix(code)?)?)))?;
    let (place, data) = call.args.split_at_checked(call.args.len().checked_sub(writes.into())?)?;
    let data = match data {
        [data] => data.number().filter(|shape| shape.ty == ty && shape.lanes == rows).map(|_| &data.lanes[..])?,
        _ => &[],
    };
    let (e, rows) = (call.emitter, 0..rows as i64);
    let lane = sub_group_local_id(e);
    match place {
        [pointer] => {
            let (pointer, stride) = (pointer.pointer()?, max_sub_group_size(e));
            let addresses = rows.map(|row| pointer.address.index(lane + stride * row, ty.bytes()));
            if !writes {
                return Some(addresses.map(|address| address.load(pointer.space, ty)).collect());
            }
            addresses.zip(data).for_each(|(address, &value)| address.store(pointer.space, value));
        }
        [image, coordinates] => {
            let (image, [x, y]) = (Bytes::new(image)?, coordinates.vector(Type::I32)?);
            let x = x.to(Type::I64) + lane.to(Type::I64) * ty.bytes() as i64;
            if !writes {
                return Some(rows.map(|row| image.read(x, y + row, ty)).collect());
            }
            rows.zip(data).for_each(|(row, &value)| image.write(x, y + row, value));
        }
        _ => return None,
    }
    Some(Vec::new())
}

/// A 2D image as rows of bytes.
struct Bytes<'e> {
    start: Expr<'e>,
    pitch: Expr<'e>,
    /// The bytes of a row that may be touched.
    width: Expr<'e>,
    height: Expr<'e>,
}

impl<'e> Bytes<'e> {
    const ACCESS: Access = Access { space: Space::Global, volatile: false, align: 1 };

    fn new(image: &Argument<'e>) -> Option<Self> {
        matches!(image.param, Param::Named("ocl_image2d_ro" | "ocl_image2d_wo" | "ocl_image2d_rw")).then_some(())?;
        let pixels = Pixels::new(image.lanes[0]);
        let pitch = pixels.field(offset_of!(ImageDescriptor, row_pitch), Type::I64);
        Some(Self {
            start: pixels.field(offset_of!(ImageDescriptor, data), Type::PTR),
            pitch,
            width: (pixels.field(offset_of!(ImageDescriptor, width), Type::I32).to(Type::I64) * WORD).min(pitch),
            height: pixels.field(offset_of!(ImageDescriptor, height), Type::I32),
        })
    }

    fn address(&self, x: Expr<'e>, y: Expr<'e>) -> Expr<'e> {
        self.start.index(y.to(Type::I64) * self.pitch + x, 1)
    }

    /// Beyond the image, each word repeats the nearest one within it.
    fn read(&self, x: Expr<'e>, y: Expr<'e>, ty: Type) -> Expr<'e> {
        if ty == Type::I64 {
            let [low, high] = [0, WORD].map(|offset| self.read(x + offset, y, Type::I32).unsigned().to(ty));
            return low | high << 32;
        }
        let size = ty.bytes() as i64;
        let (last, in_word) = (self.width - size, x & (WORD - size));
        let x = x.unless(x.lt(0), in_word).unless(x.gt(last), self.width - WORD + in_word).max(0);
        let load = || [self.address(x, y.clamp(0, self.height - 1)).load(Self::ACCESS, ty)];
        x.emitter.if_else(last.ge(0), load, || [x.emitter.int(ty, 0)])[0]
    }

    /// Beyond the image, nothing is written.
    fn write(&self, x: Expr<'e>, y: Expr<'e>, value: Expr<'e>) {
        if value.ty == Type::I64 {
            self.write(x, y, value.to(Type::I32));
            return self.write(x + WORD, y, (value >> 32).to(Type::I32));
        }
        let is_inside = x.ge(0) & x.le(self.width - value.ty.bytes() as i64) & y.ge(0) & y.lt(self.height);
        x.emitter.if_then(is_inside, || self.address(x, y).store(Self::ACCESS, value));
    }
}
