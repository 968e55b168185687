//! The simulated devices, through their public interfaces.

#[cfg(feature = "fleet")]
mod fleet;
