use super::*;

on_every_backend!(
    a_repeat_is_counted_on_the_first_message,
    a_key_with_a_window_can_be_taken_again_after_it,
    remembered_bytes_take_no_new_key_and_a_copy_leaves_none_behind,
    the_inbox_and_the_published_messages_are_listed_apart,
    a_revision_applies_only_to_a_message_at_rest_as_it_was_seen,
    a_rerouted_delivery_can_be_placed_from_its_row_alone,
    a_source_keeps_its_place_until_it_is_deleted,
);

fn signed(bytes: u8, message: MessageRow) -> MessageRow {
    MessageRow { signed_bytes: Some(([bytes; 16], LEASE)), ..message }
}

impl Fixture {
    /// Commits each message as a publication of its own, in one batch. A copy gives `None`.
    async fn receive(&self, messages: &[MessageRow]) -> Vec<Option<(MessageId, bool)>> {
        let empty = self.publication("acme", Vec::new()).await;
        let publications =
            messages.iter().map(|each| Publication { messages: vec![each.clone()], ..empty.clone() }).collect();
        let verdict = |published| {
            (published != Published::Copied).then(|| receipts(published)[0]).map(|each| (each.id, each.duplicate))
        };
        self.commit(Batch { publications, ..Batch::default() }).await.published.into_iter().map(verdict).collect()
    }

    async fn summary(&self, id: MessageId) -> Message {
        self.store.message(self.lane.tenant, id).await.unwrap().unwrap()
    }
}

async fn a_repeat_is_counted_on_the_first_message(f: Fixture) {
    let copies = [(); 3].map(|()| received(1, &[f.lane]));
    let id = copies[0].id;
    assert_eq!(f.receive(&copies).await, [Some((id, false)), Some((id, true)), Some((id, true))]);
    let last = MessageRow { id: MessageId::first_at(Timestamp::now() + LEASE), ..copies[0].clone() };
    f.publish(vec![last.clone()]).await;
    assert_eq!(f.summary(id).await.repeats, Some(Repeats { duplicate_count: 3, last_received_at: last.id.time() }));
    f.store.count_repeats(f.lane.tenant, id, 10).await.unwrap();
    assert_eq!(
        (f.summary(id).await.repeats.unwrap().duplicate_count, f.store.unfinished(f.lane, 9).await.unwrap().len()),
        (13, 1)
    );
}

async fn a_key_with_a_window_can_be_taken_again_after_it(f: Fixture) {
    for (window, repeats) in [(Duration::ZERO, false), (Duration::ZERO, false), (LEASE, false), (LEASE, true)] {
        let message = MessageRow { dedupe_window: Some(window), ..received(1, &[]) };
        assert_eq!(f.receive(&[message]).await[0].is_some_and(|(_, duplicate)| duplicate), repeats);
    }
    f.publish(vec![received(2, &[]), MessageRow { dedupe_window: Some(Duration::ZERO), ..received(3, &[]) }]).await;
    assert_eq!(
        (f.store.forget_expired_keys().await.unwrap(), f.store.forget_expired_keys().await.unwrap()),
        (true, false)
    );
    for (key, kept) in [(1, true), (2, true), (3, false)] {
        assert_eq!(f.store.keyed_message(f.lane.tenant, [key; 16]).await.unwrap().is_some(), kept);
    }
}

async fn remembered_bytes_take_no_new_key_and_a_copy_leaves_none_behind(f: Fixture) {
    for (in_one_batch, base) in [(true, 0), (false, 10)] {
        // An event; its bytes under a new id; the event signed afresh; those bytes under a third id.
        let requests =
            [(1, 5), (2, 5), (1, 6), (3, 6)].map(|(key, bytes)| signed(base + bytes, received(base + key, &[])));
        let mut verdicts = Vec::new();
        for batch in requests.chunks(if in_one_batch { 4 } else { 1 }) {
            verdicts.extend(f.receive(batch).await);
        }
        assert_eq!(verdicts, [Some((requests[0].id, false)), None, Some((requests[0].id, true)), None]);
        assert!(f.store.message(f.lane.tenant, requests[1].id).await.unwrap().is_none());

        let afresh = signed(base + 7, received(base + 2, &[]));
        let with_the_firsts_bytes = signed(base + 5, received(base + 2, &[]));
        assert_eq!(
            f.receive(&[afresh.clone(), with_the_firsts_bytes]).await,
            [Some((afresh.id, false)), Some((afresh.id, true))]
        );
    }
}

async fn the_inbox_and_the_published_messages_are_listed_apart(f: Fixture) {
    use MessageStatus::*;
    let mut rows = vec![message(&[f.lane], None), received(1, &[f.lane]), received(2, &[])];
    let elsewhere = MessageRow {
        source: Some("bank".into()),
        details: Some(r#"{"source":"bank"}"#.into()),
        event_type: None,
        ..received(3, &[])
    };
    rows.push(elsewhere);
    let ids: Vec<_> = f.publish(rows).await.iter().map(|receipt| receipt.id).collect();
    let inbox = || MessageFilter { origin: Origin::Received(None), ..MessageFilter::default() };
    let cases = [
        (MessageFilter::default(), vec![0]),
        (MessageFilter { status: Some(Pending), ..MessageFilter::default() }, vec![0]),
        (MessageFilter { event_type: Some("order.paid".into()), ..MessageFilter::default() }, vec![0]),
        (inbox(), vec![3, 2, 1]),
        (MessageFilter { origin: Origin::Received(Some("shop".into())), ..inbox() }, vec![2, 1]),
        (MessageFilter { status: Some(Processing), ..inbox() }, vec![1]),
        (MessageFilter { status: Some(Verified), ..inbox() }, vec![3, 2]),
        (MessageFilter { event_type: Some("order.paid".into()), ..inbox() }, vec![2, 1]),
        (MessageFilter { event_id: Some("evt_2".into()), ..inbox() }, vec![2]),
    ];
    for (filter, expected) in cases {
        let found = f.store.messages(f.lane.tenant, &filter, first(9)).await.unwrap().data;
        assert!(found.iter().map(|message| message.id).eq(expected.iter().map(|index| ids[*index])), "{filter:?}");
    }
}

async fn a_revision_applies_only_to_a_message_at_rest_as_it_was_seen(f: Fixture) {
    let id = f.publish(vec![received(1, &[])]).await[0].id;
    let (seen, version) = (f.summary(id).await, f.tenant("acme").await.version);
    let routes = [NewRoutes { message: seen, routes: message(&[f.lane], None).routes }];
    let route = async |version| f.store.add_routes(f.lane.tenant, version, "admin", &routes).await.unwrap();
    assert_eq!([route(version - 1).await, route(version).await, route(version).await], [false, true, false]);

    let routed = f.summary(id).await;
    let ignore = async || f.store.retire(&f.edit().await, &routed, Retirement::Ignore).await.unwrap();
    assert_eq!((routed.status, routed.delivery_count), (MessageStatus::Processing, 1));
    assert!(!ignore().await);
    assert!(f.apply(answered(&f.claim(9, 9999).await.0[0], 400)).await && ignore().await);
    assert_eq!((f.summary(id).await.status, f.tenant("acme").await.version), (MessageStatus::Ignored, version + 1));
}

async fn a_rerouted_delivery_can_be_placed_from_its_row_alone(f: Fixture) {
    let id = f.publish(vec![received(1, &[])]).await[0].id;
    let plain = message(&[f.lane], None).routes.remove(0);
    let link = Link { chain: [1; 16], order: Order::Fifo, version: None, is_forced: false, turn: None };
    let routes = vec![
        Route { filter_error: Some("no such key".into()), ..plain.clone() },
        Route { link: Some(link), ..plain.clone() },
        plain,
    ];
    let (routes, version) = ([NewRoutes { message: f.summary(id).await, routes }], f.tenant("acme").await.version);
    assert!(f.store.add_routes(f.lane.tenant, version, "admin", &routes).await.unwrap());
    assert!(!f.read(id.delivery(2)).await.is_unplaced() && !f.delivery(Some(LEASE)).await.is_unplaced());

    for ordinal in [0, 1] {
        let row = f.read(id.delivery(ordinal)).await;
        assert!(row.is_unplaced() && f.apply(row.placement(LEASE)).await);
    }
    let failed = f.read(id.delivery(0)).await.state;
    assert_eq!(
        (failed.status, failed.last_error.unwrap()),
        (DeliveryStatus::Failed, "the filter failed: no such key".into())
    );
    let waiting = f.store.delivery(f.lane.tenant, id.delivery(1)).await.unwrap().unwrap();
    assert!(waiting.row.state.status == DeliveryStatus::Pending && waiting.at > Some(Timestamp::now() + LEASE / 2));
}

async fn a_source_keeps_its_place_until_it_is_deleted(f: Fixture) {
    let save = async |config: Option<&[u8]>| {
        let edit = f.edit().await;
        assert!(f.store.save_source(&edit, "shop", config).await.unwrap());
        assert!(!f.store.save_source(&edit, "shop", Some(b"lost")).await.unwrap());
        let row = f.store.sources_since(f.lane.tenant, edit.version).await.unwrap().remove(0);
        assert_eq!(row.sealed_config.as_deref(), config);
        row.id
    };
    let id = save(Some(b"a")).await;
    assert_eq!((save(Some(b"b")).await, save(None).await), (id, id));
    assert_eq!(f.store.sources_since(f.lane.tenant, 0).await.unwrap(), []);
    assert!(save(Some(b"c")).await > id);
}
