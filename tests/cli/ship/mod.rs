//! Building here for another machine.

mod cross;
mod inspect;
mod stubs;
