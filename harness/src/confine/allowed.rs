//! An entry of `network.allow`.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

/// What a confined process may reach. An entry without a port allows every port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Allowed {
    Everything,
    Ip(IpAddr, Option<u16>),
    Name(String, Option<u16>),
    Socket(PathBuf),
    /// A Unix socket that has a name and no file, written as `@name`.
    AbstractSocket(String),
}

impl Allowed {
    /// Reads an entry. A socket's relative path starts at `folder`.
    pub fn parse(entry: &str, folder: &Path) -> Self {
        let path = folder.join(entry);
        if entry == "*" {
            return Self::Everything;
        } else if let Some(name) = entry.strip_prefix('@') {
            return Self::AbstractSocket(name.into());
        } else if entry.contains('/') || path.metadata().is_ok_and(|it| it.file_type().is_socket())
        {
            return Self::Socket(path);
        }
        let with_port = entry.rsplit_once(':').filter(|_| entry.parse::<IpAddr>().is_err());
        let with_port = with_port.and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
        let (host, port) = with_port.unwrap_or((entry, None));
        let host = host.trim_matches(['[', ']', '.']).to_lowercase();
        match host.parse() {
            Ok(ip) => Self::Ip(normalise(ip), port),
            Err(_) if host == "localhost" => Self::Ip(Ipv4Addr::LOCALHOST.into(), port),
            Err(_) => Self::Name(host, port),
        }
    }
}

impl From<SocketAddr> for Allowed {
    fn from(address: SocketAddr) -> Self {
        Self::Ip(normalise(address.ip()), Some(address.port()))
    }
}

impl fmt::Display for Allowed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Everything => f.write_str("*"),
            Self::Ip(ip, Some(port)) => SocketAddr::new(*ip, *port).fmt(f),
            Self::Ip(ip, None) => ip.fmt(f),
            Self::Name(name, Some(port)) => write!(f, "{name}:{port}"),
            Self::Name(name, None) => f.write_str(name),
            Self::Socket(path) => path.display().fmt(f),
            Self::AbstractSocket(name) => write!(f, "@{name}"),
        }
    }
}

/// Returns 127.0.0.1 for every spelling of `localhost`, and an IPv4 address in its own form.
pub fn normalise(ip: IpAddr) -> IpAddr {
    let ip = ip.to_canonical();
    let is_localhost = ip.is_unspecified() || ip.is_ipv6() && ip.is_loopback();
    if is_localhost { Ipv4Addr::LOCALHOST.into() } else { ip }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_entry_is_normalised() {
        for (entry, expected) in [
            ("LocalHost:80", "127.0.0.1:80"),
            ("[::1]:80", "127.0.0.1:80"),
            ("::1", "127.0.0.1"),
            ("2001:db8::1", "2001:db8::1"),
            ("[2001:db8::1]:443", "[2001:db8::1]:443"),
            ("API.example.:443", "api.example:443"),
            ("run/db.sock", "/project/run/db.sock"),
            ("@bus/1", "@bus/1"),
        ] {
            assert_eq!(Allowed::parse(entry, Path::new("/project")).to_string(), expected);
        }
    }
}
