"""The part of GitHub's REST API that Pawl uses, written from its documentation, over a real repository."""

from base64 import encodebytes
from datetime import timedelta
from secrets import token_hex

import jwt
from aiohttp import web
from aiohttp.web import json_response

from tests.support.git_host import READ_TOKEN, WRITE_TOKEN, LoopbackHost

STATUS = {"A": "added", "M": "modified", "D": "removed", "R": "renamed"}


class GitHubServer(LoopbackHost):
    def __init__(self, repo):
        super().__init__(repo)
        self.apps = {}
        """Each App's public key."""
        self.issued = {}

    def may_write(self, request, token):
        if request.path.endswith(("/installation", "/access_tokens")):
            return True if self._app(token) else None
        if (one := self.issued.get(token)) and self.repo.now < one["expires"]:
            return "permissions" not in one or "write" in one["permissions"].values()
        return super().may_write(request, token)

    def _app(self, token):
        """The App that signed it, if it holds now and for at most ten more minutes."""
        now, untimed = self.repo.now.timestamp(), {"verify_exp": False, "verify_iat": False}
        try:
            app = jwt.decode(token, options={"verify_signature": False})["iss"]
            claims = jwt.decode(token, self.apps[app], ["RS256"], options=untimed)
        except (jwt.InvalidTokenError, KeyError):
            return None
        return app if claims["iat"] <= now < claims["exp"] <= now + 600 else None

    async def _installation(self, request):
        return json_response({"id": 42})

    async def _access_token(self, request):
        asked, token, expires = (
            await request.json(),
            f"ghs_{token_hex(18)}",
            self.repo.now + timedelta(hours=1),
        )
        if asked.get("repositories", ["store"]) != ["store"]:
            raise web.HTTPUnprocessableEntity
        self.issued[token] = asked | {"app": self._app(self.token(request)), "expires": expires}
        return json_response({"token": token, "expires_at": expires.isoformat()}, status=201)

    def settings(self, *services):
        return {
            "host": "github",
            "url": f"{self.url}/shop/store",
            "token": READ_TOKEN,
            "write_token": WRITE_TOKEN,
            "services": {name: {"environment": f"{name}-live"} for name in services},
        }

    def token(self, request):
        return request.headers.get("Authorization", "").removeprefix("Bearer ")

    def refusal(self):
        return json_response({"message": "Bad credentials"}, status=401)

    def throttle(self, seconds):
        return json_response({"message": "Slow down"}, status=403, headers={"Retry-After": str(seconds)})

    def routes(self):
        root = "/api/v3/repos/shop/store"
        return [
            web.get(root, self._repository),
            web.get(root + "/installation", self._installation),
            web.post("/api/v3/app/installations/42/access_tokens", self._access_token),
            web.get(root + "/deployments", self._deployments),
            web.get(root + "/deployments/{id}/statuses", self._statuses),
            web.get(root + "/compare/{base}...{head}", self._compare),
            web.get(root + "/commits", self._commits),
            web.get(root + "/commits/{sha}", self._commit),
            web.get(root + "/contents/{path:.+}", self._contents),
            web.get(root + "/git/commits/{sha}", self._git_commit),
            web.post(root + "/git/commits", self._create_commit),
            web.get(root + "/git/matching-refs/heads/{prefix:.+}", self._refs),
            web.post(root + "/git/refs", self._create_ref),
            web.delete(root + "/git/refs/heads/{name:.+}", self._delete_ref),
            web.post(root + "/merges", self._merge),
            web.get(root + "/pulls", self._pulls),
            web.post(root + "/pulls", self._create_pull),
        ]

    def _page(self, request, items, size=None, wrap=list):
        size = size or min(int(request.query.get("per_page", 30)), self.page_size)
        page = int(request.query.get("page", 1))
        link = {"Link": f'<{request.url.update_query(page=page + 1)}>; rel="next"'}
        return json_response(
            wrap(items[(page - 1) * size : page * size]), headers=link if len(items) > page * size else {}
        )

    def _files(self, base, head):
        return [
            {"filename": path, "status": STATUS[status]} | ({"previous_filename": old} if old else {})
            for status, path, old in self.repo.diff(base, head)
        ]

    async def _repository(self, request):
        return json_response({"default_branch": "main"})

    async def _deployments(self, request):
        listed = [
            {
                "id": n,
                "sha": one.sha,
                "ref": "main",
                "created_at": (one.at - timedelta(minutes=2)).isoformat(),
            }
            for n, one in enumerate(self.repo.shipments)
            if f"{one.service}-live" == request.query["environment"]
        ]
        return self._page(request, listed[::-1])

    async def _statuses(self, request):
        one, *later = self.repo.shipments[int(request.match_info["id"]) :]
        states = [
            ("queued", one.at - timedelta(minutes=2)),
            ("success" if one.succeeded else "failure", one.at),
        ]
        states += [("inactive", other.at) for other in later if one.succeeded and other.succeeded][:1]
        states = [state for state in states[:-1] if self.repo.now - state[1] < timedelta(days=90)] + states[
            -1:
        ]
        return self._page(
            request, [{"state": state, "created_at": at.isoformat()} for state, at in states[::-1]]
        )

    async def _compare(self, request):
        base, head = request.match_info["base"], request.match_info["head"]
        if (commits := self.repo.log(f"{base}..{head}")) is None:
            raise web.HTTPNotFound
        size = int(request.query.get("per_page", 0))
        shown = commits[::-1][:size] if size else commits[:250][::-1]
        files = self._files(self.repo.git("merge-base", base, head), head)[:300]
        return json_response(
            {"total_commits": len(commits), "commits": list(map(_outer, shown)), "files": files}
        )

    async def _commits(self, request):
        return self._page(request, list(map(_outer, self.repo.log("main"))))

    async def _commit(self, request):
        if not self.repo.log("-1", request.match_info["sha"]):
            return json_response({"message": "No commit found for SHA"}, status=422)
        one = self.commit_named(request.match_info["sha"])
        files = self._files(next(iter(one["parents"]), None), one["sha"])[:3000]
        return self._page(request, files, 300, lambda page: _outer(one) | {"files": page})

    async def _contents(self, request):
        if not (item := self.repo.item(request.query["ref"], request.match_info["path"])):
            raise web.HTTPNotFound
        if item[0] == "tree":
            return json_response({"type": "dir", "size": 0, "entries": []})
        data = self.repo.blob(item[1])
        content = encodebytes(data).decode() if len(data) <= 2**20 else ""
        return json_response({"type": "file", "size": len(data), "content": content})

    async def _git_commit(self, request):
        one = self.commit_named(request.match_info["sha"])
        return json_response(_inner(one) | {"sha": one["sha"], "parents": _outer(one)["parents"]})

    async def _create_commit(self, request):
        body = await request.json()
        parents = [word for parent in body["parents"] for word in ("-p", parent)]
        sha = self.repo.git("commit-tree", *parents, body["tree"], given=body["message"].encode())
        return json_response({"sha": sha}, status=201)

    async def _refs(self, request):
        found = self.repo.branches(request.match_info["prefix"])
        return json_response(
            [{"ref": f"refs/heads/{name}", "object": {"sha": sha}} for name, sha in found.items()]
        )

    async def _create_ref(self, request):
        body = await request.json()
        taken = self.repo.run("update-ref", body["ref"], body["sha"], "").returncode
        return json_response({"ref": body["ref"]}, status=422 if taken else 201)

    async def _delete_ref(self, request):
        missing = self.repo.run("branch", "-D", request.match_info["name"]).returncode
        return web.Response(status=422 if missing else 204)

    async def _merge(self, request):
        body = await request.json()
        base = self.commit_named(f"refs/heads/{body['base']}")["sha"]
        merged = self.repo.apply(base, ("merge", "--no-ff", "-m", body["commit_message"], body["head"]))
        if merged is None:
            return json_response({"message": "Merge conflict"}, status=409)
        if merged["sha"] == base:
            return web.Response(status=204)
        self.repo.git("update-ref", f"refs/heads/{body['base']}", merged["sha"])
        return json_response(_outer(merged), status=201)

    async def _pulls(self, request):
        listed = [
            {"number": pull["number"], "head": {"ref": pull["branch"]}}
            for pull in self.pulls
            if f"shop:{pull['branch']}" == request.query["head"]
            and (pull["open"] or request.query.get("state") == "all")
        ]
        return self._page(request, listed)

    async def _create_pull(self, request):
        body = await request.json()
        number = len(body["title"]) <= 256 and self.add_pull(
            body["head"], body["base"], body["title"], body["body"]
        )
        return json_response({"number": number}, status=201 if number else 422)


def _inner(one):
    person = {"name": one["author"], "date": one["date"]}
    return {"message": one["message"], "author": person, "committer": person, "tree": {"sha": one["tree"]}}


def _outer(one):
    return {"sha": one["sha"], "commit": _inner(one), "parents": [{"sha": sha} for sha in one["parents"]]}
