apiVersion: v2
name: pawl
description: A Microsoft Teams bot that lets AI work in operations and keeps people in charge
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
