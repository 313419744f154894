use std::net::{IpAddr, SocketAddr};

use http::HeaderMap;
use ipnet::IpNet;

/// Where a request came from: the nearest hop that is not one of our own proxies. Only those are believed
/// about the hop before them, so a caller gains nothing by sending `X-Forwarded-For` itself.
pub fn client_address(peer: IpAddr, headers: &HeaderMap, trusted_proxies: &[IpNet]) -> Option<IpAddr> {
    let lists = headers.get_all("x-forwarded-for").iter().rev();
    let mut hops = lists.flat_map(|list| list.as_bytes().rsplit(|byte| *byte == b','));
    let mut nearest = peer.to_canonical();
    while trusted_proxies.iter().any(|net| net.contains(&nearest))
        && let Some(hop) = hops.next()
    {
        let hop = str::from_utf8(hop).ok()?.trim();
        nearest = hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip())).ok()?;
        nearest = nearest.to_canonical();
    }
    Some(nearest)
}

#[cfg(test)]
mod tests {
    use http::{HeaderName, HeaderValue};

    use super::*;

    #[test]
    fn only_trusted_proxies_are_believed() {
        let trusted = ["10.0.0.0/8".parse().unwrap()];
        let cases: [(_, &[&[u8]], _); 6] = [
            ("192.0.2.1", &[b"198.51.100.1"], Some("192.0.2.1")),
            ("::ffff:10.0.0.1", &[b"203.0.113.9, 198.51.100.1:443, 10.0.0.2"], Some("198.51.100.1")),
            ("10.0.0.1", &[b"203.0.113.9", b"2001:db8::1"], Some("2001:db8::1")),
            ("10.0.0.1", &[b"\xff, 198.51.100.1"], Some("198.51.100.1")),
            ("10.0.0.1", &[], Some("10.0.0.1")),
            ("10.0.0.1", &[b"198.51.100.1, unknown"], None),
        ];
        for (peer, lists, expected) in cases {
            let header =
                |list: &&[u8]| (HeaderName::from_static("x-forwarded-for"), HeaderValue::from_bytes(list).unwrap());
            let given = lists.iter().map(header).collect();
            assert_eq!(client_address(peer.parse().unwrap(), &given, &trusted), expected.map(|ip| ip.parse().unwrap()));
        }
    }
}
