"""Drives the whole bot with made-up alert streams, and compares it with the oracle after every event.

| Property | Holds if |
|---|---|
| called | no Sev0 or Sev1 is left neither called nor covered |
| bounded | nobody is mentioned but as the rules say: never for a repeat, and only so often in a storm |
| true | state, severity and the card's list agree with what is firing |

`TOLD_EXAMPLES=1000` runs the long form, `TOLD_SEED=7` other streams, and `TOLD_ONLY=called` one property.
`tests/told/against.sh COMMIT` tries each property on an earlier commit. All three fail on 8d26d15.
"""

import os
from datetime import timedelta

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.told.comparison import PROPERTIES, Comparison
from tests.told.oracle import Alert

ALERTS = [
    Alert("Errors", "web-a", 1),
    Alert("Outage", "edge-a", 0),
    Alert("Disk", "db-a", 3),
    Alert("Latency", "api-a", 1),
    Alert("Errors", "web-b", 1),
    Alert("Queue", "bus-a", 2),
]
alerts = st.sampled_from(ALERTS)
picks = st.integers(0, 11)
has_incident = precondition(lambda self: self.both.oracle.current)


class WhoIsTold(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.both = Comparison(os.environ.get("TOLD_ONLY", "").split() or PROPERTIES)
        self.starts = {}
        """The start of the sender's latest firing of each alert."""
        self.messages = []
        """All that the sender has written, delivered or not."""

    def teardown(self):
        self.both.bot.close()

    def _send(self, *messages, delayed=False):
        self.messages += messages
        if delayed:
            self.both.wait(0)
        else:
            self.both.deliver(*messages)

    def _new_firing(self, alert):
        self.starts[alert] = self.both.clock()
        return alert, self.starts[alert]

    def _known(self, pick):
        """One of the alerts that have fired, so that few steps are spent on others."""
        known = [alert for alert in ALERTS if alert in self.starts]
        return known[pick % len(known)]

    # The sender

    @initialize(alert=alerts, delayed=st.sampled_from([False] * 7 + [True]))
    def begins(self, alert, delayed):
        self._send(self._new_firing(alert), delayed=delayed)

    @rule(alert=alerts)
    def fires(self, alert):
        """If the alert was firing already, it cleared and fired again between two notifications."""
        self._send(self._new_firing(alert))

    @rule(alert=alerts, user=st.sampled_from(["member", "approver-1"]))
    def fires_after_an_acknowledgement(self, alert, user):
        if self.both.oracle.current:
            self.both.acknowledge(user)
        self.fires(alert)

    @rule(pick=picks, start=st.sampled_from(["same", "same", "same", "later", "earlier"]))
    def clears(self, pick, start):
        alert = self._known(pick)
        if start == "later":
            self._new_firing(alert)
        began = self.starts[alert] - timedelta(hours=start == "earlier")
        self._send((alert, began, self.both.clock()))

    @rule(pick=picks)
    def repeats(self, pick):
        """After a Resolved, this is a late copy, or an alert that had only expired."""
        alert = self._known(pick)
        self._send((alert, self.starts[alert]))

    @precondition(lambda self: any(one.firing_count for one in self.both.oracle.incidents.values()))
    @rule()
    def repeats_the_group(self):
        firing = {alert for one in self.both.oracle.incidents.values() for alert in one.firings}
        self._send(*(one for one in self.starts.items() if one[0] in firing))

    @rule(alert=alerts, overtaken=st.booleans())
    def fires_with_a_delay(self, alert, overtaken):
        self._send(self._new_firing(alert), delayed=True)
        if overtaken:
            self._send((alert, self.starts[alert], self.both.clock()))

    @rule(pick=picks)
    def clears_with_a_delay(self, pick):
        alert = self._known(pick)
        self._send((alert, self.starts[alert], self.both.clock()), delayed=True)

    @rule(back=picks)
    def delivers_late(self, back):
        self.both.deliver(self.messages[-1 - back % len(self.messages)])

    @rule(alert=alerts, times=st.integers(1, 4))
    def flaps(self, alert, times):
        for _ in range(times):
            self.fires(alert)
            self._send((alert, self.starts[alert], self.both.clock()))
        self.fires(alert)

    @precondition(lambda self: len(self.starts) <= len(ALERTS))
    @rule(kind=st.sampled_from(["instances", "rules", "rules in turn"]), severity=st.sampled_from([1, 3, 0]))
    def storms(self, kind, severity):
        storm = [
            Alert("Storm" if kind == "instances" else f"Storm{letter}", f"node-{letter}", severity)
            for letter in "ABCDEFGHIJK"
        ]
        if kind == "rules in turn":
            for alert in storm:
                self.both.deliver(self._new_firing(alert))
                if alert != storm[-1]:
                    self.both.deliver((alert, self.starts[alert], self.both.clock()))
        else:
            self.both.deliver(*map(self._new_firing, storm))

    # People

    @has_incident
    @rule(user=st.sampled_from(["member", "approver-1"]))
    def acknowledge(self, user):
        self.both.acknowledge(user)

    @has_incident
    @rule(severity=st.integers(0, 4))
    def severity(self, severity):
        self.both.set_severity(severity)

    @has_incident
    @rule()
    def resolve(self):
        self.both.resolve()

    @precondition(lambda self: self.both.oracle.current and not self.both.oracle.current.live)
    @rule()
    def reopen(self):
        self.both.reopen()

    @rule(minutes=st.sampled_from([5, 20]))
    def silence(self, minutes):
        self.both.silence(minutes)

    @precondition(lambda self: self.both.oracle.silences)
    @rule()
    def unsilence(self):
        self.both.unsilence(next(iter(self.both.oracle.silences)))

    # Time

    @rule(minutes=st.sampled_from([1, 2, 5, 9]))
    def minutes_pass(self, minutes):
        self.both.wait(minutes)

    @rule(minutes=st.sampled_from([10, 15, 30, 14, 29, 45]))
    def a_while_passes(self, minutes):
        self.both.wait(minutes)


def test_the_right_people_are_told_and_the_card_is_true():
    run_state_machine_as_test(
        seed(int(os.environ.get("TOLD_SEED", 0)))(WhoIsTold),
        settings=settings(
            max_examples=int(os.environ.get("TOLD_EXAMPLES", 40)),
            stateful_step_count=25,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        ),
    )
