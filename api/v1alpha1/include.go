package v1alpha1

// OriginalPolicyAnnotation is on the MachineConfiguration while a Rollout owns its node disruption policy. It holds, as JSON,
// the policy from before that, which Perch puts back once Git no longer has the object.
const OriginalPolicyAnnotation = "nodeperch.dev/original-policy"
