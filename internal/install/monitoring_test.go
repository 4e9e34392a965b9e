package install_test

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/install"
)

func (f fixture) upgradeKeepsMonitoringChoice() {
	namespace := func() *corev1.Namespace {
		return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.Namespace}}
	}
	expect := func(labelled bool, flags ...string) {
		f.Helper()
		out, live := f.succeeds(append([]string{"install"}, flags...)...), namespace()
		f.exists(live)
		if _, has := live.Labels[install.MonitoringLabel]; has != labelled || strings.Contains(out, "Red Hat does not support") != labelled {
			f.Errorf("after install %v, the labels are %v, and it printed:\n%s", flags, live.Labels, out)
		}
	}
	expect(true)
	expect(false, "--cluster-monitoring=false")
	expect(false)

	// The label now belongs to another field manager.
	must(f.T, f.Client.Patch(f.Context(), namespace(), merge(`{"metadata":{"labels":{%q:"true"}}}`, install.MonitoringLabel)))
	expect(false, "--cluster-monitoring=false")
	expect(true, "--cluster-monitoring")
	expect(true)

	if export := f.succeeds("install", "--export", "--cluster-monitoring=false"); strings.Contains(export, install.MonitoringLabel) {
		f.Error("the export has the label")
	}
}
