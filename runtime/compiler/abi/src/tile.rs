//! The work-items that compiled code runs at once, and the order in which it walks through a work-group.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The work-items that run together: rows of vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tile {
    pub walk: Walk,
    /// Work-items in a vector: a power of two.
    pub lanes: u16,
    /// Vectors in a row: a power of two.
    pub columns: u16,
    pub rows: u16,
    /// Whether to assume that a tile lies clear of the borders that the kernel tests for. Guards check that, and fall
    /// back on general code.
    pub speculate: bool,
}

/// The order in which a work-group's items are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Walk {
    /// Lanes go along this dimension.
    Along(u8),
    /// Lanes go by local linear id.
    Linear,
    /// Lanes go along dimension 0, and one tile is the whole work-group. Its barriers then need no code.
    WholeGroup,
}

impl Walk {
    /// The dimension of each axis: that of the lanes, that of the rows, and the last.
    pub fn dimensions(self) -> [usize; 3] {
        match self {
            Self::Along(1) => [1, 0, 2],
            Self::Along(2) => [2, 1, 0],
            _ => [0, 1, 2],
        }
    }

    /// A work-group's length along each axis.
    pub fn extents(self, size: [u64; 3]) -> [u64; 3] {
        if self == Self::Linear {
            [size.iter().product(), 1, 1]
        } else {
            self.dimensions().map(|dimension| size[dimension])
        }
    }
}

impl Tile {
    pub const SCALAR: Self = Self { walk: Walk::Along(0), lanes: 1, columns: 1, rows: 1, speculate: false };

    /// The columns and rows of vectors that a tile may have.
    pub const SHAPES: [(u16, u16); 12] =
        [(1, 1), (2, 1), (1, 2), (4, 1), (2, 2), (1, 4), (8, 1), (4, 2), (2, 4), (1, 8), (4, 4), (2, 8)];

    /// The vectors in it.
    pub fn parts(self) -> usize {
        usize::from(self.columns * self.rows)
    }

    /// The work-items in a row.
    pub fn width(self) -> u64 {
        u64::from(self.lanes * self.columns)
    }

    /// One of its vectors, as the general code runs it.
    pub fn single(self) -> Self {
        Self { columns: 1, rows: 1, speculate: false, ..self }
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.walk {
            Walk::Along(dimension) => write!(f, "width {} along dimension {dimension}", self.lanes)?,
            Walk::WholeGroup => write!(f, "width {} over the whole work-group", self.lanes)?,
            Walk::Linear => write!(f, "width {} by local linear id", self.lanes)?,
        }
        if self.parts() > 1 {
            write!(f, ", {} x {} vectors at a time", self.columns, self.rows)?;
        }
        if self.speculate { f.write_str(", with guards") } else { Ok(()) }
    }
}
