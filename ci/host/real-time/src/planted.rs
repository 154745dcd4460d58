//! Shows that the check of each column can fail, in both directions.

use std::hint::{black_box, spin_loop};

use crate::{
    check::{self, Body},
    table::{COLUMNS, Cell, Fact, Row},
};

fn row(cell: fn() -> Cell) -> Row {
    Row { call: "planted", cells: COLUMNS.map(|_| cell()) }
}

pub fn each_fault_fails_its_own_column() {
    let faults: [Body; 5] = [
        |check, _| check.at_once(|| drop(black_box(Box::new(0)))),
        |check, cx| _ = check.at_once(|| cx.name()),
        |check, _| check.at_once(spin_loop),
        |check, _| check.at_once(std::thread::yield_now),
        |check, _| _ = check.at_once(std::os::unix::process::parent_id),
    ];
    for (heading, fault) in COLUMNS.into_iter().zip(faults) {
        let found = check::run(row(|| Cell::If(Vec::new())), fault);
        assert!(!found.is_empty(), "{heading}: nothing was found");
        assert!(found.iter().all(|it| it.starts_with(heading)), "{heading}: {found:#?}");
    }
}

pub fn a_promised_effect_must_be_seen() {
    let cells: [fn() -> Cell; 3] =
        [|| Cell::Yes, || Cell::If(vec![Fact::Owns]), || Cell::If(vec![Fact::Wakes])];
    for cell in cells {
        let found = check::run(row(cell), |check, _| check.observe(&[Fact::Owns], || ()));
        for heading in COLUMNS {
            assert!(found.iter().any(|it| it.starts_with(heading)), "{heading}: {:?}", cell());
        }
    }
}
