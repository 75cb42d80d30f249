//! Permissions, drafts and the journal: nothing changes beyond policy, and no byte is lost.

mod applying;
mod concurrent_saves;
mod confinement;
mod drafting;
mod merging;
mod privacy;
mod rig;
mod rules;
mod undoing;
