//! POSIX access lists, as Linux keeps them in an extended attribute.

use std::fs::File;

use rustix::fs::{Gid, Uid, XattrFlags};

use super::ownership::MAX_ATTRIBUTE_BYTES;

const ATTRIBUTE: &str = "system.posix_acl_access";
const VERSION: [u8; 4] = 2u32.to_le_bytes();

const OWNER: u16 = 0x01;
const NAMED_USER: u16 = 0x02;
const GROUP: u16 = 0x04;
const NAMED_GROUP: u16 = 0x08;
const OTHERS: u16 = 0x20;
const NO_ID: u32 = u32::MAX;

/// The rights of each tag and id, in the order that the kernel demands.
type AccessList = std::collections::BTreeMap<(u16, u32), u16>;

pub(super) fn of(file: &File) -> Option<AccessList> {
    let mut bytes = vec![0; MAX_ATTRIBUTE_BYTES];
    let length = rustix::fs::fgetxattr(file, ATTRIBUTE, &mut bytes[..]).ok()?;
    let (entries, _) = bytes[..length].strip_prefix(&VERSION)?.as_chunks::<8>();
    let entries = entries.iter().map(|&[t0, t1, r0, r1, id @ ..]| {
        let whom = (u16::from_le_bytes([t0, t1]), u32::from_le_bytes(id));
        (whom, u16::from_le_bytes([r0, r1]))
    });
    Some(entries.collect())
}

/// Gives `file` the list, in which an owner and a group that it has lost keep their rights by name.
pub(super) fn set(file: &File, mut list: AccessList, owner: Uid, group: Option<Gid>) -> bool {
    let [owners, groups, others] =
        [OWNER, GROUP, OTHERS].map(|tag| list.get(&(tag, NO_ID)).copied().unwrap_or(0));
    list.insert((NAMED_USER, owner.as_raw()), owners);
    if let Some(group) = group {
        *list.entry((NAMED_GROUP, group.as_raw())).or_default() |= groups;
        list.insert((GROUP, NO_ID), others);
    }
    let mut bytes = VERSION.to_vec();
    for ((tag, id), rights) in list {
        bytes.extend(tag.to_le_bytes());
        bytes.extend(rights.to_le_bytes());
        bytes.extend(id.to_le_bytes());
    }
    rustix::fs::fsetxattr(file, ATTRIBUTE, &bytes, XattrFlags::empty()).is_ok()
}
