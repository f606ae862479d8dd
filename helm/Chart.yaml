apiVersion: v2
name: daytwo
description: A GitLab bot that rehearses the install and upgrade of Helm charts in each merge request
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.25.0-0"
