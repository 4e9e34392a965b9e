package harness

import (
	"cmp"
	"os"
	"path"

	"sigs.k8s.io/yaml"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/internal/sandbox/gitserver"
)

// ReadExample returns the files of one of the repositories in examples/, for a package in test/.
func (c *Cluster) ReadExample(name string) gitserver.Files {
	c.T.Helper()
	tree, err := gitserver.ReadFiles(os.DirFS(path.Join("../../examples", name)))
	c.Must(err)
	return tree
}

// CreateExample commits an example, creates the Rollout in one of its files, and leaves that waiting for its first approval.
func (c *Cluster) CreateExample(tree gitserver.Files, rolloutFile string) (r *Rollout, revision string) {
	c.T.Helper()
	var rollout v1alpha1.Rollout
	c.Must(yaml.UnmarshalStrict([]byte(tree[rolloutFile]), &rollout))
	rollout.Spec.Path = cmp.Or(rollout.Spec.Path, ".")
	spec, err := yaml.Marshal(rollout.Spec)
	c.Must(err)

	revision = c.Commit("Add the example", tree)
	r = c.Create(rollout.Name, string(spec))
	r.AwaitReason(v1alpha1.ReasonAwaitingApproval)
	return r, revision
}
