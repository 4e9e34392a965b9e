package v1alpha1

import (
	"slices"

	"github.com/fluxcd/pkg/apis/meta"
)

// NotifiedCondition is False while a notification or a commit status cannot be delivered. It never blocks a rollout.
const NotifiedCondition = "Notified"

// Notification sends messages about a Rollout to one chat channel or webhook.
type Notification struct {
	// type is the kind of service that receives the messages.
	Type NotificationType `json:"type"`
	// secretRef names a Secret with the service's URL under address. For a webhook, the key token signs each body.
	SecretRef meta.LocalObjectReference `json:"secretRef"`
	// events lists what to send. The default is AwaitingApproval, Rejected, Stalled, Halted, NodeLost, RolledBack and Complete.
	// The field is not called `on`, because YAML reads that key as true.
	// +listType=set
	// +optional
	Events []NotificationEvent `json:"events,omitempty"`
}

// Target is the name under which the status tracks the deliveries, such as slack/on-call.
func (n Notification) Target() string { return string(n.Type) + "/" + n.SecretRef.Name }

// NotificationType is a kind of service that takes messages.
//
// +kubebuilder:validation:Enum=slack;teams;webhook
type NotificationType string

// The services.
const (
	NotifySlack   NotificationType = "slack"
	NotifyTeams   NotificationType = "teams"
	NotifyWebhook NotificationType = "webhook"
)

// NotificationEvent is a class of entries in a Rollout's history.
//
// +kubebuilder:validation:Enum=AwaitingApproval;Rejected;Stalled;Halted;NodeLost;RolledBack;Complete;Requested;Progress;Notice
type NotificationEvent string

// The events. Each entry of the history is exactly one of them.
const (
	EventAwaitingApproval NotificationEvent = "AwaitingApproval"
	EventRejected         NotificationEvent = "Rejected"
	EventStalled          NotificationEvent = "Stalled"
	EventHalted           NotificationEvent = "Halted"
	EventNodeLost         NotificationEvent = "NodeLost"
	EventRolledBack       NotificationEvent = "RolledBack"
	EventComplete         NotificationEvent = "Complete"
	EventRequested        NotificationEvent = "Requested"
	EventProgress         NotificationEvent = "Progress"
	EventNotice           NotificationEvent = "Notice"
)

// CommitStatus says how to reach the API of the Git host that has the source.
type CommitStatus struct {
	// type is the kind of Git host.
	Type GitHost `json:"type"`
	// address is the root of the host's API, such as https://git.example.com/api/v4. The default follows from the source's url.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^https?://[^@?#\s]+$`
	// +optional
	Address string `json:"address,omitempty"`
	// secretRef names a Secret with an access token or a GitHub App. The default is the Secret that pushes to the source's
	// repository.
	// +optional
	SecretRef *meta.LocalObjectReference `json:"secretRef,omitempty"`
}

// GitHost is a kind of server that shows statuses on commits.
//
// +kubebuilder:validation:Enum=github;gitlab;gitea
type GitHost string

// The Git hosts.
const (
	GitHub GitHost = "github"
	GitLab GitHost = "gitlab"
	Gitea  GitHost = "gitea"
)

// CommitStatusTarget is the name under which the status tracks the deliveries of commit statuses.
const CommitStatusTarget = "commitStatus"

// Targets names all that the history is delivered to beside the status branch, sorted and without repeats.
func (s *RolloutSpec) Targets() []string {
	var targets []string
	for _, notification := range s.Notify {
		targets = append(targets, notification.Target())
	}
	if s.Report != nil && s.Report.CommitStatus != nil {
		targets = append(targets, CommitStatusTarget)
	}
	slices.Sort(targets)
	return slices.Compact(targets)
}

// Delivery says how much of the history one target has received.
type Delivery struct {
	// target is TYPE/SECRET for an entry of spec.notify, or commitStatus.
	Target string `json:"target"`
	// sequence is that of the last entry of history that the target has received or does not need.
	// +optional
	Sequence int64 `json:"sequence,omitempty"`
	// problem says why the last try failed.
	// +optional
	Problem string `json:"problem,omitempty"`
	// open lists the commits whose commit status is still to change with the rollout, oldest first. The history may have
	// dropped their entries by then.
	// +listType=atomic
	// +optional
	Open []OpenCommit `json:"open,omitempty"`
	// queued lists the commits that have a pending commit status while they wait behind another rollout, oldest first.
	// +listType=atomic
	// +optional
	Queued []OpenCommit `json:"queued,omitempty"`
}

// OpenCommit is a commit that has a commit status, and has not succeeded.
type OpenCommit struct {
	// revision is the hash of the commit.
	Revision string `json:"revision"`
	// digest is a hash of what the commit puts on nodes. A rejected commit has none.
	// +optional
	Digest string `json:"digest,omitempty"`
	// phase is the phase that the commit's status shows.
	Phase Phase `json:"phase"`
}

// DeliveryTo returns the record of a target, or nil.
func (s *RolloutStatus) DeliveryTo(target string) *Delivery {
	if i := slices.IndexFunc(s.Notified, func(delivery Delivery) bool { return delivery.Target == target }); i >= 0 {
		return &s.Notified[i]
	}
	return nil
}
