//! sqlx's PostgreSQL driver, without the start-up parameter `extra_float_digits`.
//!
//! PgBouncer refuses that parameter unless it is told to ignore it, and no table here has a float. sqlx can
//! leave it out, but not by a URL, which is all that its `Any` pool takes. The pool's only other way in is a driver.

use std::{str::FromStr, sync::Once, time::Duration};

use futures::{future::BoxFuture, stream::BoxStream};
use log::LevelFilter;
use sqlx::{
    ConnectOptions, Connection, Either, Error, PgConnection, Result, SqlStr, Transaction,
    any::{AnyArguments, AnyConnectOptions, AnyQueryResult, AnyRow, AnyStatement, AnyTypeInfo},
    migrate::Migrate,
    postgres::PgConnectOptions,
};
use sqlx_core::any::{AnyConnectionBackend as Backend, driver::AnyDriver};
use url::Url;

use self::unused::Postgres;

pub fn install() {
    static DRIVERS: [AnyDriver; 2] =
        [AnyDriver::without_migrate::<Postgres>(), AnyDriver::without_migrate::<sqlx::Sqlite>()];
    static ONCE: Once = Once::new();
    ONCE.call_once(|| sqlx::any::install_drivers(&DRIVERS).expect("nothing else installs drivers"));
}

#[derive(Clone, Debug)]
pub struct Options(PgConnectOptions);

impl ConnectOptions for Options {
    type Connection = Session;

    fn from_url(url: &Url) -> Result<Self> {
        PgConnectOptions::from_url(url).map(Self)
    }

    async fn connect(&self) -> Result<Session> {
        self.0.clone().extra_float_digits(None).connect().await.map(Session)
    }

    fn log_statements(self, level: LevelFilter) -> Self {
        Self(self.0.log_statements(level))
    }

    fn log_slow_statements(self, level: LevelFilter, duration: Duration) -> Self {
        Self(self.0.log_slow_statements(level, duration))
    }
}

impl FromStr for Options {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self> {
        url.parse().map(Self)
    }
}

impl TryFrom<&AnyConnectOptions> for Options {
    type Error = Error;

    fn try_from(options: &AnyConnectOptions) -> Result<Self> {
        options.try_into().map(Self)
    }
}

/// Delegates every method.
#[derive(Debug)]
pub struct Session(PgConnection);

macro_rules! pass_on {
    ($(fn $name:ident(&mut self $(, $argument:ident: $type:ty)*) -> $output:ty;)+) => {$(
        fn $name(&mut self $(, $argument: $type)*) -> $output {
            Backend::$name(&mut self.0 $(, $argument)*)
        }
    )+};
}

impl Backend for Session {
    pass_on! {
        fn ping(&mut self) -> BoxFuture<'_, Result<()>>;
        fn begin(&mut self, statement: Option<SqlStr>) -> BoxFuture<'_, Result<()>>;
        fn commit(&mut self) -> BoxFuture<'_, Result<()>>;
        fn rollback(&mut self) -> BoxFuture<'_, Result<()>>;
        fn start_rollback(&mut self) -> ();
        fn shrink_buffers(&mut self) -> ();
        fn flush(&mut self) -> BoxFuture<'_, Result<()>>;
        fn as_migrate(&mut self) -> Result<&mut (dyn Migrate + Send + 'static)>;
        fn fetch_many(&mut self, sql: SqlStr, persistent: bool, arguments: Option<AnyArguments>)
            -> BoxStream<'_, Result<Either<AnyQueryResult, AnyRow>>>;
        fn fetch_optional(&mut self, sql: SqlStr, persistent: bool, arguments: Option<AnyArguments>)
            -> BoxFuture<'_, Result<Option<AnyRow>>>;
    }

    fn name(&self) -> &str {
        Backend::name(&self.0)
    }

    fn close(self: Box<Self>) -> BoxFuture<'static, Result<()>> {
        Box::pin(Connection::close(self.0))
    }

    fn close_hard(self: Box<Self>) -> BoxFuture<'static, Result<()>> {
        Box::pin(Connection::close_hard(self.0))
    }

    fn get_transaction_depth(&self) -> usize {
        Backend::get_transaction_depth(&self.0)
    }

    fn should_flush(&self) -> bool {
        Backend::should_flush(&self.0)
    }

    fn prepare_with<'c, 'q: 'c>(
        &'c mut self,
        sql: SqlStr,
        parameters: &[AnyTypeInfo],
    ) -> BoxFuture<'c, Result<AnyStatement>> {
        Backend::prepare_with(&mut self.0, sql, parameters)
    }
}

impl Connection for Session {
    type Database = Postgres;
    type Options = Options;

    fn close(self) -> impl Future<Output = Result<()>> + 'static {
        Connection::close(self.0)
    }

    fn close_hard(self) -> impl Future<Output = Result<()>> + 'static {
        Connection::close_hard(self.0)
    }

    fn ping(&mut self) -> impl Future<Output = Result<()>> {
        Backend::ping(self)
    }

    fn begin(&mut self) -> impl Future<Output = Result<Transaction<'_, Postgres>>> {
        Transaction::begin(self, None)
    }

    fn shrink_buffers(&mut self) {
        Backend::shrink_buffers(self)
    }

    fn flush(&mut self) -> impl Future<Output = Result<()>> {
        Backend::flush(self)
    }

    fn should_flush(&self) -> bool {
        Backend::should_flush(self)
    }
}

/// The types that sqlx asks of every driver. The `Any` pool has its own, and uses none of these.
mod unused {
    use std::borrow::Cow;

    use sqlx::{
        Arguments, Column, ColumnIndex, Database, Either, Encode, Result, Row, SqlStr, Statement, Type,
        Value, ValueRef,
        any::{AnyQueryResult, AnyTypeInfo},
        error::BoxDynError,
    };
    use sqlx_core::{any::AnyConnectionBackend as Backend, transaction::TransactionManager};

    use crate::sql::driver::Session;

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
}
