//! A build of the whole workspace leaves the connectors beside the command, which then need not
//! embed them. This crate has no code: being part of such a build turns on `libraries-beside`.
