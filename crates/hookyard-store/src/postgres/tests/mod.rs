//! What only PostgreSQL has to show: the traps that SQLite's single writer hides.

mod costs;
mod lost_answers;
mod races;
mod settings;

use hookyard_model::*;
use hookyard_testkit::{Database, Proxy};
use tokio_postgres::Client;

use crate::{conformance::*, *};

/// A database whose defaults are bad for us, so that no test passes thanks to them. A deadlock is left
/// to the lock timeout, since a batch that was told of one at once would hide it by running again.
async fn awkward_database() -> Database {
    let database = Database::new().await;
    for setting in ["synchronous_commit = off", "deadlock_timeout = '1h'"] {
        database.sql(&format!("ALTER DATABASE {} SET {setting}", database.name)).await;
    }
    database
}

/// Stops transactions at a chosen point, so that a race goes the same way every time.
struct Gate<'a> {
    database: &'a Database,
    closed: Client,
}

impl<'a> Gate<'a> {
    async fn at(database: &'a Database, trigger: &str) -> Self {
        let wait = "CREATE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql
                    AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(0, 0); RETURN NEW; END $$";
        database.sql(&format!("{wait}; CREATE {trigger} EXECUTE FUNCTION wait_at_gate()")).await;
        Self { database, closed: database.hold("SELECT pg_advisory_xact_lock(0, 0)").await }
    }

    /// Stops those that wrote to `table`, when all that is left for them is to commit.
    async fn before_commit(database: &'a Database, table: &str) -> Self {
        Self::at(database, &at_commit(table)).await
    }

    /// Runs `first` until it waits, then `second` until it waits too, at the gate or for `first`, and opens.
    async fn overlap<A, B>(self, first: impl Future<Output = A>, second: impl Future<Output = B>) -> (A, B) {
        let second = async {
            self.database.until_blocked(1).await;
            second.await
        };
        let open = async {
            self.database.until_blocked(2).await;
            drop(self.closed);
        };
        let (first, second, ()) = tokio::join!(first, second, open);
        (first, second)
    }
}

/// The middle of a statement that creates a trigger which runs as a write to `table` commits.
fn at_commit(table: &str) -> String {
    format!("CONSTRAINT TRIGGER at_commit AFTER INSERT OR UPDATE ON hookyard.{table} INITIALLY DEFERRED FOR EACH ROW")
}

async fn apply_all(node: &Fixture, transitions: impl IntoIterator<Item = Transition>) -> Vec<bool> {
    node.commit(Batch { transitions: transitions.into_iter().collect(), ..Batch::default() }).await.applied
}
