"""Invented tasks with ordinary variety, each in its usual layout and in several changed ones."""

from collections.abc import Callable
from random import Random

from pydantic import JsonValue

SYLLABLES = ("ka", "lo", "mir", "ten", "va", "ros", "bel", "un", "dor", "sha", "pe", "lin")
GOODS = [
    f"{kind} {thing}"
    for kind in ("Steel", "Blue", "Large", "Spare")
    for thing in ("bolts", "pallet", "cable", "valve")
]
CHARGES = ("Line haul", "Fuel surcharge", "Pallet handling", "Liftgate", "Customs", "Storage", "Waiting time")
PROBLEMS = ("cannot sign in", "was charged twice", "sees an empty page", "wants a refund", "has lost a file")
FILLER = (
    "please",
    "help",
    "since",
    "yesterday",
    "the",
    "app",
    "shows",
    "an",
    "error",
    "when",
    "I",
    "try",
    "again",
)
Generator = Callable[[Random, str], JsonValue]


def _name(random: Random) -> str:
    return " ".join("".join(random.choices(SYLLABLES, k=random.randint(2, 3))).title() for _ in range(2))


def _sentence(random: Random) -> str:
    return " ".join(random.choices(FILLER, k=random.randint(4, 30))).capitalize() + random.choice(".!?")


def listed_invoice(random: Random, change: str) -> str:
    lines = {one: random.uniform(5, 3000) for one in random.sample(CHARGES, random.randint(1, 5))}
    supplier = _name(random) + random.choice([" Ltd", " GmbH", " & Sons", ", Inc."])
    head = [f"{supplier}, invoice F-{random.randrange(10**5)}", f"Date: 2027-{random.randint(1, 12):02}-14"]
    rows = [f"- {name}: {amount:,.2f}" for name, amount in lines.items()]
    rows += [f"Discount: {random.uniform(1, 50):.2f}"] * (random.random() < 0.1)
    total = f"{sum(lines.values()):,.2f}"
    foot = {
        "": [f"Total: {total}"],
        "another label": [f"Total on account: {total}"],
        "one more line": [f"Total: {total}", f"Balance: {random.uniform(1, 9000):,.2f}"],
        "decimal commas": [f"Total: {total.translate(str.maketrans(',.', '.,'))}"],
    }
    return "\n".join([*head, *rows, *foot[change]])


def table_invoice(random: Random, change: str) -> str:
    """Three suppliers, each with its own words, and goods from an open list."""
    number, total = random.choice([("Invoice", "Total"), ("Bill no.", "Amount due"), ("Reference", "To pay")])
    rows = []
    for _ in range(random.randint(1, 8)):
        goods = random.choice(GOODS) if random.random() < 0.7 else _name(random)
        count, price = random.randint(1, 40), f"{random.uniform(1, 400):.2f}"
        rows.append(
            f"{count} | {goods} | {price}" if change == "other columns" else f"{goods}  {count} x {price}"
        )
    foot = [f"VAT: {random.uniform(1, 900):.2f}", f"{total}: {random.uniform(1, 9000):.2f}"]
    foot = {"lines swapped": foot[::-1], "a line gone": foot[1:]}.get(change, foot)
    return "\n".join([f"{number}: {random.randrange(10**6)}", f"Customer: {_name(random)}", *rows, *foot])


def ticket(random: Random, change: str) -> str:
    who, priority = _name(random), random.choice(["low", "normal", "high", "urgent"])
    head = [
        f"From: {who} <{who.split()[0].lower()}@example.com>",
        f"Subject: {who} {random.choice(PROBLEMS)}",
    ]
    head += [f"Severity: P{random.randint(1, 4)}" if change == "another field" else f"Priority: {priority}"]
    head += [f"Order: {random.randrange(10**6)}"] * (random.random() < 0.3)
    body = [_sentence(random) for _ in range(random.randint(1, 4))]
    forwarded = ["---------- Forwarded message ----------"] * (change == "forwarded")
    return "\n".join([*forwarded, *head, "", *body, random.choice(["Thanks", "Regards", ""]), who])


def order(random: Random, change: str) -> JsonValue:
    def item() -> JsonValue:
        price = round(random.uniform(1, 400), 2)
        priced: dict[str, JsonValue] = (
            {"price_cents": int(price * 100)} if change == "another key" else {"price": price}
        )
        count = random.randint(1, 9)
        return {"sku": _name(random), "quantity": str(count) if change == "another type" else count} | priced

    body: dict[str, JsonValue] = {
        "id": random.randrange(10**6),
        "customer": {"name": _name(random), "phone": None if random.random() < 0.2 else "555"},
        "items": [item() for _ in range(random.randint(1, 6))],
        "stock": {_name(random): random.randint(0, 9) for _ in range(random.randint(0, 2))},
    }
    optional: dict[str, JsonValue] = {"coupon": "SPRING", "note": _sentence(random), "gift": True}
    shares = {"coupon": 0.15, "note": 0.3, "gift": 0.02}
    body |= {key: value for key, value in optional.items() if random.random() < shares[key]}
    return body if change == "a key gone" else body | {"currency": random.choice(["EUR", "USD"])}


def free_text(random: Random, change: str) -> str:
    return " ".join(_sentence(random) for _ in range(random.randint(1, 4)))


GENERATORS: dict[str, tuple[Generator, tuple[str, ...]]] = {
    "listed invoices": (listed_invoice, ("another label", "one more line", "decimal commas")),
    "table invoices": (table_invoice, ("other columns", "lines swapped", "a line gone")),
    "tickets": (ticket, ("another field", "forwarded")),
    "JSON orders": (order, ("another key", "another type", "a key gone")),
    "free text": (free_text, ()),
}
