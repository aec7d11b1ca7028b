//! One `compact` call, with the assemblies before and after it.

use super::TraceView;
use crate::contract::{CompactResult, Marker, Method, Trigger, js, tokens};
use crate::ledger::{Assembly, TracedCall, last_turn, session_of};
use crate::scenario::Step;
use crate::scenario::script::Action;
use crate::trace::{Call, CallbackName, Event, Kind, Notice, Request, Response};

pub struct Compaction<'a> {
    pub index: usize,
    pub event: &'a Event,
    pub call: &'a Call,
    pub session: &'a str,
    /// The call's result. `None` if the call did not return, or returned `undefined`.
    pub result: Option<CompactResult>,
    /// The request that the provider had just refused as too long.
    pub refused: Option<&'a Request>,
    /// Whether this call handed the work to the host.
    pub delegated: bool,
    /// Whether the host's built-in compaction shortened the transcript for this call.
    pub host_compacted: bool,
    /// The events that this call caused.
    effects: Vec<&'a Kind>,
    before: Option<usize>,
    after: Option<usize>,
}

impl<'a> Compaction<'a> {
    pub(super) fn all(view: &TraceView<'a>) -> Vec<Self> {
        view.calls_of(Method::Compact).map(|placed| Self::read(view, placed)).collect()
    }

    fn read(view: &TraceView<'a>, TracedCall { index, event, call }: TracedCall<'a>) -> Self {
        let (events, assemblies) = (view.events, &view.ledger.assemblies);
        let effects: Vec<&Kind> = view.effects_of(call).map(|(_, effect)| &effect.kind).collect();
        let caused = |test: fn(&Kind) -> bool| effects.iter().any(|kind| test(kind));
        let this_turn = events[..index].iter().rev().take_while(|other| other.step == event.step);
        let last_request = this_turn.filter(|other| other.turn == event.turn).find_map(|other| {
            match &other.kind {
                Kind::Request(request) => Some(request),
                _ => None,
            }
        });
        let opens = |assembly: &Assembly<'_>| {
            assembly.opens_attempt && assembly.session == session_of(event)
        };
        let split = assemblies.partition_point(|assembly| assembly.index < index);
        Self {
            index,
            event,
            call,
            session: session_of(event),
            result: call.returned().and_then(|result| CompactResult::read(&result.value)),
            refused: last_request
                .filter(|request| matches!(request.response, Response::Overflow { .. })),
            delegated: caused(
                |kind| matches!(kind, Kind::Callback(back) if back.name == CallbackName::Delegate && back.answer.is_ok()),
            ),
            host_compacted: caused(|kind| matches!(kind, Kind::Notice(Notice::Compacted))),
            effects,
            before: assemblies[..split].iter().rposition(opens),
            after: assemblies[split..].iter().position(opens).map(|found| split + found),
        }
    }

    pub fn trigger(&self, view: &TraceView<'_>) -> Trigger {
        match (self.refused, self.step(view)) {
            (Some(_), _) => Trigger::Overflow,
            (None, Some(_)) => Trigger::Manual,
            (None, None) => Trigger::Budget,
        }
    }

    fn step<'c>(&self, view: &TraceView<'c>) -> Option<&'c crate::scenario::Compact> {
        view.script.acts.iter().find_map(|act| match &act.action {
            Action::Other(Step::Compact(step)) if act.step == self.event.step => Some(step),
            _ => None,
        })
    }

    pub fn was_timed_out(&self, view: &TraceView<'_>) -> bool {
        let in_turn = self.event.turn.is_some_and(|turn| view.script.turns[turn].spec.times_out);
        in_turn || self.step(view).is_some_and(|step| step.times_out)
    }

    fn delegate_answers(&self) -> impl Iterator<Item = &'a Result<serde_json::Value, String>> {
        self.effects.iter().filter_map(|kind| match kind {
            Kind::Callback(back) if back.name == CallbackName::Delegate => Some(&back.answer),
            _ => None,
        })
    }

    /// Says whether the engine called the host's compaction delegate, successfully or not.
    pub fn asked_host(&self) -> bool {
        self.delegate_answers().next().is_some()
    }

    /// Returns the delegate's failure reason, if it failed in a call without `runtimeContext`.
    pub fn failed_for_lack_of_context(&self) -> Option<String> {
        self.effects.iter().find_map(|kind| match kind {
            Kind::Callback(back)
                if back.name == CallbackName::Delegate
                    && !js::is_object(&back.params["runtimeContext"]) =>
            {
                CompactResult::read(back.answer.as_ref().ok()?)
                    .filter(|it| !it.ok)
                    .map(|it| it.reason.unwrap_or_default())
            }
            _ => None,
        })
    }

    /// Says whether the engine returned the same result as the delegate.
    pub fn echoes_delegate(&self) -> bool {
        self.delegate_answers().flatten().any(|answer| CompactResult::read(answer) == self.result)
    }

    /// Returns the session's last assembly that opened an attempt. Returns `None` if a compaction,
    /// reset, restart or change of window has happened since.
    pub fn before<'c>(&self, view: &'c TraceView<'a>) -> Option<&'c Assembly<'a>> {
        let before = &view.ledger.assemblies[self.before?];
        let is_stale = view.ledger.compacted_between(self.session, before.index, self.index);
        (!is_stale && is_undisturbed(view, before.event.step, self.event.step)).then_some(before)
    }

    /// Returns the session's next assembly, if it can be compared with the one before.
    pub fn after<'c>(&self, view: &'c TraceView<'a>) -> Option<&'c Assembly<'a>> {
        let after = &view.ledger.assemblies[self.after?];
        let is_other_compaction = |event: &Event| {
            matches!(event.kind, Kind::Notice(Notice::Compacted))
                && event.session == self.event.session
                && event.caused_by != Some(self.call.id)
        };
        let is_comparable = is_undisturbed(view, self.event.step, after.event.step)
            && !view.events[self.index..after.index].iter().any(is_other_compaction);
        is_comparable.then_some(after)
    }

    /// Returns why the session needed this compaction. Returns `None` unless the context was too
    /// large and older turns were the cause.
    pub fn need(&self, view: &TraceView<'a>) -> Option<String> {
        let before = self.before(view)?;
        if let (Some(size), Some(budget)) = (before.excess(), before.budget) {
            return Some(format!(
                "the context was at least {size} tokens, for a budget of {budget}"
            ));
        }
        let request = self
            .refused
            .filter(|request| request.response == Response::Overflow { injected: false })?;
        let own = before.turn.user.marker?;
        let start = request.messages.iter().rposition(|message| message.mentions(own))?;
        let pending = tokens::of_messages(&request.messages[start..])
            + tokens::of_messages(last_turn(before.input));
        (pending <= u64::from(request.window) / 2).then(|| {
            format!(
                "the provider had refused a request as too long for its {} tokens",
                request.window
            )
        })
    }

    /// Returns the change in the context's size by the host's token estimate, without the messages
    /// that were added in between.
    pub fn change(before: &Assembly<'_>, after: &Assembly<'_>) -> i64 {
        let size = |messages| tokens::weighed_with_images(messages) as i64;
        let said = (size(after.input) - size(before.input)).max(0);
        size(after.output) - size(before.output) - said
    }

    /// Returns the texts that appear as dialogue in `before` but not in `after`.
    pub fn removed(before: &Assembly<'_>, after: &Assembly<'_>) -> Vec<Marker> {
        let held = before.shown().spoken.iter().copied();
        held.filter(|marker| after.shown().count(*marker) == 0).collect()
    }
}

/// Says whether these steps all have the same window, and include no reset, restart or crash.
fn is_undisturbed(view: &TraceView<'_>, from: usize, to: usize) -> bool {
    let mut acts = view.script.acts.iter().filter(|act| (from..=to).contains(&act.step)).peekable();
    let window = acts.peek().map(|act| act.window);
    acts.all(|act| {
        let disturbs = matches!(&act.action, Action::Other(step) if step.restarts())
            || act.action.reset_session().is_some();
        Some(act.window) == window && !disturbs
    })
}
