# run.py fills in the ports. The times are short so that the example is.
global:
  scrape_interval: 1s
  evaluation_interval: 1s
  external_labels: { environment: production }
rule_files: [rules.yml]
alerting:
  alertmanagers: [{ static_configs: [{ targets: ["${alertmanager}"] }] }]
scrape_configs:
  - { job_name: storefront, static_configs: [{ targets: ["${storefront}"] }] }
  - { job_name: checkout, static_configs: [{ targets: ["${checkout}"] }] }
  - { job_name: pricing, static_configs: [{ targets: ["${pricing}"] }] }
