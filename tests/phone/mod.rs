//! The owner's phone, and what comes in from outside, through the real binary.
//!
//! ntfy is the real server. Telegram is a stand-in that follows the Bot API's documentation.

mod buttons;
mod calendars;
mod capture;
mod feeds;
mod idle;
mod joins;
mod listener;
mod pushes;
mod rig;
