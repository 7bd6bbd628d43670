"""Says what an item costs."""

from flask import Flask

PRICES = {"kettle": 30.0, "teapot": 18.0, "mug": 6.0}
DISCOUNTS = {"kettle": 0.1}

app = Flask(__name__)


def discount(item: str) -> float:
    return DISCOUNTS.get(item, 0)


@app.get("/prices/<item>")
def price(item: str) -> dict[str, float]:
    return {"price": PRICES[item] * (1 - discount(item))}


@app.get("/items")
def items() -> list[str]:
    return list(PRICES)
