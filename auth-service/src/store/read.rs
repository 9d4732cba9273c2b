//! Reads rows and columns as domain types. The tables write an absent text as `''`.

use sqlx::{Error, Result, Row as _, any::AnyRow};
use tabwire_ids::UserId;
use tabwire_platform::sql::number;

use crate::model::{Member, Source, names::non_empty};

/// From the columns of `auth_people`.
pub fn member(row: AnyRow) -> Result<Member> {
    Ok(Member {
        id: parsed(&row, "user_id", UserId::parse)?,
        name: row.try_get("name")?,
        email: optional_text(&row, "email")?,
        subject: optional_text(&row, "subject")?,
        bound_subject: optional_text(&row, "seen_subject")?,
        is_admin: number(&row, "is_admin")? != 0,
        source: parsed(&row, "source", Source::parse)?,
    })
}

/// For an id or an enum.
pub fn parsed<T>(row: &AnyRow, column: &str, parse: fn(&str) -> Option<T>) -> Result<T> {
    let text: String = row.try_get(column)?;
    parse(&text).ok_or_else(|| Error::Decode(format!("{text:?} is not a valid {column}").into()))
}

pub fn optional_text(row: &AnyRow, column: &str) -> Result<Option<String>> {
    Ok(non_empty(&row.try_get::<String, _>(column)?))
}

pub fn optional_time(row: &AnyRow, column: &str) -> Result<Option<u64>> {
    Ok(row.try_get::<Option<i64>, _>(column)?.map(|time| time as u64))
}
