use super::*;

on_every_backend!(
    a_step_is_bounded_by_its_deliveries,
    removal_empties_every_table_and_spares_what_has_come_back_to_life,
    old_and_new_messages_are_listed_and_removed_alike,
    a_dedupe_key_outlives_its_message_for_its_least_time,
    a_late_result_leaves_nothing_of_an_erased_or_removed_message,
    a_replay_and_a_removal_never_leave_half_a_message,
);

impl Fixture {
    async fn delivered(&self, message: MessageRow) -> DeliveryRow {
        let row = self.read(self.publish(vec![message]).await[0].id.delivery(0)).await;
        assert!(self.apply(answered(&row, 200)).await);
        self.read(row.id).await
    }

    async fn look_at(&self, rows: &[&DeliveryRow]) -> Vec<OldMessage> {
        self.store.old_messages(&rows.iter().map(|row| row.id.message()).collect::<Vec<_>>()).await.unwrap()
    }
}

fn days_ago(days: u64) -> Timestamp {
    Timestamp::now() - Duration::from_hours(24 * days)
}

fn aged(days: u64, message: MessageRow) -> MessageRow {
    let random = uuid::Uuid::from_u128(u128::from(rand::random::<u32>()) << 16);
    MessageRow {
        id: MessageId(uuid::Uuid::from_u128(MessageId::first_at(days_ago(days)).0.as_u128() | random.as_u128())),
        ..message
    }
}

async fn removal_empties_every_table_and_spares_what_has_come_back_to_life(f: Fixture) {
    let gone = f.delivered(aged(40, received(1, &[f.lane]))).await;
    f.publish(vec![received(1, &[f.lane])]).await;
    let queued = f.delivered(message(&[f.lane], None)).await;
    let resent = f.delivered(message(&[f.lane], None)).await;
    let seen = f.look_at(&[&gone, &queued, &resent]).await;
    assert!(seen.iter().all(|message| !message.is_unfinished && message.troubled_until.is_none()));

    for row in [&queued, &resent] {
        assert!(f.apply(row.transition(row.state.replay("admin"))).await);
    }
    assert!(f.apply(answered(&f.read(resent.id).await, 200)).await);
    assert_eq!(f.store.remove(&seen, days_ago(1)).await.unwrap(), 1);
    for (table, left) in [("messages", 2), ("queue", 1), ("history", 1), ("attempts", 5), ("repeats", 0)] {
        assert_eq!(f.rows_in(table).await, left, "{table}");
    }
}

/// SQLite keeps the entries of the last thousand apart.
async fn old_and_new_messages_are_listed_and_removed_alike(f: Fixture) {
    let mut ids = Vec::new();
    for count in [1000, 3] {
        ids.extend(f.publish((0..count).map(|_| message(&[], None)).collect()).await.iter().map(|receipt| receipt.id));
    }
    let by_type = MessageFilter { event_type: Some("order.paid".into()), ..Default::default() };
    let assert_newest = async |expected: [usize; 4]| {
        for filter in [&MessageFilter::default(), &by_type] {
            let page = f.store.messages(f.lane.tenant, filter, first(4)).await.unwrap();
            assert_eq!(Vec::from_iter(page.data.iter().map(|message| message.id)), expected.map(|index| ids[index]));
        }
    };
    assert_newest([1002, 1001, 1000, 999]).await;

    let doomed = f.store.old_messages(&ids[999..=1000]).await.unwrap();
    assert_eq!(f.store.remove(&doomed, Timestamp::now()).await.unwrap(), 2);
    assert_newest([1002, 1001, 998, 997]).await;
    let all = Span { after: MessageId::first_at(days_ago(1)), before: MessageId::mint() };
    assert_eq!(f.store.count_messages(Some(f.lane.tenant), all).await.unwrap(), Some(1001));
}

async fn a_dedupe_key_outlives_its_message_for_its_least_time(f: Fixture) {
    let published = |key| keyed(key, message(&[f.lane], None));
    let from_source = |key| received(key, &[f.lane]);
    let kinds: [(&dyn Fn(u8) -> MessageRow, _, _); 4] =
        [(&published, 0, true), (&published, 2, false), (&from_source, 30, true), (&from_source, 32, false)];
    for (key, (make, days, is_still_known)) in (1..).zip(kinds) {
        let row = f.delivered(aged(days, make(key))).await;
        assert_eq!(f.store.remove(&f.look_at(&[&row]).await, Timestamp::now()).await.unwrap(), 1);
        assert_eq!(f.publish(vec![make(key)]).await[0].duplicate, is_still_known, "after {days} days");
    }
    assert_eq!(f.rows_in("repeats").await, 0);
}

async fn a_late_result_leaves_nothing_of_an_erased_or_removed_message(f: Fixture) {
    let in_flight = f.delivery(Some(LEASE)).await;
    let late = || Transition { sealed_response: Some(b"personal".to_vec()), ..answered(&in_flight, 200) };
    assert!(f.apply(in_flight.transition(in_flight.state.cancel("admin", None))).await);
    let message = f.store.message(f.lane.tenant, in_flight.id.message()).await.unwrap().unwrap();
    assert!(f.store.retire(&f.edit().await, &message, Retirement::Erase).await.unwrap());

    assert!(!f.apply(late()).await);
    let attempts = f.store.attempts(f.lane.tenant, in_flight.id, first(9)).await.unwrap().data;
    assert!(attempts[0].attempt.late && attempts[0].sealed_response.is_none());

    assert_eq!(f.store.remove(&f.look_at(&[&in_flight]).await, Timestamp::now()).await.unwrap(), 1);
    assert!(!f.apply(late()).await);
    assert_eq!(f.rows_in("attempts").await, 0);
}

async fn a_replay_and_a_removal_never_leave_half_a_message(f: Fixture) {
    let mut replayed = 0;
    for _ in 0..30 {
        let row = f.delivered(message(&[f.lane], None)).await;
        let seen = f.look_at(&[&row]).await;
        let (applied, removed) =
            tokio::join!(f.apply(row.transition(row.state.replay("admin"))), f.store.remove(&seen, days_ago(1)));
        assert_eq!(u64::from(applied) + removed.unwrap(), 1);
        replayed += i64::from(applied);
    }
    assert_eq!([f.rows_in("messages").await, f.rows_in("queue").await], [replayed; 2]);
}

async fn a_step_is_bounded_by_its_deliveries(f: Fixture) {
    let receipts = f.publish((0..4).map(|_| message(&[f.lane; 1000], None)).collect()).await;
    let ids: Vec<_> = receipts.iter().map(|receipt| receipt.id).collect();
    assert_eq!(f.store.old_messages(&ids).await.unwrap().len(), 2);
    assert!(f.store.delete_tenant(&f.edit().await).await.unwrap() && f.store.purge().await.unwrap());
    assert_eq!([f.rows_in("messages").await, f.rows_in("queue").await], [2, 2000]);
}
