"""Runs a script against the demo, and plays its approver, who edits what can be edited to 8."""

import json
import os
import re
import subprocess
import sys
import time

import httpx


def main(script):
    with httpx.Client(base_url=os.environ["PAWL_URL"], transport=httpx.HTTPTransport(retries=8)) as demo:
        demo.get("/demo").raise_for_status()
        with subprocess.Popen([sys.executable, script]) as example:
            while example.poll() is None:
                for message in demo.get("/demo/messages").json():
                    card = json.dumps(message["activity"])
                    if '"verb": "approve"' in card and "invoice-triage" not in card and "RSK-" not in card:
                        typed = dict.fromkeys(re.findall(r'"id": "(edit_\w+)"', card), "8")
                        click = {
                            "message": message["id"],
                            "verb": "edit" if typed else "approve",
                            "data": typed,
                        }
                        demo.post("/demo/click", json={"user": "approver-1", **click})
                time.sleep(0.2)
    sys.exit(example.returncode)


if __name__ == "__main__":
    main(sys.argv[1])
