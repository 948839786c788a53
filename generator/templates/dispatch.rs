impl cl_icd_dispatch {
    /// A table with every slot null.
    // SAFETY: each field is a pointer or an optional function, for which zero is null.
    pub const EMPTY: Self = unsafe { core::mem::zeroed() };
}
