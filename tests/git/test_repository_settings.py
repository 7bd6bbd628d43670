import pytest

from clients.git import RepositorySettings, check_repositories
from clients.git.azure_devops import project_url
from clients.git.cache import Cache
from clients.git.github import api_root

GITHUB = {"host": "github", "url": "https://github.com/shop/store", "services": ["web"], "token": "s3cret"}
AZURE = GITHUB | {
    "host": "azure-devops",
    "url": "https://dev.azure.com/shop/web/_git/store",
    "pipeline": "ci",
}
LOCAL = {"host": "local", "folder": ".", "deployments": "list.csv"}


@pytest.mark.parametrize(
    ("table", "says"),
    [
        (GITHUB | {"write_token": " s3cret\n"}, "must differ"),
        (AZURE | {"token": None, "client_id": "AB", "write_client_id": "ab"}, "must differ"),
        (AZURE | {"token": None}, "either `token` or `client_id`"),
        (AZURE | {"pipeline": None}, "web needs an `environment` or a `pipeline`"),
        (GITHUB | {"url": "http://github.com/shop/store"}, "https://"),
        (GITHUB | {"url": "https://me:s3cret@github.com/shop/store"}, "no password"),
        (GITHUB | {"url": "https://github.com/shop"}, "must look like"),
        (GITHUB | {"token": "s3cret\nX: y"}, "paste it again"),
        (GITHUB | {"allow_revert": True}, "`allow_revert` does not apply"),
        (GITHUB | {"services": {"web": {"pipeline": "ci"}}}, "`pipeline` does not apply"),
        (GITHUB | {"services": []}, "needs `services`"),
        (LOCAL | {"folder": None}, "needs `folder`"),
        (LOCAL | {"reported_only": True}, "not both"),
    ],
)
def test_refuses_settings_that_cannot_work_without_quoting_a_secret(table, says):
    with pytest.raises(ValueError, match=says) as caught:
        RepositorySettings(**table)
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("other", "says"),
    [
        ({"services": ["WEB"]}, "both name the service WEB"),
        (
            {"services": ["api"], "token": "other", "write_token": "s3cret"},
            "write credential of b must differ",
        ),
    ],
)
def test_repositories_are_checked_against_each_other(other, says):
    with pytest.raises(ValueError, match=says):
        check_repositories({"a": RepositorySettings(**GITHUB), "b": RepositorySettings(**GITHUB | other)})


@pytest.mark.parametrize(
    ("table", "url", "root"),
    [
        (GITHUB, "https://github.com/shop/store.git", "https://api.github.com/repos/shop/store"),
        (GITHUB, "https://git.example.test/shop/store/", "https://git.example.test/api/v3/repos/shop/store"),
        (
            AZURE,
            "https://shop@dev.azure.com/shop/Web Shop/_git/a?path=/",
            "https://dev.azure.com/shop/Web%20Shop",
        ),
        (AZURE, "https://dev.azure.com/shop/_git/store", "https://dev.azure.com/shop/store"),
        (AZURE, "https://shop.visualstudio.com/web/_git/store", "https://shop.visualstudio.com/web"),
    ],
)
def test_takes_an_address_as_it_was_copied(table, url, root):
    assert (api_root if table is GITHUB else project_url)(RepositorySettings(**table | {"url": url})) == root


async def test_the_cache_drops_what_was_used_least_recently():
    cache, fetched = Cache(250), []
    for key in "abacab":

        async def fetch(key=key):
            fetched.append(key)
            return key * 100

        assert await cache.get(key, fetch) == key * 100
    assert fetched == list("abcb")
