groups:
  - name: shop
    rules:
      - alert: OrdersFailing
        expr: >
          sum by (job) (increase(
            http_server_request_duration_seconds_count{job="storefront", http_response_status_code=~"5.."}[2m]
          )) > 100
        labels: { severity: critical }
        annotations: { summary: Customers cannot place orders }
