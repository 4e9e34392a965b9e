package policy

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"nodeperch.dev/perch/api/v1alpha1"
)

// Wave returns a stage's wave by its number, from 1. After the waves of the spec comes one with all the nodes.
func Wave(stage v1alpha1.Stage, number int32) v1alpha1.Wave {
	if int(number) > len(stage.Waves) {
		return v1alpha1.Wave{Nodes: intstr.FromString("100%")}
	}
	return stage.Waves[number-1]
}

// WaveTotal returns how many of a pool's nodes have the change when a wave ends.
func WaveTotal(wave v1alpha1.Wave, nodes int) int {
	total, _ := intstr.GetScaledValueFromIntOrPercent(&wave.Nodes, nodes, true) // The API server has checked the form.
	return min(max(total, 1), nodes)
}
