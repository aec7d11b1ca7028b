//! Reports the backend's events to the host.
//!
//! axum's handlers must be `Send` and the host's sink is not, so events pass through a channel.

use std::cell::RefCell;
use std::future::poll_fn;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::Clock;
use crate::contract::Marker;
use crate::trace::{CallId, Delivery, Kind, Traffic};

/// The scripted model's name in placeholders, and in the `Traffic` of its embeddings.
pub const MODEL: &str = "model";

/// The HTTP header in which the bridge names the call that caused a request, or `none`.
pub const CALL_HEADER: &str = "x-ctxcheck-call";

pub type Sink = Rc<dyn Fn(Sender, Kind)>;

/// Which engine call caused a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    /// The id of the call, or `None` if no call caused the request.
    Known(Option<CallId>),
    /// The request names no call, because it is not HTTP or comes from another process.
    Unknown,
}

impl Sender {
    pub fn from_header(value: Option<&str>) -> Self {
        value.map_or(Self::Unknown, |value| Self::Known(value.trim().parse().ok()))
    }
}

#[derive(Clone)]
pub struct Activity {
    events: UnboundedSender<(Sender, Kind)>,
    in_flight: Arc<AtomicUsize>,
    pub clock: Arc<Clock>,
}

/// Counts as a request in flight until it is dropped.
pub struct InFlightGuard(Arc<AtomicUsize>);

pub struct Relay {
    events: RefCell<UnboundedReceiver<(Sender, Kind)>>,
    sink: RefCell<Option<Sink>>,
}

impl Activity {
    pub fn new(clock: Arc<Clock>) -> (Self, Rc<Relay>) {
        let (sender, receiver) = unbounded_channel();
        let relay = Relay { events: RefCell::new(receiver), sink: RefCell::default() };
        (Self { events: sender, in_flight: Arc::default(), clock }, Rc::new(relay))
    }

    pub fn report(&self, sender: Sender, event: Kind) {
        // Sending fails only after the backend is dropped, when no listener is left.
        let _ = self.events.send((sender, event));
    }

    /// Reports a line from the backend's own log.
    pub fn log(&self, line: String) {
        self.report(Sender::Unknown, Kind::Log(line));
    }

    pub fn report_traffic(&self, sender: Sender, service: &str, sent: &str, delivery: Delivery) {
        let mut markers: Vec<_> = Marker::find_all(sent).map(|found| found.marker).collect();
        markers.sort_unstable();
        markers.dedup();
        self.report(sender, Kind::Traffic(Traffic { service: service.into(), markers, delivery }));
    }

    pub fn begin(&self) -> InFlightGuard {
        self.in_flight.fetch_add(1, Ordering::Relaxed);
        InFlightGuard(self.in_flight.clone())
    }

    pub fn in_flight(&self) -> usize {
        self.in_flight.load(Ordering::Relaxed)
    }
}

impl Drop for InFlightGuard {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Relay {
    pub async fn run(self: Rc<Self>) {
        while let Some(event) = poll_fn(|cx| self.events.borrow_mut().poll_recv(cx)).await {
            self.deliver(event);
        }
    }

    pub fn attach(&self, sink: Sink) {
        self.flush();
        self.sink.replace(Some(sink));
    }

    pub fn flush(&self) {
        let waiting = std::iter::from_fn(|| self.events.borrow_mut().try_recv().ok());
        waiting.for_each(|event| self.deliver(event));
    }

    fn deliver(&self, (sender, event): (Sender, Kind)) {
        let sink = self.sink.borrow().clone();
        if let Some(sink) = sink {
            sink(sender, event);
        }
    }
}
