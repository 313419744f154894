use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::{Call, Record};

const LARGEST_PAGE: usize = 1000;

/// A walk through a list, newest first. A page may be short or empty and still have another after it.
pub(crate) struct Pages<'a> {
    call: Call<'a>,
    left: usize,
    cursor: Option<String>,
    has_more: bool,
}

#[derive(Deserialize)]
struct Page {
    data: Vec<Record>,
    next: Option<String>,
}

impl<'a> Call<'a> {
    /// Reads the list until it ends or has given `limit` items.
    pub(crate) fn pages(self, limit: Option<usize>) -> Pages<'a> {
        Pages { call: self, left: limit.unwrap_or(usize::MAX), cursor: None, has_more: true }
    }
}

impl Pages<'_> {
    pub(crate) async fn next(&mut self) -> Result<Option<Vec<Record>>> {
        if !self.has_more || self.left == 0 {
            return Ok(None);
        }
        let paging = json!({"limit": self.left.min(LARGEST_PAGE), "cursor": self.cursor});
        let Page { data, next } = self.call.clone().query(paging).read().await?;
        self.left = self.left.saturating_sub(data.len());
        self.has_more = next.is_some();
        self.cursor = next;
        Ok(Some(data))
    }

    pub(crate) async fn collect(&mut self) -> Result<Vec<Record>> {
        let mut all = Vec::new();
        while let Some(page) = self.next().await? {
            all.extend(page);
        }
        Ok(all)
    }

    /// Whether the list goes on past what was read.
    pub(crate) fn has_more(&self) -> bool {
        self.has_more
    }
}
