package source

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nodeperch.dev/perch/api/v1alpha1"
	"nodeperch.dev/perch/source/commitstatus"
	"nodeperch.dev/perch/source/git"
	"nodeperch.dev/perch/source/ledger"
	"nodeperch.dev/perch/source/notify"
)

const reasonCommitStatusSkipped = "CommitStatusSkipped"

// target takes entries of a history. Both wants and send are about the last entry, and get the earlier ones for context.
type target struct {
	wants func(history []v1alpha1.Transition) bool
	send  func(ctx context.Context, history []v1alpha1.Transition) error
	// sendQueued, which may be nil, tells of the commits that are not in the history yet.
	sendQueued func(ctx context.Context) (sent bool, _ error)
}

// open reads what it takes to reach one of a Rollout's targets, and connects to nothing yet. The target of commit statuses keeps
// its open commits in the record.
func (n *Notifier) open(ctx context.Context, rollout *v1alpha1.Rollout, delivery *v1alpha1.Delivery) (target, error) {
	cluster, err := n.access.clusterName(ctx, rollout.Spec.Report)
	switch {
	case err != nil:
		return target{}, err
	case delivery.Target == v1alpha1.CommitStatusTarget:
		return n.openCommitStatus(ctx, rollout, ledger.Name{Cluster: cluster, Rollout: rollout.Name}, delivery)
	}
	// Entries of the spec with the same type and Secret are one target, which gets the events of them all.
	entries := slices.DeleteFunc(slices.Clone(rollout.Spec.Notify), func(entry v1alpha1.Notification) bool { return entry.Target() != delivery.Target })
	channel, err := fromSecret(ctx, n.access, &entries[0].SecretRef, func(data map[string][]byte) (*notify.Channel, error) {
		return notify.NewChannel(entries[0].Type, data, n.access.clusterProxy)
	})
	return target{
		wants: func(history []v1alpha1.Transition) bool {
			return slices.ContainsFunc(entries, func(entry v1alpha1.Notification) bool { return notify.Wants(entry, history) })
		},
		send: func(ctx context.Context, history []v1alpha1.Transition) error {
			return channel.Send(ctx, notify.MessageOf(cluster, rollout, history[len(history)-1]))
		},
	}, err
}

func (n *Notifier) openCommitStatus(ctx context.Context, rollout *v1alpha1.Rollout, name ledger.Name, delivery *v1alpha1.Delivery) (target, error) {
	branch, err := statusBranchOf(ctx, n.client, rollout)
	if err != nil {
		return target{}, err
	}
	statuses, at, err := branch.statusAPI(name)
	if err != nil {
		return target{}, err
	}
	as, err := n.access.login(ctx, at)
	if err != nil {
		return target{}, err
	}
	if statuses.Token = tokenOf(as.credentials, branch.report.CommitStatus.SecretRef != nil); statuses.Token == "" && as.app == nil {
		return target{}, errors.New("the API needs an access token or a GitHub App, not an SSH key; name a Secret that has one in commitStatus.secretRef")
	}
	if statuses.HTTP, err = git.NewHTTPClient(as.credentials, as.proxy); err != nil {
		return target{}, secretError(at.secret.Name, err)
	}
	set := func(ctx context.Context, marks []commitstatus.Mark, after v1alpha1.Delivery) (err error) {
		if as.app != nil {
			if statuses.Token, err = n.access.appToken(ctx, at, as); err != nil {
				return err
			}
		}
		if err = n.setMarks(ctx, rollout, statuses, marks); err == nil {
			*delivery = after
		} else if as.app != nil && errors.Is(err, git.ErrDenied) {
			n.access.tokens.Forget(as.app)
		}
		return err
	}
	return commitStatusTarget(&rollout.Status, delivery, set), nil
}

// commitStatusTarget takes a function that sets marks, and then replaces the record.
func commitStatusTarget(status *v1alpha1.RolloutStatus, record *v1alpha1.Delivery, set func(context.Context, []commitstatus.Mark, v1alpha1.Delivery) error) target {
	return target{
		wants: func(history []v1alpha1.Transition) bool {
			marks, _ := commitstatus.Step(*record, history)
			return len(marks) > 0
		},
		send: func(ctx context.Context, history []v1alpha1.Transition) error {
			marks, after := commitstatus.Step(*record, history)
			return set(ctx, marks, after)
		},
		sendQueued: func(ctx context.Context) (bool, error) {
			marks, after := commitstatus.Queue(*record, status)
			if len(marks) == 0 {
				return false, nil
			}
			return true, set(ctx, marks, after)
		},
	}
}

// setMarks passes over a commit that the host no longer has, which would otherwise hold back the statuses of all later commits.
func (n *Notifier) setMarks(ctx context.Context, rollout *v1alpha1.Rollout, statuses commitstatus.Client, marks []commitstatus.Mark) error {
	for _, mark := range marks {
		switch err := statuses.Set(ctx, mark); {
		case err != nil && !errors.Is(err, commitstatus.ErrNoStatus):
			return err
		case err != nil && n.events != nil:
			n.events.Eventf(rollout, nil, corev1.EventTypeWarning, reasonCommitStatusSkipped, "Notify", "%s", err)
		}
	}
	return nil
}

// statusAPI returns a client without credentials for the source's commit statuses, and says where its credentials are.
func (b statusBranch) statusAPI(name ledger.Name) (statuses commitstatus.Client, at endpoint, _ error) {
	at, pushed, spec := sourceOf(b.source), b.endpoint(), *b.report.CommitStatus
	source, errSource := git.ParseAddress(string(at.url), at.insecure)
	pages, errPages := git.ParseAddress(string(pushed.url), true)
	if err := cmp.Or(errSource, errPages); err != nil {
		return statuses, at, err
	}
	repository, err := commitstatus.NewRepository(spec, source.URL())
	if err != nil {
		return statuses, at, err
	}
	switch {
	case spec.SecretRef != nil:
		at.secret = spec.SecretRef
	case !repository.IsOnSourceHost():
		return statuses, at, errors.New("commitStatus.address is on another host than the source, whose credentials stay there; set commitStatus.secretRef")
	case b.report.URL == "":
		at.secret = pushed.secret
	}
	at.url = v1alpha1.GitURL(repository.URL())
	return commitstatus.Client{Repository: repository, Context: "perch/" + name.String(), Page: repository.Link(pages.URL(), b.report.Branch, name.Page())}, at, nil
}

// tokenOf returns an access token, or "". Flux's key token counts only in a Secret that is named for commit statuses, because in
// a GitRepository's Secret it may be that of a webhook.
func tokenOf(credentials git.Credentials, dedicated bool) string {
	text := func(key string) string { return strings.TrimSpace(string(credentials[key])) }
	token := cmp.Or(text("bearerToken"), strings.TrimSpace(credentials.HTTPPassword()))
	if dedicated {
		return cmp.Or(text("token"), token)
	}
	return token
}
