"""Ways to break the shop, each with the answer that is right, and look-alikes that break nothing."""

from tests.support.cluster import App, ago, owned_by

FAULTS, LOOK_ALIKES = {}, {}
REFUSED = "Readiness probe failed: dial tcp 10.1.0.4:8081: connect: connection refused"
NO_STORE = "dial tcp store:5432: connect: connection refused"


def fault(check, root, words, verified=True):
    return lambda breaks: FAULTS.setdefault(breaks.__name__, (breaks, f"k8s-{check}", root, words, verified))


def look_alike(check):
    return lambda changes: LOOK_ALIKES.setdefault(changes.__name__, (changes, f"k8s-{check}"))


def quota(c, resource, used, hard):
    c.add("ResourceQuota", "budget", status={"hard": {resource: hard}, "used": {resource: used}})


def claim(c, **spec):
    c.store.pod["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    c.add("PersistentVolumeClaim", "data", spec, {"phase": "Pending"})


def policy(c, callers):
    rules = [{"from": [{"podSelector": {"matchLabels": {"app": one}}} for one in callers]}]
    c.add("NetworkPolicy", "guard", {"podSelector": {"matchLabels": {"app": "cart"}}, "ingress": rules})
    c.web.logs("dial tcp cart:8080: i/o timeout")


def job(c, name, minutes, outcome):
    conditions = [{"type": outcome, "status": "True", "reason": "DeadlineExceeded"}]
    cron = owned_by({"kind": "CronJob", "metadata": {"name": "report"}})
    c.add("Job", name, {}, {"conditions": conditions}, ownerReferences=cron, creationTimestamp=ago(minutes))


@fault("nodes", "right", "its kubelet has stopped reporting")
def node_down(c):
    c.right["status"]["conditions"][0]["status"] = "Unknown"
    c.cart.unready(), c.store.unready(), c.search.crashes(NO_STORE)


@fault("nodes", "right", "it cannot start pods")
def network_plugin_down(c):
    for app in (c.cart, c.store):
        app.waits("ContainerCreating").event(
            "FailedCreatePodSandBox", "failed to setup network: cni not ready"
        )


@fault("nodes", "left", "check its kube-proxy")
def node_cut_off(c):
    c.web.logs(f"dial tcp {c.cart.service['spec']['clusterIP']}:8080: i/o timeout")
    c.search.logs("dial tcp store:5432: i/o timeout")


@fault("nodes", "far", "3 of its 3 pods fail while those on other nodes do not")
def everything_on_one_node_fails(c):
    c.node("far")
    for name in ("mail", "ads", "news"):
        App(c, name, "far").unready().event("Unhealthy", "Readiness probe failed: i/o timeout")


@fault("nodes", "gone", "its kubelet has stopped reporting", verified=False)
def node_down_but_its_pods_replaced(c):
    c.node("gone")["status"]["conditions"][0]["status"] = "Unknown"
    c.cart.unready().pod["spec"]["nodeName"] = "gone"
    c.cart.new_pod("left", minutes=3)


@look_alike("nodes")
def idle_node_cordoned(c):
    c.node("spare")["spec"]["unschedulable"] = True
    c.event(c.left, "Rebooted", "Node has been rebooted", 300)


@fault("control-plane", "brain", "check kube-scheduler")
def scheduler_down(c):
    c.node("brain", **{"node-role.kubernetes.io/control-plane": ""})
    c.cart.pending()


@look_alike("control-plane")
def pod_just_made(c):
    c.cart.new_pod("left", minutes=0.1).pending()


@fault("quotas", "shop", "exceeded quota: budget, requested: pods=1")
def pods_over_quota(c):
    said = 'Error creating: pods "x" is forbidden: exceeded quota: budget, requested: pods=1, used: pods=3'
    c.event(c.cart.without_pod().maker, "FailedCreate", said)


@fault("quotas", "shop", "services: 3 of 3 used")
def services_over_quota(c):
    c.items.remove(c.cart.service)
    quota(c, "services", "3", "3")


@look_alike("quotas")
def quota_full_but_enough(c):
    quota(c, "pods", "4", "4")
    c.event(c.cart.maker, "FailedCreate", "is forbidden: exceeded quota: budget")


@fault("admission", "store", "its service account db does not exist")
def no_service_account(c):
    c.event(c.store.without_pod().maker, "FailedCreate", 'is forbidden: serviceaccount "db" not found')


@fault("admission", "agent", "violates PodSecurity")
def daemon_set_refused(c):
    agent = App(c, "agent", "left", kind="DaemonSet", served=False).without_pod()
    c.event(agent.maker, "FailedCreate", 'pods "a" is forbidden: violates PodSecurity "baseline:latest"')


@look_alike("admission")
def service_account_came_late(c):
    c.event(c.cart.maker, "FailedCreate", 'is forbidden: serviceaccount "cart" not found')


@fault("scheduling", "cart", "it requests 12 of cpu, and the largest node has 4")
def too_big(c):
    c.cart.pending("2 Insufficient cpu").container["resources"]["requests"]["cpu"] = "12"


@fault("scheduling", "cart", "it does not tolerate the taint dedicated")
def tainted(c):
    c.left["spec"]["taints"] = c.right["spec"]["taints"] = [{"key": "dedicated", "effect": "NoSchedule"}]
    c.cart.pending("2 node(s) had untolerated taint(s)")


@fault("scheduling", "store", "it needs a node with disk In ssd, and there is none")
def affinity_with_a_waiting_claim(c):
    terms = [{"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]}]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
    c.store.pending("2 node(s) didn't match Pod's node affinity").pod["spec"]["affinity"] = {
        "nodeAffinity": required
    }
    claim(c)


@look_alike("scheduling")
def scheduled_at_last(c):
    c.cart.event("FailedScheduling", "0/2 nodes are available: 2 Insufficient cpu.")


@fault("volumes", "store", "it asks for 10Gi, and the volume disk has 1Gi")
def claim_too_big(c):
    c.store.pending("pod has unbound immediate PersistentVolumeClaims")
    claim(c, resources={"requests": {"storage": "10Gi"}})
    c.add("PersistentVolume", "disk", {"capacity": {"storage": "1Gi"}})


@fault("volumes", "store", "Multi-Attach error")
def volume_held_elsewhere(c):
    c.store.waits("ContainerCreating").event("FailedAttachVolume", "Multi-Attach error for volume")


@look_alike("volumes")
def unused_claim(c):
    c.add("PersistentVolumeClaim", "later", {"storageClassName": "none"}, {"phase": "Pending"})
    c.store.event("FailedMount", "failed to sync configmap cache")


@fault(
    "images",
    "cart",
    "no such name or tag. It came with the newest rollout, revision 2 (image cart:1.0 → cart:1.1)",
)
def bad_tag(c):
    c.cart.new_pod("left", minutes=5).waits("ImagePullBackOff", "not found")
    c.cart.container["image"] = "registry.example/cart:1.1"


@look_alike("images")
def pulled_at_the_second_try(c):
    c.cart.event("Failed", "Failed to pull image: i/o timeout")


@fault("config", "cart", 'secret "keys" not found')
def no_secret(c):
    c.cart.waits("CreateContainerConfigError", 'secret "keys" not found')


@look_alike("config")
def config_map_came_late(c):
    c.cart.event("FailedMount", 'configmap "settings" not found')


@fault("memory", "cart", "killed for memory at its limit of 256Mi")
def out_of_memory(c):
    c.cart.crashes(code=137, reason="OOMKilled")


@look_alike("memory")
def killed_hours_ago(c):
    c.cart.restarted(3, 300, code=137, reason="OOMKilled")


@fault("probes", "cart", "the readiness probe asks port 8081; the container listens on 8080")
def readiness_port(c):
    c.cart.unready().event("Unhealthy", REFUSED).container["readinessProbe"]["httpGet"]["port"] = 8081


@fault("probes", "cart", "the liveness probe asks for /live, which answers 404")
def liveness_path_while_ready(c):
    c.cart.restarted(2, 0.3, code=137).event(
        "Unhealthy", "Liveness probe failed: HTTP probe failed with statuscode: 404"
    )


@look_alike("probes")
def probe_on_an_undeclared_port_that_passes(c):
    c.cart.event("Unhealthy", REFUSED, 599).container["readinessProbe"]["httpGet"]["port"] = 8081


@fault("crashes", "store", "saying: FATAL: data directory: Permission denied")
def database_crashes_and_takes_its_clients(c):
    c.store.crashes("starting\nFATAL: data directory: Permission denied\nbye")
    c.cart.crashes(NO_STORE), c.search.crashes(NO_STORE)
    c.web.unready().event("Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503")


@fault("crashes", "cart", "password authentication failed")
def wrong_password(c):
    c.cart.crashes("FATAL: password authentication failed for user app")


@look_alike("crashes")
def restarted_until_the_database_was_up(c):
    c.cart.restarted(4, 5).logs(NO_STORE, ".previous")


@fault("unready", "cart", "sandbox cannot be made")
def no_sandbox(c):
    c.cart.waits("ContainerCreating").event("FailedCreatePodSandBox", "no runtime for kata is configured")


@look_alike("unready")
def rolling_normally(c):
    c.cart.unready().pod["metadata"]["deletionTimestamp"] = ago(0)
    c.cart.new_pod("left", minutes=0.2).unready()


@fault("replicas", "cart", "it is scaled to 0 replicas")
def scaled_to_zero(c):
    c.cart.without_pod().object["spec"]["replicas"] = 0
    c.event(c.cart.object, "ScalingReplicaSet", "Scaled down replica set to 0 from 1", 3)


@look_alike("replicas")
def autoscaled_to_zero(c):
    FAULTS["scaled_to_zero"][0](c)
    c.add("HorizontalPodAutoscaler", "h", {"minReplicas": 0, "scaleTargetRef": {"name": "cart"}})


@fault("jobs", "report", "the Job report-2 failed: DeadlineExceeded")
def newest_job_failed(c):
    job(c, "report-1", 70, "Complete"), job(c, "report-2", 10, "Failed")


@look_alike("jobs")
def older_job_failed(c):
    job(c, "report-1", 70, "Failed"), job(c, "report-2", 10, "Complete")


@fault("routing", "cart", "selects app=basket, but its pods have app=cart")
def selector(c):
    c.cart.service["spec"]["selector"] = {"app": "basket"}


@fault("routing", "cart", "sends to port 9090; the container listens on 8080")
def target_port(c):
    c.cart.service["spec"]["ports"][0]["targetPort"] = 9090


@fault("routing", "cart", "carries UDP on port 8080")
def protocol(c):
    c.cart.service["spec"]["ports"][0]["protocol"] = "UDP"


@fault("routing", "store", "offers port 5433, but is called on 5432 by cart and search")
def service_port_moved(c):
    c.store.service["spec"]["ports"][0]["port"] = 5433
    c.cart.logs(NO_STORE)


@fault("routing", "web", "the Ingress door sends to port 80 of the Service web")
def ingress_port(c):
    c.add("Ingress", "door", {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}})


@look_alike("routing")
def leftover_service_and_undeclared_metrics_port(c):
    c.add("Service", "retired", {"selector": {"app": "retired"}, "ports": [{"port": 80}]})
    c.cart.service["spec"]["ports"].append({"name": "metrics", "port": 9090})


@fault("addresses", "web", "CART_ADDR is cart:8081, but that Service offers port 8080")
def address_port(c):
    c.web.set_env("CART_ADDR", "cart:8081").logs("dial tcp cart:8081: connect: connection refused")


@fault("addresses", "web", "no Service has that name; the nearest is search", verified=False)
def address_misspelt_and_nothing_logged(c):
    c.web.set_env("FIND_URL", "http://searchh:8080")


@look_alike("addresses")
def optional_and_outside_addresses(c):
    c.web.set_env("HELPER_ADDR", "assistant:80").set_env("PAY_URL", "https://cart.example.com")
    c.web.set_env("AUTH_ADDR", "cart.other.svc.cluster.local:1")


@fault("dns", "cart", "dnsPolicy Default bypasses the cluster's DNS")
def own_resolver(c):
    c.cart.crashes("lookup store on 10.9.9.9:53: no such host").pod["spec"]["dnsPolicy"] = "Default"


@fault("dns", "kube-dns", "pods on several nodes cannot resolve")
def cluster_dns_down(c):
    c.cart.crashes("getaddrinfo EAI_AGAIN store"), c.search.crashes("getaddrinfo EAI_AGAIN store")
    c.web.logs("lookup cart on 10.0.0.10:53: i/o timeout")


@look_alike("dns")
def own_resolver_for_outside_names(c):
    c.cart.logs("lookup typo.example.com on 10.9.9.9:53: no such host").pod["spec"]["dnsPolicy"] = "Default"


@fault("network-policies", "cart", "the network policy guard allows no ingress from web to cart")
def policy_forbids(c):
    policy(c, ["search"])


@look_alike("network-policies")
def policy_allows(c):
    policy(c, ["search", "web"])


@fault("database", "store", "the log of cart and search says: FATAL: sorry, too many clients")
def database_full(c):
    c.cart.crashes("FATAL: sorry, too many clients"), c.search.logs("FATAL: sorry, too many clients")


@fault("database", "db.example.com", "cart and search cannot reach it")
def outside_database_down(c):
    for app in (c.cart, c.search):
        app.crashes("dial tcp db.example.com:5432: i/o timeout")


@look_alike("database")
def database_was_full_a_while_ago(c):
    for app in (c.cart, c.search):
        app.logs(f"{ago(9)} FATAL: sorry, too many clients\n{ago(1)} served a request")
