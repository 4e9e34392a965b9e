package notify

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/printable"
)

// These limits, in characters, keep a message inside the 28 KB that Teams takes, however its text is escaped.
const maxSubject, maxCause = 200, 2000

// Message is one entry of a Rollout's history, as a webhook receives it.
type Message struct {
	// ID is the same each time that the entry is sent, so that a receiver can drop a repeat.
	ID       string                     `json:"id"`
	Event    v1alpha1.NotificationEvent `json:"event"`
	Time     metav1.Time                `json:"time"`
	Cluster  string                     `json:"cluster"`
	Rollout  string                     `json:"rollout"`
	Revision string                     `json:"revision,omitempty"`
	Subject  string                     `json:"subject,omitempty"`
	Digest   string                     `json:"digest,omitempty"`
	Phase    v1alpha1.Phase             `json:"phase"`
	Reason   string                     `json:"reason"`
	Message  string                     `json:"message"`
	Request  *v1alpha1.Request          `json:"request,omitempty"`
	// Command is what a person is likely to run next.
	Command string `json:"command"`
}

// MessageOf describes an entry of a Rollout's history.
func MessageOf(cluster string, rollout *v1alpha1.Rollout, entry v1alpha1.Transition) Message {
	m := Message{
		ID: fmt.Sprintf("%s-%d", rollout.UID, entry.Sequence), Event: eventOf(entry), Time: entry.Time, Cluster: cluster, Rollout: rollout.Name,
		Revision: entry.Revision, Digest: entry.Digest, Phase: entry.Phase, Reason: entry.Reason, Message: entry.Message, Request: entry.Request,
	}
	if status := rollout.Status; entry.Summary != nil {
		m.Subject = entry.Summary.Subject
	} else if entry.Revision == status.Revision && entry.Digest == status.Digest {
		m.Subject = status.Subject
	}
	// The digest keeps a command that is copied late from acting on a newer change. A retry would undo what `perch rollback` has done.
	switch {
	case m.Event == v1alpha1.EventAwaitingApproval:
		m.Command = fmt.Sprintf("perch promote %s --digest %s", m.Rollout, m.Digest)
	case (m.Event == v1alpha1.EventHalted || m.Event == v1alpha1.EventRolledBack) && m.Digest != "" && m.Reason != v1alpha1.ReasonPinned:
		m.Command = fmt.Sprintf("perch retry %s --digest %s", m.Rollout, m.Digest)
	case m.Event == v1alpha1.EventComplete || m.Event == v1alpha1.EventRequested:
		m.Command = "perch history " + m.Rollout
	default:
		m.Command = "perch status " + m.Rollout
	}
	return m
}

// title holds nothing that a commit's author or a node can choose.
func (m Message) title() string {
	what := map[v1alpha1.NotificationEvent]string{
		v1alpha1.EventAwaitingApproval: "⏸️ %s waits for approval",
		v1alpha1.EventRejected:         "❌ %s has rejected a commit",
		v1alpha1.EventStalled:          "⚠️ %s is stalled",
		v1alpha1.EventHalted:           "❌ %s has halted",
		v1alpha1.EventNodeLost:         "❌ %s has lost a node",
		v1alpha1.EventRolledBack:       "❌ %s has rolled back",
		v1alpha1.EventComplete:         "✅ %s is complete",
		v1alpha1.EventRequested:        "👤 %s has taken a request",
		v1alpha1.EventNotice:           "⚠️ %s has a notice",
		v1alpha1.EventProgress:         "⏳ %s is " + string(m.Phase),
	}[m.Event]
	return fmt.Sprintf(what, "Rollout "+m.Rollout+" on "+m.Cluster)
}

// paragraphs is what a chat shows between the title and the command. It has the time, because a message may arrive late.
func (m Message) paragraphs() []string {
	about := m.Time.UTC().Format(time.DateTime) + " UTC"
	if m.Revision != "" {
		about += fmt.Sprintf(", commit %.7s", m.Revision)
	} else if m.Digest != "" {
		about += ", digest " + m.Digest
	}
	if m.Subject != "" {
		about += ": " + printable.Clip(printable.Line(m.Subject), maxSubject)
	}
	lines := strings.Split(printable.Clip(m.Message, maxCause), "\n")
	for i, line := range lines {
		lines[i] = printable.Line(line)
	}
	if cause := strings.TrimSpace(strings.Join(lines, "\n")); cause != "" {
		return []string{about, cause}
	}
	return []string{about}
}
