//! `/i`, where an invite's link leads. Its secret arrives only in the body of a form.

mod handlers;
mod recent;
mod view;

pub use self::handlers::routes;
