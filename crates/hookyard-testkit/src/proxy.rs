use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use crate::{Database, eventually};

/// Stands between a client and PostgreSQL.
pub struct Proxy {
    /// The database's URL through this proxy.
    pub url: String,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    armed: AtomicBool,
    cuts: AtomicUsize,
    stall_at: OnceLock<&'static str>,
    stalled: AtomicBool,
}

fn mentions(bytes: &[u8], word: &[u8]) -> bool {
    bytes.windows(word.len()).any(|window| window == word)
}

impl Proxy {
    pub async fn to(database: &Database) -> Self {
        let (listener, state) = (TcpListener::bind("127.0.0.1:0").await.expect("loopback"), Arc::<State>::default());
        let url = database.url_through(listener.local_addr().expect("it is bound").port());
        let (server, shared) = (database.server.clone(), state.clone());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(relay(client, server.clone(), shared.clone()));
            }
        });
        Self { url, state }
    }

    /// Lets the next transaction commit, but keeps every answer to it back and then cuts its connection.
    /// One that waits for an answer before it sends `COMMIT` would hang.
    pub fn lose_the_next_answer(&self) {
        self.state.armed.store(true, SeqCst);
    }

    /// How many answers were lost.
    pub fn cuts(&self) -> usize {
        self.state.cuts.load(SeqCst)
    }

    /// From now on, a connection that sends `word` goes silent in both directions, and stays open.
    pub fn stall_at(&self, word: &'static str) {
        self.state.stall_at.set(word).expect("one word for each proxy");
    }

    pub async fn until_stalled(&self) {
        eventually("a connection to stall", async || self.state.stalled.load(SeqCst).then_some(())).await;
    }
}

/// ReadyForQuery, outside a transaction.
const TRANSACTION_ENDED: &[u8] = b"Z\0\0\0\x05I";

async fn relay(mut client: TcpStream, server: String, state: Arc<State>) -> std::io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (mut up, mut down, mut withholding) = (Vec::with_capacity(1 << 16), Vec::with_capacity(1 << 16), false);
    loop {
        tokio::select! {
                    read = client.read_buf(&mut up) => {
                        if read? == 0 {
                            return Ok(());
                        }
                        if state.stall_at.get().is_some_and(|word| mentions(&up, word.as_bytes())) {
                            state.stalled.store(true, SeqCst);
                            return std::future::pending().await;
                        }
                        let begins = mentions(&up, b"BEGIN") || mentions(&up, b"FROM hookyard.");
        withholding |= begins && state.armed.swap(false, SeqCst);
                        server.write_all(&up).await?;
                        up.clear();
                    }
                    read = server.read_buf(&mut down) => {
                        if read? == 0 || (withholding && down.ends_with(TRANSACTION_ENDED)) {
                            state.cuts.fetch_add(withholding.into(), SeqCst);
                            return Ok(());
                        }
                        if !withholding {
                            client.write_all(&down).await?;
                            down.clear();
                        }
                    }
                }
    }
}
