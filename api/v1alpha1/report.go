package v1alpha1

import "github.com/fluxcd/pkg/apis/meta"

// ReportedCondition is False while status commits cannot be pushed. It never blocks a rollout.
const ReportedCondition = "Reported"

// Report says where status commits go.
type Report struct {
	// branch is the branch that receives the status commits. It must not be the branch that the configuration comes from.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9_][A-Za-z0-9_-]*([./][A-Za-z0-9_-]+)*$') && !self.endsWith('.lock') && !self.startsWith('refs/') && self != 'HEAD'",message="must be a branch's short name, such as perch/status"
	Branch string `json:"branch"`
	// url is the repository that holds the status branch. The default is the url of the GitRepository in sourceRef.
	// +optional
	URL GitURL `json:"url,omitempty"`
	// secretRef names the Secret with the credentials for pushing, which has the same keys as a GitRepository's Secret. If
	// url is unset, the default is the GitRepository's Secret. If url is set, the GitRepository's Secret is never used.
	// +optional
	SecretRef *meta.LocalObjectReference `json:"secretRef,omitempty"`
	// insecure allows url to use plain HTTP to hosts other than loopback.
	// +optional
	Insecure bool `json:"insecure,omitempty"`
	// clusterName is the name of this cluster's folder on the status branch. The default is the cluster's infrastructure
	// name.
	// +optional
	ClusterName ClusterName `json:"clusterName,omitempty"`
	// signingKeyRef names a Secret with the private key that signs the commits:
	// a PGP key under git.asc or an SSH key under identity, and its passphrase if it has one.
	// +optional
	SigningKeyRef *meta.LocalObjectReference `json:"signingKeyRef,omitempty"`
	// authorEmail is the author address of the status commits. Git hosts show a signature as verified only if this address
	// belongs to the signing key.
	// +kubebuilder:default="perch@noreply.invalid"
	// +kubebuilder:validation:MaxLength=254
	// +kubebuilder:validation:XValidation:rule="self.matches('^[^<>@[:space:][:cntrl:]]+@[^<>@[:space:][:cntrl:]]+$')",message="must be an email address"
	// +optional
	AuthorEmail string `json:"authorEmail,omitempty"`
	// commitStatus makes Perch mark each commit of the source as pending, successful or failed on this cluster.
	// +optional
	CommitStatus *CommitStatus `json:"commitStatus,omitempty"`
}

// ClusterName names a cluster on a status branch, where it becomes a folder.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$')",message="must be lower-case letters, digits, dots and dashes"
type ClusterName string
