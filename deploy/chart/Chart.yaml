apiVersion: v2
name: berth
description: Says where Kubernetes workloads would run, why, and what a change would do
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
