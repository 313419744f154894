//! A shop that takes each of Stripe's payment events once, and emits its own event in the same transaction.
//!
//! ```sh
//! STRIPE_WEBHOOK_SECRET=whsec_example cargo run -p hookyard-app --features sqlite --example shop
//! curl -X PUT http://127.0.0.1:3000/orders/A7
//! ```
//!
//! Stripe posts to `/stripe` about payment intents that have the order's id as `metadata.order`. When one succeeds,
//! `order.paid` waits in the outbox of `shop.db` for Hookyard's relay.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    routing::{post, put},
};
use hookyard_app::{
    Error, NewMessage, Payload, Receiver, Replay, SecretRef, Webhook, outbox,
    replay::{self, SqlStore},
    versions,
};
use serde::Deserialize;
use serde_json::json;
use sqlx::{
    SqlitePool,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions},
};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    tracing_subscriber::fmt::init();
    let secret = "env:STRIPE_WEBHOOK_SECRET".parse().map_err(anyhow::Error::msg)?;
    let shop = routes(open("shop.db".as_ref()).await?, secret)?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
    println!("The shop is at http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, shop).await?)
}

pub(crate) async fn open(file: &std::path::Path) -> sqlx::Result<SqlitePool> {
    let options =
        SqliteConnectOptions::new().filename(file).create_if_missing(true).journal_mode(SqliteJournalMode::Wal);
    // SQLite has one writer at a time, and a pool is a fairer queue than its lock.
    let pool = SqlitePoolOptions::new().max_connections(1).connect_with(options).await?;
    let orders = "CREATE TABLE IF NOT EXISTS orders (id text PRIMARY KEY, payment text, received integer DEFAULT 0)";
    sqlx::query(orders).execute(&pool).await?;
    hookyard_app::create_tables(&pool).await?;
    tokio::spawn(replay::keep_clean(Arc::new(SqlStore::new(pool.clone()))));
    Ok(pool)
}

pub(crate) fn routes(pool: SqlitePool, secret: SecretRef) -> anyhow::Result<Router> {
    let stripe = Receiver::builder("stripe", "stripe".parse()?).secret_ref(secret).build(Replay::InTransaction)?;
    Ok(Router::new()
        .route("/orders/{id}", put(place_order))
        .route("/stripe", post(take_payment).route_layer(stripe))
        .with_state(pool))
}

async fn place_order(State(pool): State<SqlitePool>, Path(id): Path<String>) -> Result<(), Error> {
    sqlx::query("INSERT OR IGNORE INTO orders (id) VALUES (?)").bind(id).execute(&pool).await?;
    Ok(())
}

async fn take_payment(
    State(pool): State<SqlitePool>,
    webhook: Webhook,
    Json(event): Json<Event>,
) -> Result<StatusCode, Error> {
    let Object::PaymentIntent { id, status, amount_received, metadata: Metadata { order: Some(order) } } =
        event.data.object
    else {
        return Ok(StatusCode::OK);
    };
    let paid = status == "succeeded";
    // Stripe's times are whole seconds. Within one, success is the last word.
    let version = event.created * 2 + i64::from(paid);

    let mut transaction = pool.begin().await?;
    if replay::claim(&mut transaction, &webhook.replay_key).await?
        && versions::advance(&mut transaction, &webhook.tenant, &id, version).await?
    {
        let update = sqlx::query("UPDATE orders SET payment = ?, received = received + ? WHERE id = ?");
        let updated = update.bind(&status).bind(amount_received).bind(&order).execute(&mut *transaction).await?;
        if updated.rows_affected() == 0 {
            // The payment has overtaken its order. The claim rolls back too, so Stripe's retry will be new.
            return Ok(StatusCode::CONFLICT);
        }
        if paid {
            let payload = Payload::json(&json!({"order": order, "amount": amount_received}))?;
            outbox::publish(&mut transaction, &webhook.tenant, &NewMessage::new("order.paid", payload)).await?;
        }
    }
    transaction.commit().await?;
    Ok(StatusCode::OK)
}

#[derive(Deserialize)]
struct Event {
    created: i64,
    data: Data,
}

#[derive(Deserialize)]
struct Data {
    object: Object,
}

#[derive(Deserialize)]
#[serde(tag = "object", rename_all = "snake_case")]
enum Object {
    PaymentIntent {
        id: String,
        status: String,
        amount_received: i64,
        metadata: Metadata,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Metadata {
    order: Option<String>,
}
