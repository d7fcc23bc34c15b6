//! The built executable against made-up toolkits. Needs no network.

#[path = "../support/mod.rs"]
mod support;

mod bad_archives;
mod borrowing;
mod builds;
mod ci_action;
mod components;
mod config;
mod cycles;
mod doctor;
mod downloads;
mod evidence;
mod exports;
mod faults;
mod formats;
mod generated;
mod hooks;
mod host_compiler;
mod jobs;
mod layers;
mod libraries;
mod links;
mod lock;
mod metadata;
mod network;
mod old_drivers;
mod packages;
mod plan;
mod proposals;
mod pypi;
mod python;
mod reference;
mod run;
mod runfiles;
mod scripting;
mod selection;
mod ship;
mod shipping;
mod site;
mod sources;
mod spellings;
mod store;
mod suggest;
mod trust;
