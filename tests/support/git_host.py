"""What the loopback GitHub and Azure DevOps have in common: credentials, throttling and faults."""

import asyncio

from aiohttp import web
from aiohttp.test_utils import TestServer

READ_TOKEN = "reading-0123456789"
WRITE_TOKEN = "writing-9876543210"


class LoopbackHost:
    """A subclass gives `routes`, `token`, `refusal`, `throttle` and `settings`."""

    def __init__(self, repo):
        self.repo = repo
        self.pulls = []
        self.requests = []
        """(method, path, token) of each."""
        self.page_size = 100
        self.faults = []
        """Answers to give first, in place of the real ones."""
        self.after = None
        """Awaited with each request that has had its effect. It may return another answer."""
        self.most_at_once = self._at_once = self.refused = 0

    async def __aenter__(self):
        app = web.Application(middlewares=[self._front])
        app.add_routes(self.routes())
        self._server = TestServer(app, host="127.0.0.1")
        await self._server.start_server()
        self.url = f"http://127.0.0.1:{self._server.port}"
        return self

    async def __aexit__(self, *_):
        await self._server.close()

    @web.middleware
    async def _front(self, request, handler):
        token = self.token(request)
        self.requests.append((request.method, request.path, token))
        self._at_once += 1
        self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            await request.read()
            await asyncio.sleep(0.001)
            if self.faults:
                return self.faults.pop(0)
            if (writes := self.may_write(request, token)) is None:
                self.refused += 1
                return self.refusal()
            if request.method != "GET" and not writes:
                return web.json_response({"message": f"{token} may not write"}, status=403)
            response = await handler(request)
            instead = await self.after(request) if self.after else None
            return response if instead is None else instead
        finally:
            self._at_once -= 1

    def may_write(self, request, token):
        """None if the token is not valid."""
        return {READ_TOKEN: False, WRITE_TOKEN: True}.get(token)

    def commit_named(self, name):
        if not (found := self.repo.log("-1", name)):
            raise web.HTTPNotFound
        return found[0]

    def add_pull(self, branch, target, title, body):
        """Its number, or None if the branch has an open one."""
        if any(pull["branch"] == branch and pull["open"] for pull in self.pulls):
            return None
        assert {branch, target} <= self.repo.branches().keys()
        number = len(self.pulls) + 1
        self.pulls.append(
            {"number": number, "branch": branch, "target": target, "title": title, "body": body, "open": True}
        )
        return number
