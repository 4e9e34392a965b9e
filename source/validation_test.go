package source

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/source/internal/gittest"
)

// Every object is a dry run, so no address in here is ever used.
func TestAPIServerChecksTheSpecs(t *testing.T) {
	const url, source = "url: 'https://git.example.com/n', ", "sourceRef: {name: n1}, "
	for _, test := range []struct{ kind, spec, want string }{
		{"GitRepository", "url: 'git@git.example.com:ops/n.git'", ""},
		{"GitRepository", "url: 'ssh://git@git.example.com:2222/n'", ""},
		{"GitRepository", "url: 'https://git.example.com/My Project/@n'", ""},
		{"GitRepository", "url: 'file:///srv/n.git'", "must be https://"},
		{"GitRepository", "url: 'https://git.example.com/n '", "must be https://"},
		{"GitRepository", "url: 'https://git.example.com/n?token=1'", "must be https://"},
		{"GitRepository", "url: 'https://token@git.example.com/n'", "no credentials"},
		{"GitRepository", "url: 'ssh://git:password@git.example.com/n'", "no credentials"},
		{"GitRepository", url + "sparseCheckout: [./nodes/, a..b]", ""},
		{"GitRepository", url + "sparseCheckout: [nodes/../other]", "without .."},
		{"GitRepository", url + "interval: 0s", "at least"},
		{"GitRepository", url + "ref: {branch: main, tag: v1}", "only one of"},
		{"GitRepository", url + "ref: {commit: abcdef1}", "full commit hash"},
		{"GitRepository", url + "ref: {branch: main, commit: " + strings.Repeat("a", 40) + "}", ""},
		{"GitRepository", url + "verify: {mode: Tag, secretRef: {name: keys}}", "ref must pick one"},
		{"Rollout", source + "report: {branch: perch/status}, after: [{cluster: dev, delay: 1h}]", ""},
		{"Rollout", source + "after: [{cluster: dev}]", "needs report"},
		{"Rollout", source + "report: {branch: refs/heads/status}", "short name"},
		{"Rollout", source + "report: {branch: a..b}", "short name"},
		{"Rollout", source + "report: {branch: status, clusterName: ../prod}", "lower-case"},
	} {
		t.Run(test.spec, func(t *testing.T) {
			var object unstructured.Unstructured
			manifest := fmt.Sprintf("{apiVersion: nodeperch.dev/v1alpha1, kind: %s, metadata: {name: check, namespace: perch-system}, spec: {%s}}", test.kind, test.spec)
			gittest.Must(t, yaml.Unmarshal([]byte(manifest), &object))
			if err := plane.Client.Create(t.Context(), &object, client.DryRunAll); test.want == "" {
				gittest.Must(t, err)
			} else {
				gittest.WantError(t, err, test.want)
			}
		})
	}
}
