package v1alpha1

// The labels, annotations and finalizer that Perch puts on the cluster's objects.
const (
	// OwnerLabel names the Rollout that manages an object. Only objects that bear it are pruned.
	OwnerLabel = "nodeperch.dev/rollout"
	// PlaygroundLabel names the playground pool that an object belongs to.
	PlaygroundLabel = "nodeperch.dev/playground"
	// HoldAnnotation names the Rollout that paused a pool. Perch lifts no other pause.
	HoldAnnotation = "nodeperch.dev/held-by"
	// RenderPendingAnnotation lists, with commas, the Rollouts that are changing the labels of one of a pool's MachineConfigs.
	// Removing a name afterwards makes the MCO render the pool.
	RenderPendingAnnotation = "nodeperch.dev/render-pending"
	// GitPauseAnnotation is on a pool that Git pauses, and names the Rollout.
	GitPauseAnnotation = "nodeperch.dev/paused-by"
	// LabelsAnnotation lists, with commas, the keys of the labels that came from Git. Perch removes such a label when Git no
	// longer has it, and leaves all other labels alone.
	LabelsAnnotation = "nodeperch.dev/labels"
	// AnnotationsAnnotation lists the keys of the annotations that came from Git, as LabelsAnnotation does for labels.
	AnnotationsAnnotation = "nodeperch.dev/annotations"
	// ProtectedAnnotation names the Rollout that keeps the cluster autoscaler from removing a canary.
	// If the autoscaler's annotation had a value before, that value follows after "=".
	ProtectedAnnotation = "nodeperch.dev/protected-by"
	// ScaleDownDisabledAnnotation belongs to the cluster autoscaler. Perch removes it only from a node that also has
	// ProtectedAnnotation.
	ScaleDownDisabledAnnotation = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// UpdatePendingTaint, with the effect PreferNoSchedule, is on the nodes that a Rollout is about to drain. Its value names the Rollout.
	UpdatePendingTaint = "nodeperch.dev/update-pending"
	// Finalizer keeps a deleted Rollout until Perch has reverted any unverified change and unpaused the Rollout's pools.
	Finalizer = "nodeperch.dev/rollout"
	// NodeRulesAnnotation records the labels and taints that each Rollout set on a node. Perch removes no others.
	NodeRulesAnnotation = "nodeperch.dev/dressed"
)

// SkipLabel is set on a node by a person, with any value. Perch leaves that node alone, and does not count it against maxUnavailable.
const SkipLabel = "nodeperch.dev/skip"

// Annotations on a node that has failed. Perch removes them once it has acted.
const (
	// SelfRescuedAnnotation is set by a node that has restored itself, and names the rendered config that it gave up.
	SelfRescuedAnnotation = "nodeperch.dev/self-rescued"
	// RepairedAnnotation is set by a person, with any value, to say that a lost node's disk needs no more repair.
	RepairedAnnotation = "nodeperch.dev/repaired"
)

// Annotations that people put on objects in Git.
const (
	// IrreversibleAnnotation, set to "true", makes applying or removing an object a one-way change.
	IrreversibleAnnotation = "nodeperch.dev/irreversible"
	// FeatureGateAnnotation lets an object take part only while the cluster enables that gate.
	FeatureGateAnnotation = "nodeperch.dev/feature-gate"
	// ShowAnnotation lists, with commas, the paths whose contents a plan may show although they look secret.
	ShowAnnotation = "nodeperch.dev/show"
	// SkipChecksAnnotation lists, with commas, the checks of file contents that are waived for an object.
	SkipChecksAnnotation = "nodeperch.dev/skip-checks"
)

// Annotations that steer a Rollout. Each takes the digest that it is meant for,
// so that it never applies to a later commit. Perch removes it once it has acted.
const (
	// PromoteAnnotation gives the approval that the rollout waits for.
	PromoteAnnotation = "nodeperch.dev/promote"
	// AbortAnnotation ends the rollout under way and goes back to the last good set.
	AbortAnnotation = "nodeperch.dev/abort"
	// RetryAnnotation tries a digest that failed once more.
	RetryAnnotation = "nodeperch.dev/retry"
	// RollbackAnnotation rolls an earlier good set out, and stays on it until Git's digest changes.
	RollbackAnnotation = "nodeperch.dev/rollback"
	// NowAnnotation lets the rollout ignore windows, but not freezes. To limit it to some pools, list them after the digest, as in DIGEST:worker,gpu.
	NowAnnotation = "nodeperch.dev/now"
	// ForceAnnotation lets the rollout ignore windows and freezes. It takes pools as NowAnnotation does.
	ForceAnnotation = "nodeperch.dev/force"
	// SkipUpstreamAnnotation lets the rollout start without waiting for the clusters in spec.after.
	SkipUpstreamAnnotation = "nodeperch.dev/skip-upstream"
)

// Requests returns the steering annotations of a Rollout that Perch has not handled yet.
func Requests(rollout *Rollout) []string {
	var requests []string
	for _, annotation := range []string{PromoteAnnotation, AbortAnnotation, RetryAnnotation, RollbackAnnotation, NowAnnotation, ForceAnnotation, SkipUpstreamAnnotation} {
		if _, ok := rollout.Annotations[annotation]; ok {
			requests = append(requests, annotation)
		}
	}
	return requests
}
