//! What a server takes of its machine and its database.

use std::collections::BTreeMap;

use super::*;

pub(crate) const KIB: usize = 1 << 10;
pub(crate) const MIB: usize = 1 << 20;

impl Server {
    /// Checks the most memory that it has had resident, less its own code. Only Linux tells.
    #[track_caller]
    pub(crate) fn assert_memory_under(&self, cap: usize) {
        if cfg!(target_os = "linux") {
            let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid().as_raw_pid())).unwrap();
            let bytes = |name| {
                let kib = status.lines().find_map(|line| line.strip_circumfix(name, "kB"));
                kib.unwrap().trim().parse::<usize>().unwrap() * KIB
            };
            let peak = bytes("VmHWM:").saturating_sub(bytes("RssFile:"));
            assert!(peak < cap, "it took {} MiB, and may take {}", peak / MIB, cap / MIB);
        }
    }
}

impl Install {
    /// The number of rows in each table.
    pub(crate) async fn rows(&self) -> BTreeMap<String, usize> {
        let tables = match self.database_url() {
            Some(_) => "SELECT tablename FROM pg_tables WHERE schemaname = 'hookyard'",
            // Which of its two tables holds an entry of the listing is a matter of timing.
            None => "SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT LIKE '%filed'",
        };
        let count = |table: &String| format!("SELECT '{table} ' || count(*) FROM hookyard.{table}");
        let counts: Vec<_> = self.texts(tables).await.iter().map(count).collect();
        let read = |line: &String| line.split_once(' ').map(|(table, rows)| (table.into(), rows.parse().unwrap()));
        self.texts(&counts.join(" UNION ALL ")).await.iter().filter_map(read).collect()
    }

    /// The same, less the tables that the server fills by itself.
    pub(crate) async fn rows_from_requests(&self) -> BTreeMap<String, usize> {
        let mut rows = self.rows().await;
        rows.retain(|table, _| !["activity", "chores", "troubles"].contains(&table.as_str()));
        rows
    }

    async fn texts(&self, sql: &str) -> Vec<String> {
        if self.database_url().is_some() {
            return self.database().sql(sql).await;
        }
        let connection = self.open_sqlite();
        let mut query = connection.prepare(&sql.replace("hookyard.", "")).unwrap();
        query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }
}
