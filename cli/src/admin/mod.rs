//! Commands for whoever holds the database. Each starts the service that it needs in this process,
//! so it works whether or not a relay is running.

pub mod audit;
pub mod token;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use tabwire_platform::{
    settings::Settings,
    sql::{self, Pool},
};
use tonic::{Response, Status};

use crate::home::Home;

async fn database(settings: &Settings) -> Result<Pool> {
    if settings.database_url.is_none() {
        Home(&settings.home).create()?;
    }
    sql::open(settings.database_url.as_deref(), &settings.home).await
}

fn reply<T>(result: Result<Response<T>, Status>) -> Result<T> {
    result.map(Response::into_inner).map_err(|status| anyhow!("{}", status.message()))
}

fn time(ms: u64) -> String {
    Timestamp::from_millisecond(ms as i64).map_or_else(|_| ms.to_string(), |time| format!("{time:.3}"))
}
