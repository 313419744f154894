//! The relay's parts. Hookyard's end-to-end tests run the whole of it on each database.

use hookyard_engine::model::{Invalid, NewMessage};
use hookyard_testkit::fuzz;

use crate::row::Row;

const LARGEST: usize = 1000;

fn read(values: Vec<Option<Vec<u8>>>) -> Result<(String, NewMessage), Invalid> {
    let size = values[3].as_ref().map_or(0, Vec::len) as i64;
    Row::new(([1, size], values)).message(LARGEST).map(|(tenant, message)| (tenant.to_owned(), message))
}

#[test]
fn fuzzed_rows_are_refused_by_column_or_read_as_the_library_writes_them() {
    let columns: [&[&str]; 13] = [
        &["0b5e4d1c"],
        &["acme"],
        &["order.paid"],
        &[r#"{"z": 1.10,  "é": [null]}"#, "\u{feff}7"],
        &["paid-7"],
        &["main"],
        &[r#"["eu", "us"]"#],
        &[r#"{"X-Region": "eu"}"#],
        &["evt_1"],
        &["2027-01-31 09:30:00.123456+01", "0001-01-01T00:00:00Z", "9999-12-30T22:00:00Z"],
        &["order/7"],
        &["-7", "2027-01-31T09:30:00.000000001Z"],
        &["2020-01-31T09:30:00Z"],
    ];
    fuzz(4000, |fuzzer| {
        let mut values: Vec<_> = columns.iter().map(|seeds| Some(Vec::from(*fuzzer.pick(seeds)))).collect();
        let damaged = fuzzer.below(columns.len());
        values[damaged] = (!fuzzer.one_in(10)).then(|| fuzzer.bytes(columns[damaged]));
        let (tenant, message) = match read(values.clone()) {
            Ok(read) => read,
            Err(why) => {
                let column = Row::columns().nth(damaged).unwrap();
                assert!(why.field.starts_with(column) || why.problem.contains(column), "{column}: {why}");
                return false;
            }
        };
        assert!(values[3].as_ref().unwrap().trim_ascii_end().ends_with(message.payload.bytes()));
        // Whether the tenant's key is one that exists is for the engine to say.
        let Ok(written) = hookyard_app::outbox::Row::new(&tenant, &message) else { return false };
        values.splice(1.., written.values().map(|value| value.map(Vec::from)));
        let (_, again) = read(values).unwrap();
        assert_eq!((format!("{again:?}"), &again.payload), (format!("{message:?}"), &message.payload));
        assert_eq!(again.headers, message.headers);
        true
    });
}

#[cfg(feature = "mysql")]
#[tokio::test]
async fn a_mysql_server_with_autocommit_off_hides_no_row_and_loses_no_write() {
    let server = hookyard_testkit::Daemon::of("mariadb");
    let outbox = crate::Outbox::new(&server.start()).unwrap();
    outbox.create_table().await.unwrap();
    let mut application = outbox.open().await.unwrap().connection;
    application.run("SET GLOBAL autocommit = 0".into()).await.unwrap();

    let mut idle = outbox.open().await.unwrap();
    assert!(idle.peek(1).await.unwrap().is_empty());
    application.run("INSERT INTO hookyard_outbox (type, payload, error) VALUES ('a', '7', 'x')".into()).await.unwrap();
    assert_eq!(outbox.retry().await.unwrap(), 1);
    assert_eq!(idle.peek(1).await.unwrap(), [[1, 1]]);
}
