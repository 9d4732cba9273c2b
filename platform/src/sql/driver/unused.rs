//! The types that sqlx asks of every driver. The `Any` pool has its own, and uses none of these.

use std::borrow::Cow;

use sqlx::{
    Arguments, Column, ColumnIndex, Database, Either, Encode, Result, Row, SqlStr, Statement, Type, Value,
    ValueRef,
    any::{AnyQueryResult, AnyTypeInfo},
    error::BoxDynError,
};
use sqlx_core::{any::AnyConnectionBackend as Backend, transaction::TransactionManager};

use super::Session;

#[derive(Debug, Default)]
pub struct Postgres;

#[derive(Clone, Debug)]
pub enum Never {}

impl Database for Postgres {
    type Connection = Session;
    type TransactionManager = Self;
    type Row = Never;
    type QueryResult = AnyQueryResult;
    type Column = Never;
    type TypeInfo = AnyTypeInfo;
    type Value = Never;
    type ValueRef<'r> = Never;
    type Arguments = Self;
    type ArgumentBuffer = Never;
    type Statement = Never;
    const NAME: &str = sqlx::Postgres::NAME;
    const URL_SCHEMES: &[&str] = sqlx::Postgres::URL_SCHEMES;
}

/// Methods of a type that has no values.
macro_rules! never {
    ($(fn $name:ident(&self) -> $output:ty;)+) => {$(
        fn $name(&self) -> $output {
            match *self {}
        }
    )+};
}

impl Row for Never {
    type Database = Postgres;
    never! { fn columns(&self) -> &[Never]; }

    fn try_get_raw<I: ColumnIndex<Self>>(&self, _: I) -> Result<Never> {
        match *self {}
    }
}

impl Column for Never {
    type Database = Postgres;
    never! {
        fn ordinal(&self) -> usize;
        fn name(&self) -> &str;
        fn type_info(&self) -> &AnyTypeInfo;
    }
}

impl Value for Never {
    type Database = Postgres;
    never! {
        fn as_ref(&self) -> Never;
        fn type_info(&self) -> Cow<'_, AnyTypeInfo>;
        fn is_null(&self) -> bool;
    }
}

impl ValueRef<'_> for Never {
    type Database = Postgres;
    never! {
        fn to_owned(&self) -> Never;
        fn type_info(&self) -> Cow<'_, AnyTypeInfo>;
        fn is_null(&self) -> bool;
    }
}

impl Statement for Never {
    type Database = Postgres;
    sqlx_core::impl_statement_query!(Postgres);
    never! {
        fn sql(&self) -> &SqlStr;
        fn parameters(&self) -> Option<Either<&[AnyTypeInfo], usize>>;
        fn columns(&self) -> &[Never];
    }

    fn into_sql(self) -> SqlStr {
        match self {}
    }
}

sqlx_core::impl_into_arguments_for_arguments!(Postgres);

impl Arguments for Postgres {
    type Database = Self;

    fn reserve(&mut self, _: usize, _: usize) {}

    fn add<'t, T: Encode<'t, Self> + Type<Self>>(&mut self, _: T) -> Result<(), BoxDynError> {
        Err("this driver takes arguments only through `Any`".into())
    }

    fn len(&self) -> usize {
        0
    }
}

impl TransactionManager for Postgres {
    type Database = Self;

    fn begin(session: &mut Session, statement: Option<SqlStr>) -> impl Future<Output = Result<()>> {
        session.begin(statement)
    }

    fn commit(session: &mut Session) -> impl Future<Output = Result<()>> {
        session.commit()
    }

    fn rollback(session: &mut Session) -> impl Future<Output = Result<()>> {
        session.rollback()
    }

    fn start_rollback(session: &mut Session) {
        session.start_rollback()
    }

    fn get_transaction_depth(session: &Session) -> usize {
        Backend::get_transaction_depth(session)
    }
}
