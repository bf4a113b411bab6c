//! The bounded cache type.
//!
//! It only bounds memory. Each user validates an entry by a watcher revision or a content hash.

use lru::LruCache;
use parking_lot::Mutex;
use std::{borrow::Borrow, hash::Hash};

/// A map that evicts its least recently used entries once their weights exceed `CAPACITY`.
pub struct Cache<K, V, const CAPACITY: usize>(Mutex<Entries<K, V>>);

struct Entries<K, V> {
    /// Each value with its weight.
    map: LruCache<K, (V, usize)>,
    total_weight: usize,
}

impl<K: Hash + Eq, V, const CAPACITY: usize> Default for Cache<K, V, CAPACITY> {
    fn default() -> Self {
        Self(Mutex::new(Entries { map: LruCache::unbounded(), total_weight: 0 }))
    }
}

impl<K: Hash + Eq, V: Clone, const CAPACITY: usize> Cache<K, V, CAPACITY> {
    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.0.lock().map.get(key).map(|(value, _)| value.clone())
    }

    /// Inserts an entry of weight 1.
    pub fn insert(&self, key: K, value: V) {
        self.insert_weighted(key, value, 1);
    }

    pub fn insert_weighted(&self, key: K, value: V, weight: usize) {
        self.0.lock().insert(key, value, weight, CAPACITY);
    }

    /// The value for `key`, which is inserted with `weight` if there is none.
    pub fn get_or_insert_default(&self, key: K, weight: usize) -> V
    where
        V: Default,
    {
        let mut entries = self.0.lock();
        if let Some((value, _)) = entries.map.get(&key) {
            return value.clone();
        }
        let value = V::default();
        entries.insert(key, value.clone(), weight, CAPACITY);
        value
    }

    /// Does nothing if `key` has been evicted.
    pub fn set_weight(&self, key: K, weight: usize) {
        let mut entries = self.0.lock();
        if let Some((value, _)) = entries.map.peek(&key).cloned() {
            entries.insert(key, value, weight, CAPACITY);
        }
    }

    /// Updates each value in place, without counting as a use.
    pub fn update_all(&self, mut update: impl FnMut(&K, &mut V)) {
        self.0.lock().map.iter_mut().for_each(|(key, (value, _))| update(key, value));
    }

    pub fn retain(&self, mut is_kept: impl FnMut(&K, &V) -> bool)
    where
        K: Clone,
    {
        let mut entries = self.0.lock();
        let removed = entries.map.iter().filter(|(key, (value, _))| !is_kept(key, value));
        for key in removed.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            entries.total_weight -= entries.map.pop(&key).map_or(0, |(_, weight)| weight);
        }
    }

    pub fn clear(&self) {
        let mut entries = self.0.lock();
        entries.map.clear();
        entries.total_weight = 0;
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().map.is_empty()
    }
}

impl<K: Hash + Eq, V> Entries<K, V> {
    fn insert(&mut self, key: K, value: V, weight: usize, capacity: usize) {
        self.total_weight -= self.map.pop(&key).map_or(0, |(_, old_weight)| old_weight);
        // An entry that can never fit must not evict the others.
        if weight > capacity {
            return;
        }
        self.map.put(key, (value, weight));
        self.total_weight += weight;
        while self.total_weight > capacity {
            self.total_weight -= self.map.pop_lru().map_or(0, |(_, (_, weight))| weight);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_keys(cache: &Cache<char, u8, 10>) -> String {
        let mut keys = Vec::new();
        cache.update_all(|key, _| keys.push(*key));
        keys.sort();
        keys.into_iter().collect()
    }

    #[test]
    fn least_recently_used_entries_are_evicted_by_weight() {
        let cache = Cache::default();
        "abc".chars().for_each(|key| cache.insert_weighted(key, 0, 3));
        cache.get(&'a');
        cache.insert_weighted('d', 0, 3);
        assert_eq!(list_keys(&cache), "acd");

        cache.set_weight('d', 7);
        assert_eq!(list_keys(&cache), "ad");

        cache.insert_weighted('a', 0, 11);
        assert_eq!(list_keys(&cache), "d");
    }

    #[test]
    fn removed_entries_free_their_weight() {
        let cache = Cache::default();
        "ab".chars().for_each(|key| cache.insert_weighted(key, 0, 5));
        cache.retain(|key, _| *key == 'a');
        cache.set_weight('b', 5);
        cache.insert_weighted('c', 0, 5);
        assert_eq!(list_keys(&cache), "ac");
    }
}
