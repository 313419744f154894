use std::time::Duration;

const FIRST_REST: Duration = Duration::from_millis(5);
const LONGEST_REST: Duration = Duration::from_millis(200);

/// The rests between looks at something that the server is doing. They start short, because most work is.
pub(super) struct Poll(Duration);

impl Poll {
    pub(super) fn new() -> Self {
        Self(FIRST_REST)
    }

    pub(super) async fn rest(&mut self) {
        tokio::time::sleep(self.0).await;
        self.0 = (self.0 * 2).min(LONGEST_REST);
    }
}
