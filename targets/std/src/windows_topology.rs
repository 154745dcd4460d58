//! The cores' speeds, siblings and caches on Windows, within the calling thread's processor group.

use std::{iter, mem::offset_of};

use threadbare_platform::{CoreInfo, CoreSet};
use windows_sys::Win32::System::{
    SystemInformation::{
        self as win, CACHE_RELATIONSHIP as Cache, GROUP_AFFINITY as Group,
        PROCESSOR_RELATIONSHIP as Processor, SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX as Record,
    },
    Threading::{GetCurrentThread, GetThreadGroupAffinity},
};

pub fn core_info(core: usize) -> CoreInfo {
    let mut own = Group::default();
    // SAFETY: `own` can be written. If the call fails, the group is 0.
    unsafe { GetThreadGroupAffinity(GetCurrentThread(), &mut own) };
    let shared =
        |body: &[u8], masks| cores_in(body, masks, own.Group).filter(|it| it.contains(core));

    let mut info = CoreInfo::alone(core);
    for body in bodies(&query(win::RelationProcessorCore)) {
        if let Some(siblings) = shared(body, offset_of!(Processor, GroupMask)) {
            (info.speed, info.siblings) =
                (body[offset_of!(Processor, EfficiencyClass)].into(), siblings);
        }
    }
    for body in bodies(&query(win::RelationCache)) {
        let Some(cores) = shared(body, offset_of!(Cache, Anonymous)) else { continue };
        match body[offset_of!(Cache, Level)] {
            2 => info.l2 = cores,
            3 => info.l3 = cores,
            _ => {}
        }
    }
    info
}

/// The records of one kind, or none if Windows refuses. They vary in length, and may be shorter than
/// a `Record`, so they are read as bytes.
fn query(relation: win::LOGICAL_PROCESSOR_RELATIONSHIP) -> Vec<u8> {
    let mut words = Vec::<u64>::new();
    loop {
        let room = size_of_val(&words[..]) as u32;
        let mut length = room;
        // SAFETY: the buffer has the length given, and a record's alignment.
        let is_filled = unsafe {
            win::GetLogicalProcessorInformationEx(relation, words.as_mut_ptr().cast(), &mut length)
        } != 0;
        if is_filled {
            return words
                .iter()
                .flat_map(|word| word.to_ne_bytes())
                .take(length as usize)
                .collect();
        } else if length <= room {
            return Vec::new();
        }
        words.resize((length as usize).div_ceil(size_of::<u64>()), 0);
    }
}

/// Each record without its header.
fn bodies(mut records: &[u8]) -> impl Iterator<Item = &[u8]> {
    iter::from_fn(move || {
        let size = u32::from_ne_bytes(field(records, offset_of!(Record, Size))?);
        let record = records.split_off(..size as usize)?;
        record.get(offset_of!(Record, Anonymous)..)
    })
}

/// The cores of `group` in a record's list of masks, which starts at `masks` and ends with the record.
fn cores_in(body: &[u8], masks: usize, group: u16) -> Option<CoreSet> {
    let mut masks = body.get(masks..)?.chunks_exact(size_of::<Group>());
    let mask =
        masks.find(|mask| field(mask, offset_of!(Group, Group)) == Some(group.to_ne_bytes()))?;
    Some(CoreSet::from_mask(usize::from_ne_bytes(field(mask, offset_of!(Group, Mask))?) as u64))
}

fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}
