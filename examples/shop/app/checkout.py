"""Totals an order, at the price that pricing gives."""

import os

import requests
from flask import Flask

SHIPPING = 4.5

app = Flask(__name__)


@app.post("/orders/<item>")
def order(item: str) -> dict[str, float]:
    reply = requests.get(f"{os.environ['PRICING_URL']}/prices/{item}", timeout=30)
    reply.raise_for_status()
    return {"total": reply.json()["price"] + SHIPPING}
