route:
  receiver: pawl
  group_wait: 1s
  group_interval: 10s
receivers:
  - name: pawl
    webhook_configs:
      - url: ${pawl}/v1/alerts/alertmanager
        http_config: { authorization: { credentials: example-alerts } }
