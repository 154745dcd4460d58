//! Checks the std port's topology against the older of Windows' two calls for it.
#![cfg(windows)]

use threadbare::{
    CoreSet,
    thread::{self, topology},
};
use windows_sys::Win32::System::SystemInformation::{
    self as win, SYSTEM_LOGICAL_PROCESSOR_INFORMATION as Record,
};

threadbare::port!(threadbare_std::Std);

#[test]
fn siblings_and_caches_are_those_that_windows_lists() {
    let mut records = vec![Record::default(); 4096];
    let mut bytes = size_of_val(&records[..]) as u32;
    // SAFETY: the buffer has the length given.
    assert!(unsafe { win::GetLogicalProcessorInformation(records.as_mut_ptr(), &mut bytes) } != 0);
    records.truncate(bytes as usize / size_of::<Record>());

    let level = |record: &Record| match record.Relationship {
        // SAFETY: a cache's record holds this field.
        win::RelationCache => Some(unsafe { record.Anonymous.Cache.Level }),
        _ => None,
    };
    for core in thread::cores().iter() {
        let shared = |is_wanted: &dyn Fn(&Record) -> bool| {
            let wanted = records.iter().filter(|it| is_wanted(it));
            wanted
                .map(|it| CoreSet::from_mask(it.ProcessorMask as u64))
                .find(|it| it.contains(core))
        };
        let info = topology::core_info(core).unwrap();
        assert_eq!(
            Some(info.siblings),
            shared(&|it| it.Relationship == win::RelationProcessorCore)
        );
        let caches = [2, 3].map(|wanted| shared(&|it| level(it) == Some(wanted)));
        assert_eq!([info.l2, info.l3], caches.map(|it| it.unwrap_or(CoreSet::one(core))));
    }
}
