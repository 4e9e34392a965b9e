package v1alpha1

import (
	"github.com/fluxcd/pkg/apis/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// GitRepository is a Git repository that holds node configuration.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=perch
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="URL",type=string,JSONPath=`.spec.url`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type GitRepository struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec GitRepositorySpec `json:"spec"`
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status GitRepositoryStatus `json:"status,omitzero"`
}

// GitURL is a repository's address: https://host/path, ssh://user@host/path or user@host:path.
//
// +kubebuilder:validation:MaxLength=2048
// +kubebuilder:validation:XValidation:rule="self.matches('^((https?|ssh)://[^/[:space:]]+/|[A-Za-z0-9._-]+@[A-Za-z0-9._-]+:)[^?#[:cntrl:]]*[^?#[:space:]]$')",message="must be https://host/path, ssh://user@host/path or user@host:path"
// +kubebuilder:validation:XValidation:rule="!self.matches('^(https?://[^/]*|ssh://[^/]*:[^/]*)@')",message="must hold no credentials, because everyone who can list this object sees it; remove the part before @, and put it into the Secret that secretRef names"
type GitURL string

// GitRepositorySpec says which repository and commit to fetch. The fields have the same names as in Flux's GitRepository.
//
// +kubebuilder:validation:XValidation:rule="!has(self.verify) || self.verify.mode in ['HEAD', 'head'] || (has(self.ref) && (has(self.ref.tag) || has(self.ref.semver) || (has(self.ref.name) && self.ref.name.startsWith('refs/tags/'))))",message="to verify a tag, ref must pick one"
type GitRepositorySpec struct {
	// url is the address of the repository: https://host/path, ssh://user@host/path or user@host:path.
	URL GitURL `json:"url"`
	// ref selects the commit to fetch. By default, Perch follows the repository's default branch.
	// +optional
	Ref GitRef `json:"ref,omitzero"`
	// sparseCheckout lists the folders to fetch, from the top of the repository. A single file may be listed too. By default,
	// Perch fetches all. A build that needs a file outside the list is rejected.
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=1024
	// +kubebuilder:validation:items:XValidation:rule="!self.matches('(^|/)[.][.](/|$)')",message="must be a path from the top of the repository, without .."
	// +listType=atomic
	// +optional
	SparseCheckout []string `json:"sparseCheckout,omitempty"`
	// interval is how often Perch checks the repository for a new commit.
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('100ms')",message="must be at least 100ms"
	// +optional
	Interval Duration `json:"interval,omitzero"`
	// timeout is the longest that one fetch or push may take.
	// +kubebuilder:default="60s"
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('100ms')",message="must be at least 100ms"
	// +optional
	Timeout Duration `json:"timeout,omitzero"`
	// secretRef names the Secret with the credentials. For HTTPS its keys are username and password,
	// or bearerToken, and ca.crt, tls.crt and tls.key. For SSH they are identity, password and known_hosts.
	// For a GitHub App they are githubAppID, githubAppInstallationID and githubAppPrivateKey.
	// +optional
	SecretRef *meta.LocalObjectReference `json:"secretRef,omitempty"`
	// proxySecretRef names a Secret with the keys address, username and password of a proxy, which Perch uses instead of the
	// cluster's proxy.
	// +optional
	ProxySecretRef *meta.LocalObjectReference `json:"proxySecretRef,omitempty"`
	// insecure allows plain HTTP to hosts other than loopback. Anyone who can alter that traffic can become root on the
	// nodes.
	// +optional
	Insecure bool `json:"insecure,omitempty"`
	// verify makes Perch accept only commits or tags that a trusted key has signed.
	// +optional
	Verify *GitVerification `json:"verify,omitempty"`
	// webhook lets the Git host trigger a fetch by calling the controller's webhook server.
	// +optional
	Webhook *GitWebhook `json:"webhook,omitempty"`
	// suspend stops fetching. Rollouts keep using the last commit that was fetched.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// GitRef selects a commit.
//
// +kubebuilder:validation:XValidation:rule="[has(self.branch) || has(self.commit), has(self.tag), has(self.semver), has(self.name)].filter(set, set).size() <= 1",message="set only one of branch, tag, semver, name and commit; a commit may also name its branch"
type GitRef struct {
	// branch is the name of a branch whose newest commit Perch follows.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Branch string `json:"branch,omitempty"`
	// tag is the name of a tag. If the tag is moved, Perch follows it.
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Tag string `json:"tag,omitempty"`
	// semver selects the tag with the highest version in a range, such as ">=1.2.0 <2.0.0".
	// +kubebuilder:validation:MaxLength=255
	// +optional
	SemVer string `json:"semver,omitempty"`
	// name is the full name of a Git reference, such as refs/pull/7/head.
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:XValidation:rule="self.startsWith('refs/')",message="must start with refs/"
	// +optional
	Name string `json:"name,omitempty"`
	// commit is the full hash of one commit to stay on.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9a-fA-F]{40}$')",message="must be a full commit hash of 40 digits"
	// +optional
	Commit string `json:"commit,omitempty"`
}

// GitVerification says which keys must have signed a commit or tag.
type GitVerification struct {
	// mode says what must be signed: the commit (HEAD), the tag (Tag), or both (TagAndHEAD).
	// +kubebuilder:default=HEAD
	// +optional
	Mode VerificationMode `json:"mode,omitempty"`
	// secretRef names a Secret with the trusted keys. Each value holds armored PGP public keys, or SSH public keys with one
	// key on each line.
	SecretRef meta.LocalObjectReference `json:"secretRef"`
}

// VerificationMode says what must be signed. As in Flux, HEAD may be written head.
//
// +kubebuilder:validation:Enum=head;HEAD;Tag;TagAndHEAD
type VerificationMode string

const (
	// VerifyHead requires a signed commit.
	VerifyHead VerificationMode = "HEAD"
	// VerifyTag requires a signed tag.
	VerifyTag VerificationMode = "Tag"
	// VerifyTagAndHead requires a signed tag and a signed commit.
	VerifyTagAndHead VerificationMode = "TagAndHEAD"
)

// GitWebhook enables the path /hook/NAME of the controller's webhook server, where NAME is the name of the GitRepository.
type GitWebhook struct {
	// secretRef names a Secret whose key token holds the webhook secret that is configured on the Git host.
	SecretRef meta.LocalObjectReference `json:"secretRef"`
}

// GitRepositoryStatus says which commit was fetched.
type GitRepositoryStatus struct {
	meta.ReconcileRequestStatus `json:",inline"`

	// observedGeneration is the metadata.generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// revision is the hash of the last commit that was fetched and accepted.
	// +optional
	Revision string `json:"revision,omitempty"`
	// conditions holds the Ready, Reconciling and Stalled conditions, which follow the kstatus conventions.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// GetConditions returns the status conditions.
func (r *GitRepository) GetConditions() []metav1.Condition { return r.Status.Conditions }

// SetConditions replaces the status conditions.
func (r *GitRepository) SetConditions(conditions []metav1.Condition) {
	r.Status.Conditions = conditions
}

// GitRepositoryList is a list of GitRepositories.
//
// +kubebuilder:object:root=true
type GitRepositoryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []GitRepository `json:"items"`
}
