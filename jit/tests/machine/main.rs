//! The bare machine, on hand-assembled code, in both tiers.

mod blueprints;
mod contexts;
mod memory;
mod rig;
mod verifier;
