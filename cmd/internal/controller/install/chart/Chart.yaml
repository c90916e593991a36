apiVersion: v2
name: gitopsctl
description: A GitOps controller that forecasts what a commit will do to nodes and pods
home: https://github.com/gitopsctl/gitopsctl
# A release sets both versions when it packages the chart.
version: 0.0.0
appVersion: latest
