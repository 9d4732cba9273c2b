//! A room on its own clock, with a scripted tab.

mod calls;
mod fixture;
mod members;
mod proposals;
mod sharing;
