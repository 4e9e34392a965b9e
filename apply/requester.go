package apply

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/v1alpha1"
)

// VerifiesRequesters offers the API server a false name, in a dry run. Reading the policy would prove less, since a policy may be
// unbound, set to warn, or not loaded yet. Any other failure counts as a no, because it must not delay an abort.
func (l *lookup) VerifiesRequesters() bool {
	if l.verifies == nil {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"dry-run someone else"}}}`, v1alpha1.ByAnnotation(v1alpha1.PromoteAnnotation))
		err := l.Direct.Patch(l.ctx, l.rollout.DeepCopy(), client.RawPatch(types.MergePatchType, patch), client.DryRunAll)
		l.verifies = new(apierrors.IsForbidden(err) && strings.Contains(err.Error(), v1alpha1.RequesterPolicy))
	}
	return *l.verifies
}
