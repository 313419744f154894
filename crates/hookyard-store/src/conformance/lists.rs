use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::*;

on_every_backend!(
    every_filter_pages_through_exactly_what_matches,
    a_long_search_returns_a_cursor_to_go_on_from,
    a_key_that_many_endpoints_share_has_full_pages_however_rare_its_deliveries
);

struct Known {
    id: MessageId,
    event_type: &'static str,
    deliveries: Vec<(&'static str, DeliveryStatus)>,
}

impl Known {
    fn status(&self) -> MessageStatus {
        let any = |holds: &dyn Fn(DeliveryStatus) -> bool| self.deliveries.iter().any(|(_, status)| holds(*status));
        match () {
            () if self.deliveries.is_empty() => MessageStatus::Unrouted,
            () if any(&|status| !status.is_finished()) => MessageStatus::Pending,
            () if any(&|status| status == DeliveryStatus::Failed) => MessageStatus::Failed,
            () if any(&|status| status == DeliveryStatus::Delivered) => MessageStatus::Delivered,
            () => MessageStatus::Cancelled,
        }
    }

    fn is_within(&self, since: Option<Timestamp>, until: Option<Timestamp>) -> bool {
        since.is_none_or(|since| since <= self.id.time()) && until.is_none_or(|until| self.id.time() < until)
    }
}

/// Messages a millisecond apart, with deliveries in every status. Newest first.
async fn fill(f: &Fixture) -> Vec<Known> {
    let lanes = [f.lane, f.endpoint("acme", "other", EndpointStatus::Active).await];
    let (mut random, mut known, mut messages, mut transitions) = (StdRng::seed_from_u64(1), vec![], vec![], vec![]);
    for millis in (1..=60).rev() {
        let (id, event_type) =
            (MessageId::first_at(Timestamp::from_millis(millis)), *["a", "b"].choose(&mut random).unwrap());
        let row = MessageRow {
            id,
            event_type: Some(event_type.into()),
            ..message(&lanes[..random.random_range(0..=2)], Some(LEASE))
        };
        let mut deliveries = Vec::new();
        for (((id, route), lane), key) in row.deliveries().zip(lanes).zip(["main", "other"]) {
            let (leased, status) = (route.row(lane.tenant, id, 100), *DeliveryStatus::ALL.choose(&mut random).unwrap());
            let mut transition = leased.transition(leased.state.give_back());
            transition.next.state.status = status;
            transitions.extend((status != DeliveryStatus::Delivering).then_some(transition));
            deliveries.push((key, status));
        }
        known.push(Known { id, event_type, deliveries });
        messages.push(row);
    }
    f.publish(messages).await;
    f.commit(Batch { transitions, ..Batch::default() }).await;
    known
}

/// Follows `next` to the end, while newer rows arrive.
async fn walk<T, C: std::str::FromStr>(f: &Fixture, page: impl AsyncFn(Paging<C>) -> Page<T>) -> Vec<T> {
    let (mut all, mut cursor) = (Vec::new(), None);
    loop {
        let Page { data, next } = page(Paging::parse(Some(7), cursor.as_deref()).unwrap()).await;
        all.extend(data);
        if next.is_none() {
            return all;
        }
        cursor = next;
        f.delivery(None).await;
    }
}

async fn every_filter_pages_through_exactly_what_matches(f: Fixture) {
    use MessageStatus::*;
    let (known, at) = (fill(&f).await, |millis| Some(Timestamp::from_millis(millis)));
    for (since, until) in [(None, at(100)), (at(10), at(50))] {
        let in_time = || known.iter().filter(|each| each.is_within(since, until));
        for status in [None, Some(Unrouted), Some(Pending), Some(Failed), Some(Delivered), Some(Cancelled)] {
            for event_type in [None, Some("a")] {
                let filter = MessageFilter {
                    status,
                    event_type: event_type.map(Into::into),
                    since,
                    until,
                    ..Default::default()
                };
                let found =
                    walk(&f, async |paging| f.store.messages(f.lane.tenant, &filter, paging).await.unwrap()).await;
                let expected = in_time()
                    .filter(|each| {
                        status.is_none_or(|s| s == each.status()) && event_type.is_none_or(|t| t == each.event_type)
                    })
                    .map(|each| (each.id, each.status()));
                assert!(found.iter().map(|message| (message.id, message.status)).eq(expected), "{filter:?}");
            }
        }
        for status in DeliveryStatus::ALL.iter().copied().map(Some).chain([None]) {
            for (tenant, endpoint) in [(Some(f.lane.tenant), None), (Some(f.lane.tenant), Some("other")), (None, None)]
            {
                let filter = DeliveryFilter { status, endpoint: endpoint.map(Into::into), since, until };
                let found = walk(&f, async |paging| f.store.deliveries(tenant, &filter, paging).await.unwrap()).await;
                let expected = in_time()
                    .flat_map(|each| {
                        each.deliveries.iter().enumerate().rev().map(|(n, own)| (each.id.delivery(n as u16), own))
                    })
                    .filter(|(_, (key, own))| status.is_none_or(|s| s == *own) && endpoint.is_none_or(|e| e == *key));
                assert!(found.iter().map(|record| record.row.id).eq(expected.map(|(id, _)| id)), "{filter:?}");
            }
        }
    }
    let foreign = f.tenant("other").await.id;
    assert!(f.store.messages(foreign, &MessageFilter::default(), first(9)).await.unwrap().data.is_empty());
    assert!(f.store.deliveries(Some(foreign), &DeliveryFilter::default(), first(9)).await.unwrap().data.is_empty());
}

async fn a_long_search_returns_a_cursor_to_go_on_from(f: Fixture) {
    let rare = f.publish(vec![MessageRow { event_type: Some("rare".into()), ..message(&[], None) }]).await[0].id;
    // Each index holds many that the other rules out.
    let decoy = |number| match number % 2 {
        0 => message(&[], None),
        _ => MessageRow { event_type: Some("rare".into()), ..message(&[f.lane], None) },
    };
    f.publish((0..6000).map(decoy).collect()).await;
    let filter =
        MessageFilter { status: Some(MessageStatus::Unrouted), event_type: Some("rare".into()), ..Default::default() };
    let page = async |paging| f.store.messages(f.lane.tenant, &filter, paging).await.unwrap();
    std::assert_matches!(page(first(7)).await, Page { data, next: Some(_) } if data.is_empty());
    assert_eq!(walk(&f, page).await.iter().map(|message| message.id).collect::<Vec<_>>(), [rare]);
}

async fn a_key_that_many_endpoints_share_has_full_pages_however_rare_its_deliveries(f: Fixture) {
    let other = f.endpoint("acme", "other", EndpointStatus::Active).await;
    let mut expected = Vec::new();
    // Enough for two rounds of sifting. One gap takes the second, and the other outlasts both.
    for number in 0..2 * crate::deliveries::ENDPOINTS_PER_ROUND {
        let tenant = format!("tenant-{number}");
        let lane = f.endpoint(&tenant, "shared", EndpointStatus::Active).await;
        let row = message(&[lane], None);
        expected.push(row.id.delivery(0));
        f.commit(Batch { publications: vec![f.publication(&tenant, vec![row]).await], ..Batch::default() }).await;
        let gap = match number {
            20 => 1100,
            40 => 600,
            _ => 1,
        };
        f.publish((0..gap).map(|_| message(&[other], None)).collect()).await;
    }
    let filter = DeliveryFilter { endpoint: Some("shared".into()), ..Default::default() };
    let page = async |paging: Paging<DeliveryId>| {
        let page = f.store.deliveries(None, &filter, paging).await.unwrap();
        assert!(page.data.len() == paging.limit || page.next.is_none());
        page
    };
    assert!(walk(&f, page).await.iter().map(|record| record.row.id).eq(expected.into_iter().rev()));
}
