import re

from tests.support.risks import row


async def test_a_full_board_shows_each_roles_critical_risks_and_names_the_rest(ward):
    await ward.send([row(f"ward-{n}", riskLevel="Critical") for n in range(32)] + [row("ward-99")])
    await ward.send(row("pacu", riskType="pacu-throughput-risk", riskLevel="Critical"))
    board = await ward.pawl.say("member", "/risks")
    assert "Theatre Coordinator (1)\nCRITICAL" in board
    assert len(set(re.findall(r"RSK-\d+", board))) == 33
    assert re.search(r"more: \d+ critical, 1 high\. CRITICAL RSK-", board)


async def test_an_approver_role_gets_the_risks_that_wait_for_it(ward):
    await ward.send(row())
    await ward.send(row("ward-8"))
    await ward.press("approve")
    await ward.pawl.settle()
    board = await ward.pawl.say("member", "/risks duty-manager")
    assert board.startswith("1 open risk for the Duty Manager\nBed Manager (1)\nHIGH Bed capacity · ward-8")
