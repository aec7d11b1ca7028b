//! Hosts, which play a scenario against an engine and record a trace.
