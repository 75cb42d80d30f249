//! Permissions, drafts and the journal: nothing changes beyond policy, and no byte is lost.

mod applying;
mod concurrent_saves;
mod confinement;
mod crashes;
mod custody;
mod drafting;
mod growth;
mod merging;
mod privacy;
mod private_links;
mod private_text;
mod random_runs;
pub mod rig;
mod rules;
mod sparing;
mod syncthing;
mod undoing;
