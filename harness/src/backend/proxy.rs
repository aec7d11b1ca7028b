//! A proxy between the engine and a service, so that a scenario can slow the service, take it down
//! or answer in its place.
//!
//! It forwards bytes of any protocol. A request is all that the engine sends before the service
//! next answers. For HTTP it also reads the answer's status, and the call id in the request.

use std::cell::{Cell, RefCell};
use std::io;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::activity::{Activity, CALL_HEADER, InFlightGuard, Sender};
use super::clock::Sleep;
use super::failure;
use crate::config::Service;
use crate::scenario::{FaultKind, ServiceState};
use crate::trace::{Delivery, Incident, Kind, Strike};

/// The delay of a slow service, on the host's clock.
const SLOW: Duration = Duration::from_millis(150);

const CHUNK_BYTES: usize = 64 << 10;
/// A longer request is reported in parts, so that an upload is not held in memory.
const MAX_REQUEST_BYTES: usize = 16 << 20;
/// After this timeout, a request is assumed to get no answer.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(2);
/// How long the proxy of a service that is down keeps reading, to record the lost request, before
/// it resets the connection.
const DOWN_TIMEOUT: Duration = Duration::from_millis(15);

pub struct Proxy {
    name: String,
    service: SocketAddr,
    state: Cell<ServiceState>,
    /// Whether the service is known to speak HTTP, in which the client always speaks first.
    speaks_http: Cell<bool>,
    /// The armed fault, and the number of the request that it hits, counted from now.
    loss: Cell<Option<(FaultKind, u32)>>,
    activity: Activity,
}

/// What the engine has sent since the service last answered. It is reported when dropped.
struct Request<'a> {
    proxy: &'a Proxy,
    sent: Vec<u8>,
    delivery: Delivery,
    fault: Option<FaultKind>,
    _busy: InFlightGuard,
}

type Pending<'a> = RefCell<Option<Request<'a>>>;

impl Proxy {
    pub fn new(
        name: &str,
        settings: &Service,
        service: SocketAddr,
        activity: Activity,
    ) -> Rc<Self> {
        let (state, loss) = Default::default();
        let speaks_http = settings.ready.is_some().into();
        Rc::new(Self { name: name.into(), service, state, speaks_http, loss, activity })
    }

    pub fn arm(&self, loss: Option<(FaultKind, u32)>) {
        self.loss.set(loss);
    }

    pub fn set(&self, state: ServiceState) {
        self.state.set(state);
    }

    pub async fn serve(self: Rc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((engine, _)) => drop(connections.spawn_local(self.clone().connect(engine))),
                Err(_) => sleep(DOWN_TIMEOUT).await,
            }
            while connections.try_join_next().is_some() {}
        }
    }

    async fn connect(self: Rc<Self>, mut engine: TcpStream) {
        // A client may open a connection long before it has a request, as `fetch` does after an
        // abort. The request must find the service as it is by then.
        if self.speaks_http.get() && !matches!(engine.peek(&mut [0]).await, Ok(1..)) {
            return;
        }
        let pending = Pending::default();
        if self.relay(&mut engine, &pending).await.is_ok() {
            return;
        }
        let state = self.state.get();
        let delivery = if state.works() { Delivery::Unreachable } else { Delivery::Outage };
        let mut lost = pending.take().unwrap_or_else(|| self.request(delivery));
        while lost.sent.len() < MAX_REQUEST_BYTES
            && let Ok(Ok(1..)) = timeout(DOWN_TIMEOUT, engine.read_buf(&mut lost.sent)).await
        {
        }
        if state == ServiceState::Silent {
            // The engine closes the connection if it has a timeout.
            tokio::select! {
                () = self.activity.clock.sleep(Sleep::Answer, ServiceState::SILENCE) => {}
                _ = engine.read_u8() => {}
            }
        }
        match failure::answer(state, &lost.sent) {
            Some(answer) => drop(engine.write_all(answer.as_bytes()).await),
            None => drop(engine.set_zero_linger()),
        }
    }

    /// Forwards bytes in both directions. Returns an error if the connection must be reset.
    async fn relay<'a>(&'a self, engine: &mut TcpStream, pending: &Pending<'a>) -> io::Result<()> {
        self.admit()?;
        let mut service = TcpStream::connect(self.service).await.inspect_err(|cause| {
            self.activity.log(format!("[{}] the service no longer listens: {cause}", self.name));
        })?;
        engine.set_nodelay(true)?;
        service.set_nodelay(true)?;
        let (from_engine, to_engine) = engine.split();
        let (from_service, to_service) = service.split();
        let ended = tokio::try_join!(
            self.send(from_engine, to_service, pending),
            answer(from_service, to_engine, pending),
        );
        // Only an injected failure resets the connection. If either side closed it, nothing more is
        // lost.
        let is_staged = |it: &Request<'_>| it.delivery != Delivery::Accepted || it.fault.is_some();
        let was_refused = pending.borrow().as_ref().is_some_and(is_staged);
        if was_refused { ended.map(drop) } else { Ok(()) }
    }

    async fn send<'a>(
        &'a self,
        mut engine: impl AsyncRead + Unpin,
        mut service: impl AsyncWrite + Unpin,
        pending: &Pending<'a>,
    ) -> io::Result<()> {
        let mut buffer = vec![0; CHUNK_BYTES];
        loop {
            let Ok(read) = timeout(ANSWER_TIMEOUT, engine.read(&mut buffer)).await else {
                pending.take();
                continue;
            };
            let chunk = &buffer[..read?];
            if chunk.is_empty() {
                return service.shutdown().await;
            }
            let earlier = pending.take().filter(|request| request.sent.len() < MAX_REQUEST_BYTES);
            let is_new = earlier.is_none();
            let mut request = earlier.unwrap_or_else(|| self.request(Delivery::Accepted));
            request.sent.extend(chunk);
            if is_new {
                request.fault = self.count_request();
            }
            let is_lost = request.fault == Some(FaultKind::LostRequest) || self.admit().is_err();
            request.delivery = if is_lost { Delivery::Outage } else { Delivery::Accepted };
            pending.replace(Some(request));
            if is_lost {
                return Err(io::ErrorKind::ConnectionReset.into());
            }
            if is_new && self.state.get() == ServiceState::Slow {
                self.activity.clock.sleep(Sleep::Answer, SLOW).await;
            }
            service.write_all(chunk).await?;
        }
    }

    /// Returns the fault that strikes a new request, if one does.
    fn count_request(&self) -> Option<FaultKind> {
        let (fault, remaining) = self.loss.take()?;
        self.loss.set((remaining > 1).then(|| (fault, remaining - 1)));
        (remaining == 1).then_some(fault)
    }

    fn admit(&self) -> io::Result<()> {
        match self.state.get() {
            ServiceState::Up | ServiceState::Slow | ServiceState::Garbled => Ok(()),
            _ => Err(io::ErrorKind::ConnectionReset.into()),
        }
    }

    fn request(&self, delivery: Delivery) -> Request<'_> {
        Request {
            proxy: self,
            sent: Vec::new(),
            delivery,
            fault: None,
            _busy: self.activity.begin(),
        }
    }
}

async fn answer(
    mut service: impl AsyncRead + Unpin,
    mut engine: impl AsyncWrite + Unpin,
    pending: &Pending<'_>,
) -> io::Result<()> {
    let mut buffer = vec![0; CHUNK_BYTES];
    loop {
        let read = service.read(&mut buffer).await?;
        if let Some(request) = pending.borrow_mut().as_mut().filter(|it| it.loses_answer()) {
            if request.fault.is_none() {
                request.delivery = Delivery::Garbled;
            }
            return Err(io::ErrorKind::ConnectionReset.into());
        }
        if let Some((mut request, status)) = pending.take().zip(error_status(&buffer[..read])) {
            request.delivery = Delivery::Rejected(status);
        }
        if read == 0 {
            return engine.shutdown().await;
        }
        engine.write_all(&buffer[..read]).await?;
    }
}

/// Returns the status of an HTTP response that starts with these bytes, if it is an error.
fn error_status(answer: &[u8]) -> Option<u16> {
    let digits = answer.strip_prefix(b"HTTP/1.")?.get(2..5)?;
    str::from_utf8(digits).ok()?.parse().ok().filter(|status| *status >= 400)
}

impl Request<'_> {
    fn loses_answer(&self) -> bool {
        self.fault == Some(FaultKind::LostAnswer) || self.proxy.state.get() == ServiceState::Garbled
    }
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        let sent = String::from_utf8_lossy(&self.sent);
        let mut head = sent.lines().take_while(|line| !line.is_empty());
        let call = head.find_map(|line| line.strip_prefix(CALL_HEADER)?.strip_prefix(':'));
        let Proxy { activity, name, speaks_http, .. } = self.proxy;
        speaks_http.update(|known| known || failure::is_http(&self.sent));
        let sender = Sender::from_header(call);
        activity.report_traffic(sender, name, &sent, self.delivery);
        if let Some(fault) = self.fault {
            let strike = Strike::new(fault, format!("a request to the service \"{name}\""));
            activity.report(sender, Kind::Incident(Incident::Struck(strike)));
        }
    }
}
