//! Saved states, sound and damaged.

use gridstride_plan::Tuner;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::simulation::{ITEMS, QUEUED, choice, position, reloaded, tuner};

fn after(launches: usize) -> Tuner {
    let mut tuner = tuner(6, 3);
    for _ in 0..launches {
        if let (choice, Some(ticket)) = tuner.next_launch() {
            tuner.record(ticket, [100.0, 99.0, 80.0, 140.0, 79.0, 81.0][position(choice)], ITEMS);
        }
    }
    tuner
}

#[test]
fn saving_keeps_every_result() {
    for launches in 0..=64 {
        let (saved, loaded) = (after(launches), reloaded(&after(launches)));
        assert_eq!(json!(saved), json!(loaded));
        assert_eq!(saved.candidates(), loaded.candidates());
    }
}

#[test]
fn trials_in_flight_are_not_saved() {
    let mut tuner = after(5);
    let before = json!(tuner);
    for _ in 0..10 {
        tuner.next_launch();
    }
    assert_eq!(json!(tuner), before);
}

#[test]
fn a_state_is_valid_only_if_all_that_may_still_run_fits() {
    assert!(after(3).is_valid(|_| true));
    assert!(!after(3).is_valid(|it| it != choice(5)));
    let settled = QUEUED.tune(&[100.0, 50.0], 0).tuner;
    assert!(settled.is_valid(|it| it == choice(1)));
    assert!(!settled.is_valid(|it| it == choice(0)));
}

#[test]
fn an_inconsistent_state_is_refused_with_its_fault() {
    for (place, value, fault) in [
        ("/candidates", json!([]), "no candidates"),
        ("/best", json!(6), "does not list"),
        ("/launches", json!(u32::MAX), "number of launches"),
        ("/pairs/0/0/1", json!(0), "with itself"),
        ("/pairs/0/1/0/0", json!(1e39), "impossible time"),
        ("/half_pair/timed", json!(5), "does not list"),
    ] {
        let mut state = json!(after(4));
        *state.pointer_mut(place).unwrap() = value;
        let error = serde_json::from_value::<Tuner>(state).unwrap_err().to_string();
        assert!(error.contains(fault), "{place}: {error}");
    }
}

#[test]
fn a_state_that_did_not_count_its_half_pair_can_still_be_saved() {
    let mut state = json!(after(4));
    state["launches"] = json!(2);
    let mut tuner = serde_json::from_value::<Tuner>(state).unwrap();
    for _ in 0..4 {
        if let (_, Some(ticket)) = tuner.next_launch() {
            tuner.record(ticket, 100.0, ITEMS);
        }
        assert_eq!(reloaded(&tuner).measured_launches(), tuner.measured_launches());
    }
}

fn leaves(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().flat_map(leaves).collect(),
        Value::Object(fields) => fields.values_mut().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

proptest! {
    #[test]
    fn any_state_that_loads_settles_on_any_times(
        launches in 0..64_usize,
        edits in prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![0..6_u64, 0..300_u64, any::<u64>()]), 0..4),
        times in prop::collection::vec(1e-6..1e12_f32, 1..9),
    ) {
        let mut state = json!(after(launches));
        let mut leaves = leaves(&mut state);
        for (at, number) in edits {
            let leaf = at.get_mut(&mut leaves);
            **leaf = if leaf.is_boolean() { json!(number % 2 == 0) } else { json!(number) };
        }
        if let Ok(mut tuner) = serde_json::from_value::<Tuner>(state) {
            for &time in times.iter().cycle().take(66) {
                if let (_, Some(ticket)) = tuner.next_launch() {
                    tuner.record(ticket, time, ITEMS);
                }
            }
            prop_assert!(tuner.is_settled());
            prop_assert_eq!(reloaded(&tuner).best(), tuner.best());
            prop_assert!(tuner.candidates().iter().any(|it| it.choice == tuner.best()));
        }
    }
}
