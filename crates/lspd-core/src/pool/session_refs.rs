//! The servers that one session has used. With an `idle_timeout` of zero, they run until the
//! session ends.

use super::slot::Slot;
use parking_lot::Mutex;
use std::sync::{Arc, Weak};

#[derive(Default)]
pub struct SessionServerRefs(Mutex<Vec<Weak<Slot>>>);

impl SessionServerRefs {
    pub(crate) fn add(&self, slot: &Arc<Slot>) {
        let mut slots = self.0.lock();
        if !slots.iter().any(|other| other.as_ptr() == Arc::as_ptr(slot)) {
            slots.retain(|other| other.strong_count() > 0);
            slots.push(Arc::downgrade(slot));
            slot.stats.lock().session_count += 1;
        }
    }

    pub fn release(&self) {
        for slot in self.0.lock().drain(..).filter_map(|slot| slot.upgrade()) {
            slot.stats.lock().session_count -= 1;
        }
    }
}

impl Drop for SessionServerRefs {
    fn drop(&mut self) {
        self.release();
    }
}
