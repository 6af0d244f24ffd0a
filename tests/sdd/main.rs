//! End-to-end tests: the real binary, real git and real processes, each in a cleared environment.

mod kit;

mod approval;
mod by_hand;
mod checkout_paths;
mod clean;
mod confinement;
mod criteria;
mod damage;
mod formats;
mod history;
mod inspect;
mod launcher;
mod layers;
mod manual;
mod merge;
mod misbehaving;
mod modes;
mod order;
mod pipeline;
mod processes;
mod projects;
mod questions;
mod recovery;
mod screens;
mod secrets;
mod setup;
mod setups;
mod slots;
mod snapshots;
mod terminal;
mod waits;
