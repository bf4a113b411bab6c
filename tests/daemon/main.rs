//! Fault tolerance of the daemon and its server pool. The scripted server injects the faults that a
//! real server does not produce on demand.

mod faults;
mod hangs;
mod lifecycle;
mod limits;
mod logs;
mod memory;
mod preemption;
mod sessions;
mod socket;
mod support;
mod systemd;
mod upgrades;
mod watches;
