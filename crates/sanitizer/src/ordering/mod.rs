//! The engine's part in keeping the `order`, which needs the lock.

mod instructions;
mod launches;
mod messages;
mod pending;
mod queues;
