"""Streams that random ones seldom hit. Their written-out counts check the oracle as well as the bot."""

import pytest

from tests.told.comparison import Comparison
from tests.told.oracle import Alert

OUTAGE = Alert("Outage", "edge-a", 0)
ERRORS = Alert("Errors", "web-a", 1)
LATENCY = Alert("Latency", "api-a", 1)
DISK = Alert("Disk", "db-a", 3)


class Stream(Comparison):
    def __init__(self):
        super().__init__()
        self._starts = {}

    def fire(self, *alerts):
        self._starts |= dict.fromkeys(alerts, self.clock())
        self.repeat(*alerts)

    def repeat(self, *alerts):
        self.deliver(*((alert, self._starts[alert]) for alert in alerts))

    def clear(self, alert):
        self.deliver((alert, self._starts[alert], self.clock()))

    @property
    def summary(self):
        """The state, the severity, and how often the commanders have been mentioned."""
        record = self.bot.get(f"/v1/incidents/{self.oracle.current.id}")
        return record["state"], record["severity"], self.mentioned["commander"]


@pytest.fixture
def stream():
    made = Stream()
    yield made
    made.bot.close()


def test_an_unanswered_call_is_repeated_three_times_however_often_the_sender_repeats(stream):
    stream.fire(ERRORS)
    for _ in range(8):
        stream.wait(7)
        stream.repeat(ERRORS)
    assert stream.summary == ("open", 1, 4)


def test_an_acknowledgement_covers_new_rules_for_half_an_hour(stream):
    stream.fire(ERRORS, DISK)
    stream.acknowledge("member")
    for _ in range(2):
        stream.fire(LATENCY)
        stream.clear(LATENCY)
    assert (stream.summary, stream.mentioned["member"]) == (("acknowledged", 1, 1), 1)
    stream.clear(ERRORS)
    stream.wait(30)
    stream.fire(ERRORS)
    assert stream.summary == ("open", 1, 2)


def test_a_warning_after_a_resolved_sev0_calls_nobody(stream):
    stream.fire(OUTAGE)
    stream.clear(OUTAGE)
    stream.wait(6)
    stream.fire(DISK)
    stream.wait(35)
    assert stream.summary == ("open", 3, 1)


def test_a_lowered_severity_does_not_speak_for_a_later_alert(stream):
    stream.fire(OUTAGE)
    stream.acknowledge("member")
    stream.set_severity(4)
    stream.fire(ERRORS)
    assert stream.summary == ("open", 1, 2)


def test_a_late_copy_is_harmless_and_a_later_repeat_is_live(stream):
    stream.fire(ERRORS)
    stream.clear(ERRORS)
    stream.wait(1)
    stream.repeat(ERRORS)
    stream.clear(ERRORS)
    assert stream.summary == ("resolved", 1, 1)
    stream.wait(1)
    stream.repeat(ERRORS)
    assert stream.summary == ("open", 1, 2)


def test_an_alert_that_outlasts_a_resolve_reopens_its_incident(stream):
    stream.fire(ERRORS)
    stream.resolve()
    stream.wait(14)
    stream.repeat(ERRORS)
    assert stream.summary == ("resolved", 1, 1)
    stream.wait(1)
    stream.repeat(ERRORS)
    assert (stream.oracle.current.id, stream.summary) == ("INC-1", ("open", 1, 2))


def test_a_dismissed_alert_joins_the_newer_incident(stream):
    stream.fire(ERRORS)
    stream.resolve()
    stream.wait(20)
    stream.fire(DISK)
    stream.repeat(ERRORS)
    assert (stream.oracle.current.id, stream.summary) == ("INC-2", ("open", 1, 2))
    stream.clear(ERRORS)
    stream.clear(DISK)
    assert stream.summary == ("resolved", 1, 2)


def test_a_reopened_incident_outlasts_its_old_alert(stream):
    stream.fire(ERRORS)
    stream.resolve()
    stream.reopen()
    stream.clear(ERRORS)
    assert stream.summary == ("open", 1, 2)


def test_a_call_that_a_silence_held_is_a_new_message(stream):
    stream.fire(DISK)
    stream.silence(60)
    stream.fire(ERRORS)
    stream.wait(20)
    assert stream.summary == ("open", 1, 0)
    stream.unsilence()
    assert stream.summary == ("open", 1, 1)


def test_a_flapping_rules_fourth_call_waits_and_is_not_dropped(stream):
    for _ in range(6):
        stream.fire(ERRORS)
        stream.clear(ERRORS)
    stream.fire(ERRORS)
    assert stream.summary == ("open", 1, 3)
    stream.wait(10)
    assert stream.summary == ("open", 1, 4)


def test_a_reopening_calls_at_once_though_its_rule_has_been_flapping(stream):
    for _ in range(3):
        stream.fire(ERRORS)
        stream.clear(ERRORS)
    stream.reopen()
    assert stream.summary == ("open", 1, 4)


def test_a_storm_of_rules_gets_ten_calls_and_a_sev0_still_gets_its_own(stream):
    for number in range(10, 22):
        stream.fire(alert := Alert(f"Rule{number}", f"node-{number}", 1))
        stream.clear(alert)
    assert stream.summary == ("resolved", 1, 10)
    stream.fire(OUTAGE)
    assert stream.summary == ("open", 0, 11)


def test_a_sev1_among_thirty_rules_is_called_and_listed(stream):
    stream.fire(*(Alert(f"Rule{number}", f"node-{number}", 3) for number in range(10, 40)))
    stream.fire(ERRORS)
    assert stream.summary == ("open", 1, 1)
