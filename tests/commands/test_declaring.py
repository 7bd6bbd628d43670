import pytest
from hypothesis import given
from hypothesis import strategies as st

from handlers.commands.declaration import read_declaration


@pytest.mark.parametrize(
    ("typed", "title", "severity", "service"),
    [
        ("Payments are down p1 payments", "Payments are down", 1, "payments"),
        ("Login broken s0", "Login broken", 0, None),
        ("Login broken S3", "Login broken", 3, None),
        ("Search down sev1 since noon", "Search down since noon", 1, None),
        ("Cart down sev1 again", "Cart down again", 1, None),
        ("Cart down, severity 1, cart.", "Cart down", 1, "cart"),
        ("Cart down - Sev-1 14:05", "Cart down 14:05", 1, None),
        ("Cart down (P1) cart", "Cart down", 1, "cart"),
        ("Checkout sev1 outage", "Checkout outage", 1, None),
        ('Cart down sev1 "cart api"', "Cart down", 1, "cart api"),
        ("[P1] Login broken", "Login broken", 1, None),
        ("p0: Login broken", "Login broken", 0, None),
        ('sev1 "Login broken" auth', "Login broken", 1, "auth"),
        ('"Cart down" p1 again', "Cart down again", 1, None),
        ('"Was a sev3" cart', "Was a sev3", None, "cart"),
        ('"Add to cart" button broken sev1', "Add to cart button broken", 1, None),
        ("Follow-up of the sev1 outage sev3 cart", "Follow-up of the sev1 outage", 3, "cart"),
        ("sev1 Cart down, it was sev3 this morning", "Cart down, it was sev3 this morning", 1, None),
        ("S3 is down", "S3 is down", None, None),
        ("Uploads to S3 failing", "Uploads to S3 failing", None, None),
        ("Cannot write to s3", "Cannot write to s3", None, None),
        ("Backup s3 bucket is full p1 backup", "Backup s3 bucket is full", 1, "backup"),
        ("p99 latency on p1-db is up", "p99 latency on p1-db is up", None, None),
        ("'tis broken sev1", "'tis broken", 1, None),
    ],
)
def test_a_declaration_is_read_as_meant(typed, title, severity, service):
    said = read_declaration(typed)
    assert (said.title, said.severity, said.service) == (title, severity, service)


@given(
    st.lists(st.sampled_from(["Cart", "down", "again", "since", "noon", "500s", "EU"]), min_size=1),
    st.sampled_from(["sev1", "SEV 1", "p1", "S1", "severity=1"]),
    st.data(),
)
def test_a_severity_is_found_anywhere_and_no_word_is_lost(words, severity, data):
    at = data.draw(st.integers(0, len(words)))
    said = read_declaration(" ".join([*words[:at], severity, *words[at:]]))
    assert (said.severity, f"{said.title} {said.service or ''}".split()) == (1, words)


async def test_the_answer_says_how_a_declaration_was_read(pawl):
    answer = await pawl.say("member", "/declare Cart down sev1 again")
    assert "Declared INC-1 as Sev1" in answer
    assert "“again” was read as part of the title" in answer
    assert "No service was named" in answer
    answer = await pawl.say("member", "/declare Uploads to S3 failing service=media")
    assert "Declared INC-2 for media as Sev2" in answer
    assert "“S3” was read as part of the title.\nNo severity was given" in answer
    assert "needs a title" in await pawl.say("member", "/declare sev1")
