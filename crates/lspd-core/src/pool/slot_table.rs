//! The slots of the pool, by server id and root.

use super::slot::Slot;
use crate::routing::LaunchConfig;
use dashmap::DashMap;
use std::{cmp::Reverse, path::PathBuf, sync::Arc};

/// Callers whose programs or environments differ get separate slots under one key. A closed slot
/// stays until its process has exited.
#[derive(Default)]
pub struct SlotTable(DashMap<(String, PathBuf), Vec<Arc<Slot>>>);

impl SlotTable {
    pub fn find_open(&self, launch: &LaunchConfig) -> Option<Arc<Slot>> {
        self.0.get(&get_key(launch))?.iter().find(|slot| slot.is_open_for(launch)).cloned()
    }

    /// The open slot for `launch`. A slot with an outdated launch is closed and replaced.
    pub fn get_or_insert_with(
        &self,
        launch: &LaunchConfig,
        create_slot: impl FnOnce() -> Arc<Slot>,
    ) -> Arc<Slot> {
        let mut slots = self.0.entry(get_key(launch)).or_default();
        match slots.iter().find(|slot| slot.is_open_for(launch)) {
            Some(slot) if slot.launch.can_reuse_server(launch) => return slot.clone(),
            // Otherwise an older and a newer request would keep replacing each other's server.
            Some(slot) if slot.launch.resolved_at > launch.resolved_at => return slot.clone(),
            Some(slot) => slot.close("its program, config or trust changed"),
            None => {}
        }
        // Each search can need other build options, and each such server loads the whole project.
        let variants =
            slots.iter().filter(|slot| slot.launch.has_option_overrides() && !slot.is_busy());
        for variant in variants.filter(|_| launch.has_option_overrides()) {
            variant.close("a search needs other build options");
        }
        let slot = create_slot();
        slots.push(slot.clone());
        slot
    }

    /// The most recently used first.
    pub fn list_open(&self) -> Vec<Arc<Slot>> {
        let mut slots = self.filter_slots(|slot| !slot.is_closed());
        slots.sort_by_cached_key(|slot| Reverse(slot.stats.lock().last_used));
        slots
    }

    pub fn list_closed(&self) -> Vec<Arc<Slot>> {
        self.filter_slots(Slot::is_closed)
    }

    pub fn remove(&self, removed: &[Arc<Slot>]) {
        self.0.retain(|_, slots| {
            slots.retain(|slot| !removed.iter().any(|other| Arc::ptr_eq(other, slot)));
            !slots.is_empty()
        });
    }

    fn filter_slots(&self, is_selected: impl Fn(&Slot) -> bool) -> Vec<Arc<Slot>> {
        self.0.iter().flat_map(|slots| slots.clone()).filter(|slot| is_selected(slot)).collect()
    }
}

fn get_key(launch: &LaunchConfig) -> (String, PathBuf) {
    (launch.spec.id.clone(), launch.root.dir.clone())
}
