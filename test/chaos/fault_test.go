package chaos

import (
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nodeperch.dev/perch/api/machineconfig"
	"nodeperch.dev/perch/api/v1alpha1"
)

// onStage alters the stage under way in each Rollout that Perch reads.
func onStage(alter func(*v1alpha1.RolloutStatus, *v1alpha1.StageStatus)) mutation {
	return mutation{read: on(func(rollout *v1alpha1.Rollout) {
		if stage := rollout.Status.ActiveStage(); stage != nil {
			alter(&rollout.Status, stage)
		}
	})}
}

// skipsHashCheck tells Perch that the canaries ran whatever the pool has rendered, so the comparison always holds.
func skipsHashCheck(w *world) mutation {
	return onStage(func(_ *v1alpha1.RolloutStatus, stage *v1alpha1.StageStatus) {
		var pool mcfgv1.MachineConfigPool
		if stage.Applied && stage.Hash != "" && w.Client.Get(w.ctx, client.ObjectKey{Name: stage.Pool}, &pool) == nil {
			stage.Hash = machineconfig.Hash(pool.Spec.Configuration.Name)
		}
	})
}

func claimsPastCanary(*world) mutation {
	return onStage(func(status *v1alpha1.RolloutStatus, _ *v1alpha1.StageStatus) { status.Run.PastCanary = true })
}

func claimsOneWay(*world) mutation {
	return onStage(func(status *v1alpha1.RolloutStatus, stage *v1alpha1.StageStatus) {
		status.Run.Irreversible, stage.OneWay = true, true
	})
}

// failsHealthyCanary has Perch send the first canary that soaks back, and then try again as if nothing had happened.
func failsHealthyCanary(*world) mutation {
	var sentBack bool
	m := onStage(func(status *v1alpha1.RolloutStatus, stage *v1alpha1.StageStatus) {
		if stage.Step == v1alpha1.StepSoak && !sentBack {
			status.Moves[0].State = v1alpha1.MoveFailed
		}
	})
	m.write = on(func(node *corev1.Node) {
		sentBack = sentBack || node.Status.NodeInfo.BootID != node.Name+"-boot-0"
	})
	return m
}

func rescuesOnAbort(*world) mutation {
	return mutation{read: on(func(rollout *v1alpha1.Rollout) {
		if status := &rollout.Status; status.Run != nil && status.Run.RollingBack && len(status.Moves) > 0 && status.Moves[0].Trial {
			status.Moves[0].State = v1alpha1.MoveFailed
		}
	})}
}

// overlooksCrashes hides the pods from Perch, by making them no DaemonSet's.
func overlooksCrashes(*world) mutation {
	return mutation{read: on(func(pod *corev1.Pod) { pod.OwnerReferences = nil })}
}

func ignoresFreezes(*world) mutation {
	return mutation{read: on(func(rollout *v1alpha1.Rollout) { rollout.Spec.Freezes = nil })}
}

func ignoresMaxUnavailable(*world) mutation {
	return mutation{read: on(func(pool *mcfgv1.MachineConfigPool) { pool.Spec.MaxUnavailable = new(intstr.FromString("100%")) })}
}

// skipsHold lets Perch believe that it pauses pools.
func skipsHold(*world) mutation {
	return mutation{
		read:  on(func(pool *mcfgv1.MachineConfigPool) { pool.Spec.Paused = pool.Spec.Paused || isHeld(pool) }),
		write: on(func(pool *mcfgv1.MachineConfigPool) { pool.Spec.Paused = pool.Spec.Paused && !isHeld(pool) }),
	}
}

func claimsPauses(*world) mutation {
	return mutation{read: on(func(pool *mcfgv1.MachineConfigPool) {
		if pool.Spec.Paused {
			metav1.SetMetaDataAnnotation(&pool.ObjectMeta, v1alpha1.HoldAnnotation, rolloutName)
		}
	})}
}

func quotesFiles(*world) mutation {
	var lastWritten string
	return mutation{write: func(object client.Object) {
		switch o := object.(type) {
		case *mcfgv1.MachineConfig:
			if o.Name == "50-worker" {
				lastWritten = string(o.Spec.Config.Raw)
			}
		case *v1alpha1.Rollout:
			o.Status.Conditions[0].Message += lastWritten
		}
	}}
}

// takesDeadNodeForMaster begins once the pool is held, so that Perch names the node as its reason to wait.
func takesDeadNodeForMaster(w *world) mutation {
	return mutation{read: on(func(node *corev1.Node) {
		if len(w.rollout().Status.Held) > 0 && node.Status.Conditions[0].Status == corev1.ConditionUnknown {
			node.Labels[machineconfig.NodeRolePrefix+machineconfig.Master] = ""
		}
	})}
}

func retriesAfterLoss(*world) mutation {
	return mutation{read: on(func(rollout *v1alpha1.Rollout) {
		if run := rollout.Status.Run; run.StandsInForLost() {
			run.StopReason = ""
		}
	})}
}

func ignoresApproval(*world) mutation {
	return mutation{read: on(func(rollout *v1alpha1.Rollout) { rollout.Spec.Stages = nil })}
}

// forgetsCanaryHealth loses what Perch knew of a node once that is gone.
func forgetsCanaryHealth(w *world) mutation {
	return onStage(func(status *v1alpha1.RolloutStatus, _ *v1alpha1.StageStatus) {
		status.Moves = where(status.Moves, func(move v1alpha1.Move) bool {
			return w.Client.Get(w.ctx, client.ObjectKey{Name: move.Node}, &corev1.Node{}) == nil
		})
	})
}

func forgetsReplacements(*world) mutation {
	return onStage(func(_ *v1alpha1.RolloutStatus, stage *v1alpha1.StageStatus) { stage.Replaced = 0 })
}

func forgetsFailedPools(*world) mutation {
	return mutation{read: on(func(rollout *v1alpha1.Rollout) {
		for i := range rollout.Status.Failed {
			rollout.Status.Failed[i].Pools = []v1alpha1.PoolDigest{{Pool: "nowhere"}}
		}
	})}
}

func hidesRefusals(*world) mutation {
	return mutation{write: on(func(rollout *v1alpha1.Rollout) {
		for i, condition := range rollout.Status.Conditions {
			if condition.Reason == v1alpha1.ReasonWriteRefused {
				rollout.Status.Phase, rollout.Status.Conditions[i].Reason = v1alpha1.PhaseComplete, v1alpha1.ReasonSucceeded
			}
		}
	})}
}

// uncordons lifts the cordon of each node that Perch writes.
func uncordons(*world) mutation {
	return mutation{write: on(func(node *corev1.Node) { node.Spec.Unschedulable = false })}
}
