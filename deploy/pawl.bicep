// The container app. pawl.toml is mounted, so that it can change without a new image.
param location string = resourceGroup().location
param image string
param registry string
param storageAccount string
param vaultName string
param workspaceResourceId string = ''
param alertsAppId string = ''

@description('For each PAWL_ variable that holds a secret, the name of that secret in the vault.')
param fromVault object = {}

var port = 3978
var settingsFile = loadTextContent('settings/pawl.toml')

resource appEnvironment 'Microsoft.App/managedEnvironments@2024-03-01' existing = {
  name: 'pawl'
}

resource vault 'Microsoft.KeyVault/vaults@2023-07-01' existing = {
  name: vaultName
}

resource bot 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' existing = {
  name: 'pawl-bot'
}

resource reader 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' existing = {
  name: 'pawl-reader'
}

resource actor 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' existing = {
  name: 'pawl-actor'
}

resource auditor 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' existing = {
  name: 'pawl-auditor'
}

resource host 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' existing = {
  name: 'pawl-host'
}

// A version 1 token names the app by its URI, and a version 2 token by its id.
var audiences = empty(alertsAppId) ? [] : ['api://${alertsAppId}', alertsAppId]

var settings = {
  PAWL_SERVER__PORT: string(port)
  PAWL_SERVER__PUBLIC_METRICS: 'false'
  PAWL_TEAMS__APP_ID: bot.properties.clientId
  PAWL_TEAMS__TENANT_ID: tenant().tenantId
  PAWL_STORE__ACCOUNT: storageAccount
  PAWL_STORE__CLIENT_ID: bot.properties.clientId
  PAWL_TELEMETRY__WORKSPACE_ID: empty(workspaceResourceId) ? '' : reference(workspaceResourceId, '2023-09-01').customerId
  PAWL_TELEMETRY__CLIENT_ID: reader.properties.clientId
  PAWL_ALERTS__ENTRA_AUDIENCES: string(audiences)
}

resource app 'Microsoft.App/containerApps@2024-03-01' = {
  name: 'pawl'
  location: location
  tags: { 'azd-service-name': 'pawl' }
  identity: {
    type: 'UserAssigned'
    userAssignedIdentities: {
      '${bot.id}': {}
      '${reader.id}': {}
      '${actor.id}': {}
      '${auditor.id}': {}
      '${host.id}': {}
    }
  }
  properties: {
    environmentId: appEnvironment.id
    workloadProfileName: 'Consumption'
    configuration: {
      activeRevisionsMode: 'Single'
      ingress: { external: true, targetPort: port, transport: 'http', allowInsecure: false }
      registries: [{ server: registry, identity: host.id }]
      secrets: concat(
        [{ name: 'pawl-toml', value: settingsFile }],
        map(items(fromVault), one => {
          name: one.value
          keyVaultUrl: '${vault.properties.vaultUri}secrets/${one.value}'
          identity: host.id
        })
      )
    }
    template: {
      // Longer than worker.drain_seconds plus the time that open requests get.
      terminationGracePeriodSeconds: 60
      // Jobs and timers need a running replica even when no request comes.
      scale: { minReplicas: 2, maxReplicas: 2 }
      volumes: [{ name: 'settings', storageType: 'Secret', secrets: [{ secretRef: 'pawl-toml', path: 'pawl.toml' }] }]
      containers: [
        {
          name: 'pawl'
          image: image
          resources: { cpu: json('0.5'), memory: '1Gi' }
          volumeMounts: [{ volumeName: 'settings', mountPath: '/etc/pawl/mounted' }]
          env: concat(
            // A changed secret starts no revision by itself, but a changed variable does.
            [
              { name: 'PAWL_CONFIG', value: '/etc/pawl/mounted/pawl.toml' }
              { name: 'SETTINGS_VERSION', value: uniqueString(settingsFile) }
            ],
            map(filter(items(settings), one => !empty(one.value)), one => { name: one.key, value: one.value }),
            map(items(fromVault), one => { name: one.key, secretRef: one.value })
          )
          probes: [
            { type: 'Startup', httpGet: { path: '/healthz', port: port }, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 10 }
            { type: 'Liveness', httpGet: { path: '/healthz', port: port }, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 3 }
            { type: 'Readiness', httpGet: { path: '/readyz', port: port }, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 3 }
          ]
        }
      ]
    }
  }
}
