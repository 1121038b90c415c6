//! Asking DNS where a domain has its CardDAV and CalDAV servers (RFC 6764).
#![allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "this asks a name server")]

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use simple_dns::rdata::RData;
use simple_dns::{CLASS, Name, Packet, PacketFlag, Question, RCODE, TYPE};

use super::http::Client;
use super::url::Url;
use crate::AdapterError;
use crate::adapters::items::Format;

const PATIENCE: Duration = Duration::from_secs(3);

/// Where DNS says that the service is, if the connector was given an address. Only encrypted services are asked for.
pub(super) fn service(client: &Client<'_>, format: Format) -> Result<Option<Url>, AdapterError> {
    let (settings, service) = (client.settings, if format == Format::Card { "carddavs" } else { "caldavs" });
    if !settings.is_address {
        return Ok(None);
    }
    let name = format!("_{service}._tcp.{}", settings.access.base.host());
    let servers = settings.name_server.map_or_else(system_servers, |server| vec![server]);
    let ask = |kind| {
        // Going on without an answer could lead to another server than the one that was found before.
        let mut answers = servers.iter().map(|server| ask(*server, &name, kind));
        let first = answers.next().unwrap_or(Ok(Vec::new()));
        let answer = first.or_else(|error| answers.find(Result::is_ok).unwrap_or(Err(error)));
        answer.map_err(|error| AdapterError::retry(format!("DNS did not say where {name} is: {error}")))
    };
    let places = ask(TYPE::SRV)?
        .into_iter()
        .filter_map(|it| if let RData::SRV(place) = it { Some(place) } else { None });
    let Some(place) = places.min_by_key(|place| (place.priority, u16::MAX - place.weight)) else {
        return Ok(None);
    };
    let host = place.target.to_string();
    if matches!(host.as_str(), "" | ".") {
        return Err(AdapterError::misconfigured(format!("DNS says that there is no {name}")));
    }
    let path = |record| if let RData::TXT(text) = record { text.attributes().remove("path")? } else { None };
    let path = ask(TYPE::TXT)?.into_iter().find_map(path).filter(|path| path.starts_with('/'));
    let url = Url::parse(&format!("https://{host}:{}{}", place.port, path.as_deref().unwrap_or("/")));
    let url = url
        .map_err(|why| AdapterError::misconfigured(format!("what DNS says of {name} is unusable: {why}")))?;
    // Anyone on the way could have given that answer, and only a name within the domain has a certificate that shows otherwise.
    match client.http.may_sign(&url) {
        true => Ok(Some(url)),
        false => Err(AdapterError::misconfigured(format!(
            "DNS says that the server of {} is {url}, which is outside that domain. If that is your provider, use that URL",
            settings.access.base.host()
        ))),
    }
}

/// None on a system without that file, where only the well-known URLs are tried.
fn system_servers() -> Vec<SocketAddr> {
    let config =
        std::fs::read("/etc/resolv.conf").ok().and_then(|text| resolv_conf::Config::parse(text).ok());
    config
        .iter()
        .flat_map(|config| &config.nameservers)
        .take(3)
        .map(|server| SocketAddr::new(server.into(), 53))
        .collect()
}

fn ask(server: SocketAddr, name: &str, kind: TYPE) -> io::Result<Vec<RData<'static>>> {
    let [.., high, low] = uuid::Uuid::new_v4().into_bytes();
    let mut query = Packet::new_query(u16::from_be_bytes([high, low]));
    query.set_flags(PacketFlag::RECURSION_DESIRED);
    query.questions.push(Question::new(
        Name::new(name).map_err(io::Error::other)?,
        kind.into(),
        CLASS::IN.into(),
        false,
    ));
    let any: IpAddr =
        if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let (socket, mut bytes) = (UdpSocket::bind((any, 0))?, [0; 4096]);
    socket.connect(server)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    socket.send(&query.build_bytes_vec().map_err(io::Error::other)?)?;
    let length = socket.recv(&mut bytes)?;
    let reply = Packet::parse(&bytes[..length]).map_err(io::Error::other)?;
    match reply.rcode() {
        _ if reply.id() != query.id() => Err(io::Error::other("the answer is to another question")),
        RCODE::NoError | RCODE::NameError => {
            Ok(reply.answers.into_iter().map(|it| it.rdata.into_owned()).collect())
        }
        code => Err(io::Error::other(format!("the name server answered {code:?}"))),
    }
}
