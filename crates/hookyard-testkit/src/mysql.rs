use sqlx::{AssertSqlSafe, Connection, MySqlConnection};

use crate::{address_in, server_url, unique_name};

/// An empty MariaDB database, with a user of the same name who has no rights outside it.
#[derive(Debug, Clone)]
pub struct MysqlDatabase {
    pub name: String,
    /// The user's URL. Its password holds the word `marker`.
    pub url: String,
}

impl MysqlDatabase {
    /// On the server that `scripts/test` started.
    pub async fn new() -> Self {
        let (name, admin_url) = (unique_name(), server_url("TEST_MYSQL_URL"));
        let mut admin = MySqlConnection::connect(&admin_url).await.expect("MariaDB is up");
        let sql = format!(
            "CREATE DATABASE {name}; CREATE USER {name} IDENTIFIED BY 'marker'; GRANT ALL ON {name}.* TO {name}"
        );
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut admin).await.expect("an administrator may");
        let server = address_in(&admin_url);
        Self { url: format!("mysql://{name}:marker@{server}/{name}"), name }
    }
}
