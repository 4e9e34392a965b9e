package lint

import (
	"fmt"
	"slices"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/render/mco"
)

func checkPool(r *Report, pool *mcfgv1.MachineConfigPool) {
	checkConfigSelector(r, pool)
	checkSelector(r, "spec.nodeSelector", pool.Spec.NodeSelector)
	if len(pool.Name) > validation.LabelValueMaxLength {
		r.refuse("metadata.name", "the MCO puts a pool's name in labels, which hold at most 63 characters", "shorten it")
	}
	if limit := pool.Spec.MaxUnavailable; limit != nil {
		if nodes, err := intstr.GetScaledValueFromIntOrPercent(limit, 100, false); err != nil || nodes < 0 {
			r.refuse("spec.maxUnavailable", "this is neither a number of nodes nor a percentage", "write it like 2, without quotes, or like 10%")
		}
	}
	if stream := pool.Spec.OSImageStream.Name; stream != "" {
		checkName(r, "spec.osImageStream.name", stream)
	}
	checkList(r, "spec.pinnedImageSets", pool.Spec.PinnedImageSets, 100)
	for i, set := range pool.Spec.PinnedImageSets {
		checkName(r, index("spec.pinnedImageSets", i)+".name", set.Name)
	}
}

func checkConfigSelector(r *Report, pool *mcfgv1.MachineConfigPool) {
	const field = "spec.machineConfigSelector"
	written := pool.Spec.MachineConfigSelector
	selector := checkSelector(r, field, written)
	selects := func(role string) bool {
		return selector != nil && selector.Matches(labels.Set{machineconfig.RoleLabel: role})
	}
	fix := "select with matchExpressions: " + machineconfig.RoleLabel + " In [worker, " + pool.Name + "]"
	switch builtIn := machineconfig.IsBuiltIn(pool.Name); {
	case selector == nil && !isEmpty(written): // Invalid, and reported as that.
	case builtIn && written == nil: // The platform's own selector stays.
	case builtIn && (!selects(pool.Name) || !mco.Admitted(written)):
		r.refuse(field, "the pool would lose the platform's configs", "leave the selector out, or match "+machineconfig.RoleLabel+": "+pool.Name)
	case !builtIn && !selects(machineconfig.Worker):
		r.refuse(field, "a custom pool must inherit from worker, or its nodes get no kubelet and no CRI-O", fix)
	}
}

// checkList refuses a list that is too long or has duplicates.
func checkList[T comparable](r *Report, field string, items []T, most int) {
	if len(items) > most {
		r.refuse(field, fmt.Sprintf("the list has more than %d items", most), "shorten it")
		return
	}
	for i, item := range items {
		if slices.Contains(items[:i], item) {
			r.refuse(index(field, i), "the list has this item twice", "remove one")
		}
	}
}
