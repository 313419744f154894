use super::*;

#[tokio::test]
async fn the_overview_counts_what_happened_for_each_tenant_and_for_all() {
    let (server, receiver) = start_with(json!({})).await;
    receiver.will_answer(400, &[], "");
    server.publish_many(1000).await;
    server.tenant("acme").await.publish_many(234).await;
    server.settled().await;
    let operator = Visitor::operator(&server).await;
    for (path, expected) in
        [("", "1,234"), ("overview?window=week", "1,234"), ("tenants/default/overview?window=day", "1,000")]
    {
        let counts = [format!("Volume: {expected} accepted"), "Failures: 1 of".into(), "1 new dead letter".into()];
        let look =
            async || Some(operator.page(path).await).filter(|page| counts.iter().all(|count| page.contains(count)));
        eventually("the counts", look).await;
    }
}

#[tokio::test]
async fn dead_letters_are_recovered_by_cause_and_exported_as_text() {
    let (server, receiver) = start_with(json!({})).await;
    for status in [400, 404, 404] {
        receiver.will_answer(status, &[], "");
        server.reaches(&server.publish(json!({"type": "=1+1,\"x\""})).await, "failed").await;
    }
    let operator = Visitor::operator(&server).await;
    let export = operator.get("dead-letters.csv").await;
    assert_eq!(export.text.matches(r#","'=1+1,""x""","#).count(), 3, "{}", export.text);

    for (action, error) in [("replay", "the receiver answered 404"), ("purge", "the receiver answered 400")] {
        let fields = [("do", action), ("endpoint", "main"), ("error", error)];
        assert_eq!(operator.submit("dead-letters", "tenants/default/dead-letters", &fields).await.status, 303);
    }
    let ended = async || {
        (column(&server.list("deliveries").await, "status") == json!(["delivered", "delivered", "cancelled"]))
            .then_some(())
    };
    eventually("each cause to have its end", ended).await;
}

#[tokio::test]
async fn each_form_makes_its_thing_and_refuses_to_replace_one() {
    let server = Install::new().await.start().await;
    let operator = Visitor::operator(&server).await;
    let forms: [(_, &[_], _); 4] = [
        ("new-tenant", &[("tenant", "acme"), ("retention_seconds", "600")], "/v1/tenants/acme"),
        ("new-event-type", &[("name", "a/b"), ("schema", "{\r\n}"), ("examples", "[1]")], "/v1/event-types/a%2Fb"),
        (
            "tenants/default/new-endpoint",
            &[("key", "a"), ("pull", "true"), ("headers", "X-A: 1\r\n\r\n")],
            "endpoints/a",
        ),
        ("tenants/default/new-source", &[("key", "b"), ("scheme", "github"), ("secret", " s3cret ")], "sources/b"),
    ];
    for (path, fields, made) in forms {
        let reply = operator.submit(path, path, fields).await;
        assert_eq!(reply.status, 303, "{path}: {}", reply.text);
        server.get(made).await.ok();
        let again = operator.submit(path, path, fields).await;
        assert!(again.status == 422 && again.text.contains("Is taken"), "{path}");
    }
    let issued = operator
        .submit("new-key", "new-key", &[("name", "shop"), ("scopes", "read"), ("scopes", "publish")])
        .await
        .text;
    server.with_key(&issued[issued.find("hky_").unwrap()..][..68]).publish(json!({})).await;

    assert_eq!(operator.submit("keys", "tenants/acme/delete", &[("key", "acne")]).await.status, 422);
    assert_eq!(operator.submit("keys", "tenants/acme/delete", &[("key", "acme")]).await.status, 303);
    server.get("/v1/tenants/acme").await.problem(404);
}

#[tokio::test]
async fn event_types_are_paged_by_name_and_a_form_offers_them_all() {
    let server = Install::new().await.start().await;
    let names: Vec<_> = (10..62).map(|number| format!("kind.{number}")).collect();
    for name in names.iter().rev() {
        server.put(&format!("/v1/event-types/{name}"), json!({})).await.ok();
    }
    let operator = Visitor::operator(&server).await;
    let shown = |page: &str| names.iter().filter(|name| page.contains(*name)).cloned().collect::<Vec<_>>();
    let (first, second) = (operator.page("event-types").await, "event-types?cursor=kind.59");
    assert!(shown(&first) == names[..50] && first.contains(second));
    assert_eq!(shown(&operator.page(second).await.replace(second, "")), names[50..]);
    assert_eq!(shown(&operator.page("tenants/default/new-endpoint").await), names);
}

#[tokio::test]
async fn a_ticked_event_type_stays_whole_and_typed_ones_are_parted_at_commas() {
    let server = Install::new().await.start().await;
    server.put("/v1/event-types/paid,late", json!({})).await.ok();
    let (operator, path) = (Visitor::operator(&server).await, "tenants/default/new-endpoint");
    let fields = [("key", "a"), ("pull", "true"), ("event_types", "paid,late"), ("event_types", "b, c.*")];
    assert_eq!(operator.submit(path, path, &fields).await.status, 303);
    assert_eq!(server.get("endpoints/a").await.ok()["event_types"], json!(["b", "c.*", "paid,late"]));

    let form = operator.page("tenants/default/endpoints/a/edit").await;
    assert!(form.contains(r#"value="paid,late" checked"#) && form.contains(r#"value="b, c.*""#), "{form}");
}

#[tokio::test]
async fn the_portals_verification_code_accepts_our_requests_and_no_others() {
    let (server, receiver) = start_with(json!({})).await;
    server.publish(json!({"payload": "é"})).await;
    let (request, secret) = (receiver.nth(1).await, server.secret("main").await);
    let headers = Value::from_iter(
        ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|name| (name, request.header(name))),
    );
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../hookyard-console/assets/verify");
    let python = format!(
        "from verify import verify; print([verify('{secret}', {headers}, body.encode()) for body in ['\"é\"', '1']])"
    );
    let node = format!(
        "import('./verify.mjs').then(m => \
         console.log(['\"é\"', '1'].map(body => m.verify('{secret}', {headers}, Buffer.from(body)))))"
    );
    for (program, flag, code) in [("python3", "-Bc", python), ("node", "-e", node)] {
        let output =
            tokio::process::Command::new(program).args([flag, &code]).current_dir(folder).output().await.unwrap();
        assert_eq!(
            String::from_utf8_lossy(&output.stdout).to_lowercase().replace(' ', "").trim(),
            "[true,false]",
            "{output:?}"
        );
    }
}
