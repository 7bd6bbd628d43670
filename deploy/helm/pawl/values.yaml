# Built from deploy/Dockerfile, as in REGISTRY.azurecr.io/pawl:TAG.
image: ""

tenantId: ""
# The client id of the bot's managed identity, which is also its Microsoft app id.
botClientId: ""
# The storage account. Without one, a single replica keeps SQLite on a volume.
storageAccount: ""
# With SQLite, at most one runs.
replicas: 2
volume:
  size: 10Gi
  storageClass: ""

# The text of pawl.toml: --set-file settings=pawl.toml. It holds no secret.
settings: ""
# A Secret of yours whose keys are PAWL_ variables.
existingSecret: ""

# Evidence from this cluster, read as the pod's own account.
read:
  enabled: true
  # Empty means the whole cluster.
  namespaces: []

# The Deployments that runbooks may restart, scale or roll back, by namespace, as in {shop: [checkout]}.
# They act as a second account, whose token is in /var/run/pawl-actor.
act: {}

ingress:
  host: ""
  className: webapprouting.kubernetes.azure.com
  tlsSecret: ""
  annotations: {}

resources:
  requests: {cpu: 500m, memory: 512Mi}
  limits: {memory: 1Gi}
