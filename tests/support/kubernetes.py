"""A real Kubernetes API server on loopback, with RBAC and the workload controllers, but no kubelet."""

import datetime
import json
import re
import secrets
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.azurite import free_port, running, wait_for_port
from tests.support.tools import ROOT, program

CONTROLLERS = (
    "deployment,replicaset,statefulset,job,serviceaccount,serviceaccount-token,resourcequota,garbagecollector"
)


def documented_role(doc="kubernetes.md"):
    """The manifest in this doc, which gives a service account in the namespace pawl its rights."""
    return re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / doc).read_text(), re.S)[1]


def deployment(name, namespace, image):
    labels = {"app": name}
    spec = {"nodeName": "absent", "containers": [{"name": "main", "image": image}]}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": spec},
        },
    }


def _key_pair(name, organisation=None):
    """A key and its self-signed certificate, as PEM."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}" + (f",O={organisation}" if organisation else ""))
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    return (
        key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()),
        builder.sign(key, hashes.SHA256()).public_bytes(pem),
    )


class ApiServer:
    def __init__(self, folder, port):
        self.folder, self.url = folder, f"https://127.0.0.1:{port}"
        self.ca_file = folder / "certs" / "apiserver.crt"
        self.admin_token = secrets.token_hex(16)
        self.admin_key, self.admin_certificate = _key_pair("certified", "system:masters")
        self.admin = self.kubeconfig({"token": self.admin_token})

    def kubeconfig(self, user, cluster=None, namespace=None):
        """A new file, with one context."""
        file = self.folder / f"kubeconfig-{secrets.token_hex(4)}"
        place = {"server": self.url, **(cluster or {"certificate-authority": str(self.ca_file)})}
        config = {
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": place}],
            "users": [{"name": "test", "user": user}],
            "contexts": [
                {"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}
            ],
        }
        file.write_text(json.dumps(config))
        return file

    def kubectl(self, *arguments, given=None, check=True):
        """As the administrator."""
        own = ["--kubeconfig", self.admin, "--cache-dir", self.folder / "cache"]
        command = [program("kubectl"), *own, *arguments]
        done = subprocess.run(command, input=given, capture_output=True, text=True, timeout=60)
        assert not (check and done.returncode), done.stderr
        return done.stdout

    def apply(self, *objects):
        self.kubectl("apply", "-f-", given=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def token(self, namespace, account):
        return self.kubectl("create", "token", account, "-n", namespace).strip()

    def wait_for(self, *arguments, until=bool, seconds=60):
        """The items of `kubectl get`, once they pass a test."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            listing = json.loads(self.kubectl("get", *arguments, "-o", "json", check=False) or "{}")
            if until(items := listing.get("items", [])):
                return items
            time.sleep(0.2)
        raise AssertionError(f"kubectl get {' '.join(arguments)} never gave what was expected")

    def set_status(self, pod, status):
        """What a kubelet would report."""
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        patch = json.dumps({"status": status})
        self.kubectl(
            "patch", "pod", name, "-n", namespace, "--subresource=status", "--type=merge", "-p", patch
        )


@contextmanager
def api_server(folder: Path):
    """Takes some ten seconds to start, so share one. Use a namespace of your own in it."""
    etcd, apiserver, controllers = map(program, ("etcd", "kube-apiserver", "kube-controller-manager"))
    data, peer, port = free_port(), free_port(), free_port()
    server, store = ApiServer(folder, port), f"http://127.0.0.1:{data}"
    (folder / "tokens.csv").write_text(f"{server.admin_token},admin,1,system:masters\n")
    (folder / "sa.key").write_bytes(_key_pair("accounts")[0])
    (folder / "clients.crt").write_bytes(server.admin_certificate)
    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))

        def start(path, flags):
            return stack.enter_context(running([path, *flags.split()], cwd=folder, stderr=log))

        flags = f"""--data-dir etcd --listen-client-urls {store} --advertise-client-urls {store}
            --listen-peer-urls http://127.0.0.1:{peer} --unsafe-no-fsync"""
        wait_for_port(data, start(etcd, flags))
        flags = f"""--etcd-servers {store} --bind-address 127.0.0.1 --advertise-address 127.0.0.1
            --endpoint-reconciler-type none --secure-port {port} --cert-dir certs --token-auth-file tokens.csv
            --client-ca-file clients.crt --authorization-mode RBAC --service-cluster-ip-range 10.0.0.0/24
            --service-account-issuer {server.url} --service-account-key-file sa.key
            --service-account-signing-key-file sa.key"""
        wait_for_port(port, start(apiserver, flags))
        flags = f"""--kubeconfig {server.admin.name} --leader-elect=false --secure-port 0
            --service-account-private-key-file sa.key"""
        server.wait_for("clusterroles")
        start(controllers, f"{flags} --controllers {CONTROLLERS}")
        server.wait_for("serviceaccounts", "-n", "default")
        yield server
