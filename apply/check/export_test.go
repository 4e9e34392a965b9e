package check

import (
	"runtime"

	corev1 "k8s.io/api/core/v1"
)

// UseThanos stands another server and folder in for the cluster's querier and the pod's credentials.
func (c *Checker) UseThanos(url, serviceAccountDir string) {
	c.queries.prometheus.thanosURL, c.queries.prometheus.serviceAccountDir = url, serviceAccountDir
}

// AwaitKubelets waits for the requests for the pods' logs, and reports whether there were any.
func (c *Checker) AwaitKubelets(pods []corev1.Pod) (asked bool) {
	for _, pod := range pods {
		for tried, ok := c.kubelets.attempts.Get(pod.UID); ok; tried, ok = c.kubelets.attempts.Get(pod.UID) {
			if asked = true; !tried.(attempt).pending {
				break
			}
			runtime.Gosched()
		}
	}
	return asked
}
