apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - crd/nodeperch.dev_gitrepositories.yaml
  - crd/nodeperch.dev_rollouts.yaml
  - rbac/controller.yaml
  - rbac/checks.yaml
  - rbac/deployment.yaml
  - rbac/requester.yaml
  - rbac/people.yaml
  - network.yaml
  - trust.yaml
  - deployment.yaml
  - monitoring/scrape.yaml
  - monitoring/alerts.yaml
patches:
  - path: crd-bounds.yaml
    target: {kind: CustomResourceDefinition, name: rollouts.nodeperch.dev}
