//! Upper limits. Input that exceeds one is rejected.

const MIB: usize = 1 << 20;

pub const MAX_REQUEST_BYTES: usize = 16 * MIB;
pub const MAX_SOURCE_BYTES: usize = 16 * MIB;
pub const MAX_CONFIG_BYTES: usize = MIB;
pub const MAX_SERVER_MESSAGE_BYTES: usize = 256 * MIB;
pub const MAX_CONNECTIONS: usize = 1024;
pub const MAX_FILES_PER_CHECK: usize = 20_000;
