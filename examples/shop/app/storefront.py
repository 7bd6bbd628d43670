"""Takes customers' orders, and passes them to checkout."""

import os

import requests
from flask import Flask

app = Flask(__name__)


@app.post("/buy/<item>")
def buy(item: str) -> tuple[dict[str, str], int]:
    reply = requests.post(f"{os.environ['CHECKOUT_URL']}/orders/{item}", timeout=30)
    if not reply.ok:
        return {"message": "Something went wrong."}, 502
    return {"message": f"Thank you. That is {reply.json()['total']:.2f}."}, 200
