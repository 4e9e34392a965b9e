# controller-gen puts no minimum or maximum on a field that takes a number or a string. A CEL
# rule would do, but up to Kubernetes 1.33 it exceeds the cost budget, and the CRD is refused.
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/stages/items/properties/canary/properties/nodes/minimum
  value: 1
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/stages/items/properties/canary/properties/nodes/maximum
  value: 2147483647
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/checks/items/properties/sysctl/properties/value/minimum
  value: -2147483648
- op: add
  path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/checks/items/properties/sysctl/properties/value/maximum
  value: 2147483647
